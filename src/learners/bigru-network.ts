// Embeddings → bidirectional GRU → max pooling over time → a margin for each output.
// T is the length, B the batch, D the embeddings' width and H a direction's.

import { input, type Value } from '../tensor/graph.js';
import { type Direction, gru, gruParameters, gruWeights } from '../tensor/gru.js';
import { labelLoss } from '../tensor/labels.js';
import { concat, embed, transpose } from '../tensor/layout.js';
import { maxOverTime, paddingOf } from '../tensor/masks.js';
import { matmul } from '../tensor/math.js';
import { type Network, type Parameter, type Scope, uniformParameter } from '../tensor/network.js';
import type { Random } from './random.js';

const DIRECTIONS: readonly Direction[] = ['forward', 'reverse'];

/** Small, so that a token that training never sees adds little noise. */
const EMBEDDING_BOUND = 0.1;

export interface BiGruArchitecture {
  /** Including the padding id, 0. */
  vocabularySize: number;
  outputs: number;
  embeddingSize: number;
  /** Of one direction. With 0 there is no GRU, and the embeddings themselves are pooled. */
  hiddenSize: number;
  /** Applies to the embedded tokens and to the pooled vector. */
  dropout: number;
  /** `vocabularySize` × `embeddingSize` to start from, in place of random ones. */
  embeddings?: Float32Array | undefined;
  /** Whether the embeddings stay as they start. */
  frozen?: boolean | undefined;
}

/** It maps `tokens`, int32 [B, T] with 0 after a row's end, to `margins` [B, outputs]. Its loss is `labelLoss`. */
export function biGruNetwork(architecture: BiGruArchitecture, baseMargins: Float32Array, random: Random): Network {
  return {
    name: 'BiGRU',
    parameters: parametersOf(architecture, baseMargins, random),
    build(scope) {
      const margins = marginsOf(input('tokens', 'int32', ['batch', 'length']), architecture, scope);
      return { outputs: { margins }, loss: labelLoss(margins) };
    },
  };
}

function marginsOf(tokens: Value, { hiddenSize, dropout: rate }: BiGruArchitecture, { weight, dropout }: Scope): Value {
  const ids = transpose(tokens); // [T, B]
  const padding = paddingOf(ids); // [T, B, 1]
  const embedded = dropout(embed(weight('embeddings'), ids), rate); // [T, B, D]
  const read = (direction: Direction): Value => gru(embedded, padding, gruWeights(direction, weight), direction); // [T, B, H]
  const pooled = (hiddenSize > 0 ? DIRECTIONS.map(read) : [embedded]).map((states) => maxOverTime(states, padding));
  return matmul(dropout(concat(pooled, 1), rate), weight('output.weights'), { plus: weight('output.bias') });
}

function parametersOf(
  { vocabularySize, outputs, embeddingSize: D, hiddenSize: H, embeddings, frozen }: BiGruArchitecture,
  baseMargins: Float32Array,
  random: Random,
): Record<string, Parameter> {
  const table = uniformParameter([vocabularySize, D], EMBEDDING_BOUND, random);
  const parameters: Record<string, Parameter> = {
    embeddings: { ...table, initial: embeddings ?? table.initial, frozen },
  };
  for (const direction of H > 0 ? DIRECTIONS : []) Object.assign(parameters, gruParameters(direction, D, H, random));
  const pooledSize = H > 0 ? 2 * H : D;
  parameters['output.weights'] = uniformParameter([pooledSize, outputs], Math.sqrt(1 / pooledSize), random);
  parameters['output.bias'] = { shape: [outputs], initial: baseMargins };
  return parameters;
}
