import { seededRandom } from '../../src/learners/random.js';
import { type Example, FIRST_CODE_ID, PRESETS } from '../../src/learners/transformer/index.js';
import type { TransformerSettings } from '../../src/learners/transformer/train.js';
import type { VisitGruSettings } from '../../src/learners/visit-gru.js';

export const CODES = Array.from({ length: 12 }, (_, i) => FIRST_CODE_ID + i);
export const [YOUNG, OLD] = [FIRST_CODE_ID + 12, FIRST_CODE_ID + 13];
export const LONG_GAP = CODES.length;

const SCHEDULE = { learningRate: 0.02, weightDecay: 0.01, batchSize: 32, maxEpochs: 2, patience: 20, seed: 1 };

/** An output for each code, and then `LONG_GAP`, which has no token. */
export const TINY: TransformerSettings = {
  ...SCHEDULE,
  architecture: PRESETS.tiny,
  vocabularySize: OLD + 1,
  outputTokens: [...CODES, 0],
  objective: 'visit',
  dropout: 0.05,
  visitDrop: 0,
};

export const TINY_GRU: VisitGruSettings = {
  ...SCHEDULE,
  vocabularySize: TINY.vocabularySize,
  outputs: TINY.outputTokens.length,
  embeddingSize: 16,
  hiddenSize: 24,
  maxTokens: PRESETS.tiny.maxTokens,
  dropout: 0.05,
};

/**
 * A visit is one of the first six codes and its partner among the last six. The next visit repeats the last one, though
 * the young lose the partner. `LONG_GAP` says whether the last two visits were a year apart and not a week.
 */
export function plantedExamples(count: number, seed: number): Example[] {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  return Array.from({ length: count }, () => {
    const [old, longGap] = [random() < 0.5, random() < 0.5];
    const visits = Array.from({ length: 2 + below(3) }, (_, back) => {
      const code = CODES[below(6)];
      return { codes: [code, code + 6], daysAgo: 10 + 7 * back + (back > 0 && longGap ? 358 : 0) };
    }).reverse();
    const next = visits.at(-1)!.codes.slice(0, old ? 2 : 1);
    const positives = [...next.map((code) => code - FIRST_CODE_ID), ...(longGap ? [LONG_GAP] : [])];
    return { history: { context: [old ? OLD : YOUNG], visits }, next, positives };
  });
}

/** The share of the examples whose margins all have the right sign at these outputs. */
export function shareRight(margins: Float32Array, examples: readonly Example[], outputs: readonly number[]): number {
  const width = margins.length / examples.length;
  const right = examples.filter(({ positives }, row) =>
    outputs.every((j) => margins[row * width + j] > 0 === positives!.includes(j)),
  );
  return right.length / examples.length;
}
