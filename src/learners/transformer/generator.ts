// Greedy generation of the next visit, as one graph. The encoder runs once, and each step computes one position.
// B is the batch, H the heads, d a head's width, M the most codes, and C counts the choices.

import { causalMask } from '../../tensor/attention.js';
import { apply, floats, type HostTensor, indices, type Value } from '../../tensor/graph.js';
import { cast, embed, expand, positionsAlong, reshape, sumTo, zeros } from '../../tensor/layout.js';
import { FAR_BELOW } from '../../tensor/masks.js';
import { add, elementwise, multiply, subtract } from '../../tensor/math.js';
import { constantsOf, scopeOf } from '../../tensor/network.js';
import { loop } from '../../tensor/scan.js';
import { paddedLayout } from '../../tensor/sequences.js';
import { serialize } from '../../tensor/serialize.js';
import type { TransformerArchitecture } from './architecture.js';
import { decode, type Model, type Recall, tokenLogits } from './layers.js';
import { encodePacked } from './network.js';
import { END, FIRST_CODE_ID, START } from './visits.js';

const NAME = 'transformer generator';

/**
 * It maps `tokens`, the rows of `packVisits` with 0 after their ends, to `codes`, float32 [B, M]: the generated ids in
 * order, and 0 after the end. Only `allowed` ids come, each at most once. It stops as soon as every row has ended.
 */
export function generatorModel(
  architecture: TransformerArchitecture,
  parameters: Readonly<Record<string, HostTensor>>,
  allowed: readonly number[],
): Uint8Array {
  const { width, heads: H, decoderLayers, maxCodes: M } = architecture;
  if (decoderLayers === 0) throw new TypeError('A model with no decoder cannot generate.');
  const { weight } = scopeOf(NAME, constantsOf(parameters));
  const vocabularySize = weight('tokens.embeddings').shape[0] as number;
  if (!allowed.every((id) => Number.isInteger(id) && id >= FIRST_CODE_ID && id < vocabularySize)) {
    throw new TypeError(`Every allowed token must have an id from ${FIRST_CODE_ID} to ${vocabularySize - 1}.`);
  }
  const model: Model = { architecture, weight, drop: (x) => x };
  const encoded = encodePacked(model);
  const [B] = encoded.layout.grid;
  const choices = [END, ...new Set(allowed)];
  const isCode = floats(choices.map((id) => Number(id !== END)));

  const empty = zeros([B, H, M, width / H]);
  const initial: Record<string, Value> = {
    last: expand(indices([START]), [B, 1]),
    codes: zeros([B, M]),
    barred: zeros([B, choices.length]),
  };
  for (let layer = 0; layer < decoderLayers; layer++) initial[`keys${layer}`] = initial[`values${layer}`] = empty;

  // Whatever does not depend on the step, such as cross-attention's keys and values, is serialized outside the loop.
  const { codes } = loop(initial, M, (before, step) => {
    const state: Record<string, Value> = {};
    const position = reshape(step, [1, 1]);
    const here = oneHot(position, M); // [1, M]
    const mask = embed(causalMask(M), position); // [1, 1, M]
    const remember = (name: string, current: Value): Value =>
      (state[name] = add(before[name]!, multiply(current, reshape(here, [M, 1])))); // [B, H, M, d]
    const recall: Recall = ({ keys, values }, layer) => ({
      keys: remember(`keys${layer}`, keys),
      values: remember(`values${layer}`, values),
      mask,
    });
    const states = decode(model, encoded, before.last!, position, paddedLayout(B, 1, H), recall);
    const logits = add(tokenLogits(model, states, indices(choices)), multiply(before.barred!, FAR_BELOW)); // [B, C]
    const best = cast(apply('ArgMax', [logits], { type: 'int64', shape: [B, 1] }, { axis: 1 }), 'int32');

    const last = reshape(embed(indices(choices, [choices.length, 1]), best), [B, 1]);
    const going = cast(elementwise('Greater', cast(best, 'float32'), 0), 'float32'); // [B, 1]
    // A code bars itself, and the end bars every code.
    const barred = add(before.barred!, multiply(add(oneHot(best, choices.length), subtract(1, going)), isCode));
    const codes = add(before.codes!, multiply(multiply(cast(last, 'float32'), going), here));
    return { state: { ...state, last, codes, barred }, proceed: elementwise('Greater', sumTo(going, []), 0) };
  });
  return serialize(NAME, { codes: codes! });
}

/** int32 [rows, 1] → [rows, count] */
function oneHot(column: Value, count: number): Value {
  return cast(elementwise('Equal', cast(column, 'float32'), positionsAlong(count)), 'float32');
}
