// The encoder and the decoder. Each block reads the normalised states and adds to them (Xiong et al. 2020).
// States are [N, D], with one row a token: see tensor/sequences.ts.

import { attention, type Memory, paddingMask } from '../../tensor/attention.js';
import { floats, type Value } from '../../tensor/graph.js';
import { embed, reshape } from '../../tensor/layout.js';
import { paddingOf } from '../../tensor/masks.js';
import { add, elementwise, matmul, multiply, relu, subtract } from '../../tensor/math.js';
import type { Scope } from '../../tensor/network.js';
import { layerNorm } from '../../tensor/normalize.js';
import type { Layout } from '../../tensor/sequences.js';
import type { TransformerArchitecture } from './architecture.js';
import type { Tokens } from './visits.js';

/** The slowest wave turns by a radian in about this many days. */
const LONGEST_SCALE_DAYS = 10_000;

export interface Model {
  readonly architecture: TransformerArchitecture;
  readonly weight: Scope['weight'];
  readonly drop: (x: Value) => Value;
}

export interface Encoded {
  readonly tokens: Tokens;
  readonly states: Value;
  readonly layout: Layout;
  /** Hides the padding from attention. */
  readonly mask: Value;
}

/** What a decoder layer's self-attention sees, given the keys and values of the positions being computed. */
export type Recall = (current: Omit<Memory, 'mask'>, layer: number) => Memory;

export function encode(model: Model, tokens: Tokens, layout: Layout): Encoded {
  const { architecture, weight, drop } = model;
  const embedded = add(lookUp(weight('tokens.embeddings'), tokens.ids), lookUp(weight('visits'), tokens.visits));
  // Tokens with no visit all get the waves of day 0, a constant that their visit embedding absorbs.
  let x = drop(architecture.time ? add(embedded, waves(tokens.days, architecture.width)) : embedded);
  const mask = paddingMask(reshape(paddingOf(layout.toGrid(tokens.ids)), layout.grid));
  for (let i = 0; i < architecture.encoderLayers; i++) {
    const name = `encoder.${i}`;
    x = attend(model, `${name}.self`, x, layout, (own) => ({ ...project(model, `${name}.self`, own, layout), mask }));
    x = feedForward(model, `${name}.hidden`, x);
  }
  return { tokens, states: layerNorm(x), layout, mask };
}

/** The states that follow the tokens `ids` at `positions`, both int32 [N, 1]. One position, [1, 1], serves all rows. */
export function decode(
  model: Model,
  encoded: Encoded,
  ids: Value,
  positions: Value,
  layout: Layout,
  recall: Recall,
): Value {
  const { architecture, weight, drop } = model;
  let x = drop(add(lookUp(weight('tokens.embeddings'), ids), lookUp(weight('positions'), positions)));
  for (let i = 0; i < architecture.decoderLayers; i++) {
    const name = `decoder.${i}`;
    const history = { ...project(model, `${name}.cross`, encoded.states, encoded.layout), mask: encoded.mask };
    x = attend(model, `${name}.self`, x, layout, (own) => recall(project(model, `${name}.self`, own, layout), i));
    x = attend(model, `${name}.cross`, x, layout, () => history);
    x = feedForward(model, `${name}.hidden`, x);
  }
  return layerNorm(x);
}

/** [N, D] → a logit for each token, or for each of `only`. The layer shares its weights with the embeddings. */
export function tokenLogits({ weight }: Model, states: Value, only?: Value): Value {
  const [table, bias] = [weight('tokens.embeddings'), weight('tokens.bias')];
  if (!only) return matmul(states, table, { transposeB: true, plus: bias });
  const plus = reshape(embed(reshape(bias, [...bias.shape, 1]), only), only.shape);
  return matmul(states, embed(table, only), { transposeB: true, plus });
}

function lookUp(table: Value, column: Value): Value {
  return embed(table, reshape(column, column.shape.slice(0, 1)));
}

/** Sines and cosines in turn (Vaswani et al. 2017, section 3.5), as long as an embedding starts: [N, 1] → [N, D]. */
function waves(days: Value, D: number): Value {
  const each = (value: (i: number) => number): Value => floats(Array.from({ length: D }, (_, i) => value(i)));
  const turnsPerDay = each((i) => LONGEST_SCALE_DAYS ** (-(i - (i % 2)) / D) / (2 * Math.PI));
  const turns = add(
    multiply(days, turnsPerDay),
    each((i) => (i % 2) / 4),
  );
  // A GPU's sine is accurate only within ±π.
  const angles = multiply(subtract(turns, elementwise('Floor', add(turns, 0.5))), 2 * Math.PI);
  return multiply(elementwise('Sin', angles), Math.sqrt(2 / D));
}

function project({ weight }: Model, name: string, x: Value, layout: Layout): Omit<Memory, 'mask'> {
  const heads = (part: string): Value => layout.toHeads(matmul(x, weight(`${name}.${part}`))); // [B, H, T, d]
  return { keys: heads('key'), values: heads('value') };
}

function attend(
  { weight, drop }: Model,
  name: string,
  x: Value,
  layout: Layout,
  memoryOf: (own: Value) => Memory,
): Value {
  const own = layerNorm(x);
  const read = attention(layout.toHeads(matmul(own, weight(`${name}.query`))), memoryOf(own));
  return add(x, drop(matmul(layout.fromHeads(read), weight(`${name}.out`))));
}

function feedForward({ weight, drop }: Model, name: string, x: Value): Value {
  const hidden = relu(matmul(layerNorm(x), weight(`${name}.weights`), { plus: weight(`${name}.bias`) })); // [N, F]
  return add(x, drop(matmul(hidden, weight(`${name}.out`))));
}
