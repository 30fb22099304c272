import { z } from 'zod';
import { inputsSchema } from '../features/onset/chart.js';
import type { Weights } from '../learners/predictor.js';
import { definitionSchema } from '../tasks/onset/definition.js';
import { TASK_NAME } from '../tasks/task.js';
import { columnSchema, curveSchema, originFields, rangeSchema } from './format.js';
import { transformerSchema } from './sequence.js';

export const ONSET_LEARNERS = ['logistic', 'boosted', 'bigru', 'transformer'] as const;
export type OnsetLearner = (typeof ONSET_LEARNERS)[number];

/** The shares of people, in percent, for which a bundle knows the least risk. */
export const TOP_PERCENTS = [1, 2, 5, 10, 20] as const;
/** `usualRisk` has an entry for each multiple of this age. */
export const AGE_STEP = 5;

const probability = z.number().min(0).max(1);

const labelSchema = z.object({
  code: z.string(),
  curve: curveSchema,
  /** The mean risk of people near each age, from 0 up. */
  usualRisk: z.array(probability).min(2),
  /** In the order of `TOP_PERCENTS`. */
  topRisks: z.array(probability).length(TOP_PERCENTS.length),
  /** The major risk factors that the model cannot see. */
  unseen: z.array(z.string()),
});

export const onsetDescriptionSchema = z
  .object({
    task: z.string().regex(TASK_NAME),
    ...originFields,
    onset: definitionSchema,
    inputs: inputsSchema,
    /** The model's margin is the mean of theirs. */
    learners: z.array(z.enum(ONSET_LEARNERS)).min(1),
    ranges: z.array(rangeSchema),
    labels: z.array(labelSchema),
    /** The codes that enough training people had. */
    codes: z.array(z.string()),
    bins: z.record(z.string(), z.tuple([z.number(), z.number()]).readonly()),
    tokens: z.array(z.string()),
    columns: z.array(columnSchema),
    transformer: transformerSchema.optional(),
  })
  .refine(({ learners, transformer }) => !learners.includes('transformer') || transformer, {
    error: 'the transformer is not described',
  })
  .refine(({ onset, labels }) => Object.keys(onset.outcomes).join() === labels.map(({ code }) => code).join(), {
    error: "the labels are not the task's outcomes",
  });

export type OnsetDescription = z.output<typeof onsetDescriptionSchema>;
export type OnsetLabel = z.output<typeof labelSchema>;

/** One learner's part of a blend. Each gives log-odds. */
export type Member =
  | { readonly learner: 'logistic' | 'boosted'; readonly weights: Weights }
  | { readonly learner: 'bigru' | 'transformer'; readonly graph: Uint8Array };

export interface OnsetBundle {
  readonly description: OnsetDescription;
  readonly members: readonly Member[];
  /** The skip-gram vectors, a row for each token id, if they were trained. */
  readonly embeddings?: Float32Array;
}

export function isOnset(bundle: { readonly description: object }): bundle is OnsetBundle {
  return 'onset' in bundle.description;
}

export function usualRiskAt({ usualRisk }: OnsetLabel, age: number): number {
  const position = Math.min(age / AGE_STEP, usualRisk.length - 1);
  const below = Math.min(Math.floor(position), usualRisk.length - 2);
  return usualRisk[below]! + (position - below) * (usualRisk[below + 1]! - usualRisk[below]!);
}
