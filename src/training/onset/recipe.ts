import { z } from 'zod';
import { ONSET_LEARNERS } from '../../bundle/onset.js';
import { inputsSchema } from '../../features/onset/chart.js';
import { definitionSchema } from '../../tasks/onset/definition.js';
import { scheduleFields } from '../networks.js';
import { taskFileFields } from '../recipe-fields.js';
import { hasWholeHeads, transformerFields } from '../transformer.js';

const EMBEDDING_MODES = ['fine-tuned', 'frozen', 'random'] as const;

const count = z.int().positive();
const positive = z.number().positive();
const share = positive.max(1);
const learners = z
  .array(z.enum(ONSET_LEARNERS))
  .min(1)
  .transform((names) => [...new Set(names)]);

/** An onset task's file: its definition, under `onset`, and how to train for it. */
export const onsetRecipeSchema = z
  .strictObject({
    ...taskFileFields,
    onset: definitionSchema,
    inputs: inputsSchema.prefault({}),
    learners: learners.default(['logistic', 'boosted', 'bigru']),
    /** Those that the model may be made of. The others are only compared. */
    keep: learners.optional(),
    /** The paper's down-sampling has 1.5. */
    negativesPerPositive: positive.optional(),
    logistic: z.strictObject({ penalties: z.array(positive).min(1).default([10, 30, 100, 300]) }).prefault({}),
    boosted: z
      .strictObject({
        trees: count.default(600),
        learningRate: positive.default(0.03),
        leaves: z.int().min(2).max(256).default(8),
        minLeafRows: count.default(30),
        minLeafWeight: positive.default(0.5),
        l2: z.number().nonnegative().default(10),
        columnShare: share.default(0.3),
        rowShare: share.default(0.7),
        patience: count.default(100),
      })
      .prefault({}),
    skipGram: z
      .strictObject({
        window: count.default(5),
        negatives: count.default(5),
        epochs: count.default(5),
        subsample: z.number().nonnegative().default(0.001),
      })
      .prefault({}),
    bigru: z
      .strictObject({
        embeddings: z.enum(EMBEDDING_MODES).default('fine-tuned'),
        embeddingSize: count.max(1024).default(32),
        hiddenSize: z.int().nonnegative().max(1024).default(32),
        ...scheduleFields({
          dropout: 0.2,
          learningRate: 0.003,
          weightDecay: 0.05,
          batchSize: 128,
          maxEpochs: 12,
          patience: 3,
        }),
      })
      .prefault({}),
    transformer: z
      .strictObject(
        transformerFields({
          dropout: 0.1,
          weightDecay: 0.1,
          batchSize: 128,
          maxEpochs: 4,
          patience: 2,
        }),
      )
      .check(hasWholeHeads)
      .prefault({}),
  })
  .refine(({ learners, keep = [] }) => keep.every((name) => learners.includes(name)), {
    path: ['keep'],
    error: 'must be among the learners',
  });

export type OnsetRecipe = z.output<typeof onsetRecipeSchema>;
