// Embeddings → bidirectional GRU → max pooling over time → a margin for each output.
// T is the length, B the batch, D the embeddings' width and H a direction's.

import { input, type Value } from '../tensor/graph.js';
import { type Direction, gru } from '../tensor/gru.js';
import { concat, embed, sumTo, transpose } from '../tensor/layout.js';
import { maxOverTime, paddingOf } from '../tensor/masks.js';
import { logisticLoss, matmul, multiply } from '../tensor/math.js';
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

/**
 * It maps `tokens`, int32 [B, T] with 0 after a row's end, to `margins` [B, outputs]. Its loss is the sum of
 * the log losses against `targets`, each times its entry in `labelWeights`.
 */
export function biGruNetwork(architecture: BiGruArchitecture, baseMargins: Float32Array, random: Random): Network {
  return {
    name: 'BiGRU',
    parameters: parametersOf(architecture, baseMargins, random),
    build(scope) {
      const margins = marginsOf(input('tokens', 'int32', ['batch', 'length']), architecture, scope);
      const losses = logisticLoss(margins, input('targets', 'float32', margins.shape));
      return {
        outputs: { margins },
        loss: sumTo(multiply(losses, input('labelWeights', 'float32', margins.shape)), []),
      };
    },
  };
}

function marginsOf(tokens: Value, { hiddenSize, dropout: rate }: BiGruArchitecture, { weight, dropout }: Scope): Value {
  const ids = transpose(tokens); // [T, B]
  const padding = paddingOf(ids); // [T, B, 1]
  const embedded = dropout(embed(weight('embeddings'), ids), rate); // [T, B, D]
  const read = (direction: Direction): Value => {
    const part = (name: string): Value => weight(`${direction}.${name}`);
    const weights = { input: part('input'), recurrent: part('recurrent'), bias: part('bias') };
    return gru(embedded, padding, weights, direction); // [T, B, H]
  };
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
  for (const direction of H > 0 ? DIRECTIONS : []) {
    parameters[`${direction}.input`] = uniformParameter([3 * H, D], Math.sqrt(3 / D), random);
    parameters[`${direction}.recurrent`] = uniformParameter([3 * H, H], Math.sqrt(1 / H), random);
    parameters[`${direction}.bias`] = { shape: [4 * H], initial: new Float32Array(4 * H) };
  }
  const pooledSize = H > 0 ? 2 * H : D;
  parameters['output.weights'] = uniformParameter([pooledSize, outputs], Math.sqrt(1 / pooledSize), random);
  parameters['output.bias'] = { shape: [outputs], initial: baseMargins };
  return parameters;
}
