import type { BiGruSettings, Sequences } from '../../src/learners/bigru.js';
import { seededRandom } from '../../src/learners/random.js';

export const SMALL_BIGRU: BiGruSettings = {
  vocabularySize: 20,
  outputs: 2,
  embeddingSize: 12,
  hiddenSize: 8,
  dropout: 0.1,
  learningRate: 0.03,
  weightDecay: 0.01,
  batchSize: 32,
  maxEpochs: 3,
  patience: 3,
  seed: 1,
};

/**
 * Every row holds the tokens 1 and 2 once. The first label says whether it holds a 3, and the second whether the 1
 * comes before the 2, which no bag of tokens can tell. A fifth of the labels are unknown.
 */
export function orderedRows(count: number, seed: number): Sequences {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  const tokens = Array.from({ length: count }, () => {
    const row = Array.from({ length: below(10) }, () => 3 + below(SMALL_BIGRU.vocabularySize - 3));
    for (const token of [1, 2]) row.splice(below(row.length + 1), 0, token);
    return Int32Array.from(row);
  });
  const truths = tokens.flatMap((row) => [row.includes(3), row.indexOf(1) < row.indexOf(2)]);
  return { tokens, labels: Int8Array.from(truths, (truth) => (random() < 0.2 ? -1 : Number(truth))) };
}
