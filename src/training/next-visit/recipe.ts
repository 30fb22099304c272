import { z } from 'zod';
import { ASPECTS } from '../../features/next-visit.js';
import { scheduleFields } from '../networks.js';
import { hasWholeHeads, transformerFields } from '../transformer.js';

export const LEARNERS = ['logistic', 'forest', 'network', 'transformer', 'recurrent'] as const;
export type Learner = (typeof LEARNERS)[number];

const count = z.int().positive();
const penalty = z.number().positive().default(1);
const windowsDays = z.array(count).min(1);
const learners = z
  .union([z.enum(LEARNERS), z.array(z.enum(LEARNERS)).min(1)], { error: `must be among ${LEARNERS.join(', ')}` })
  .transform((names) => [...new Set([names].flat())]);

const groupOf = <Aspect extends string>(
  aspects: readonly Aspect[],
): z.ZodOptional<z.ZodType<{ windowsDays: number[]; aspects: Aspect[] }>> =>
  z.strictObject({ windowsDays, aspects: z.array(z.enum(aspects)).min(1) }).optional();

export const nextVisitRecipeSchema = z.strictObject({
  task: z.literal('next-visit'),
  about: z.string().optional(),
  seed: z.int().default(1),
  minPeoplePerLabel: count,
  minPeoplePerFeature: count,
  features: z.strictObject({
    diagnosis: z.strictObject({
      windowsDays,
      aspects: z.array(z.enum(ASPECTS.diagnosis)),
      /** Further aspects, which a label's model reads only of its own category. */
      ownAspects: z.array(z.enum(ASPECTS.diagnosis)).default([]),
    }),
    measurement: groupOf(ASPECTS.measurement),
    drug: groupOf(ASPECTS.drug),
    procedure: groupOf(ASPECTS.procedure),
    insurance: groupOf(ASPECTS.insurance),
  }),
  wholeChart: z.boolean().default(false),
  sampling: z.discriminatedUnion('method', [
    z.strictObject({ method: z.enum(['none', 'under-sample']) }),
    z.strictObject({ method: z.literal('weighted'), negatives: count }),
  ]),
  learner: learners,
  /** Those that the model may be made of. The others are only compared. */
  keep: learners.optional(),
  recommender: z.boolean().default(false),
  /** The most next visits that a pretraining cohort gives. */
  maxPretrainingRows: count.default(150_000),
  logistic: z
    .strictObject({
      penalties: z
        .strictObject({
          demographics: penalty,
          spline: penalty,
          chart: penalty,
          own: penalty,
          related: penalty,
          diagnosis: penalty,
          measurement: penalty,
          drug: penalty,
          procedure: penalty,
          insurance: penalty,
        })
        .prefault({}),
      sharedPriors: z.boolean().default(false),
      pruneBelow: z.number().nonnegative().default(0),
    })
    .prefault({}),
  forest: z
    .strictObject({
      trees: count.default(30),
      maxDepth: count.max(64).default(12),
      minLeafRows: count.default(5),
      columnShare: z.number().positive().max(1).default(0.25),
    })
    .prefault({}),
  network: z
    .strictObject({
      hiddenSize: count.max(4096).default(256),
      headSize: count.max(1024).default(32),
      codeDropout: z.number().min(0).lt(1).default(0.15),
      pretrainingEpochs: count.default(2),
      ...scheduleFields({
        dropout: 0.4,
        learningRate: 3e-3,
        weightDecay: 0.1,
        batchSize: 512,
        maxEpochs: 4,
        patience: 2,
      }),
    })
    .prefault({}),
  transformer: z
    .strictObject({
      /** What pretraining hides. */
      masking: z.enum(['visits', 'codes']).default('visits'),
      visitDrop: z.number().min(0).lt(1).default(0.15),
      pretrainingEpochs: count.default(1),
      ...transformerFields({
        dropout: 0.1,
        weightDecay: 0.1,
        batchSize: 256,
        maxEpochs: 6,
        patience: 2,
      }),
    })
    .check(hasWholeHeads)
    .prefault({}),
  recurrent: z
    .strictObject({
      embeddingSize: count.max(2048).default(128),
      hiddenSize: count.max(2048).default(128),
      layers: count.max(8).default(2),
      maxTokens: count.min(8).max(8192).default(128),
      ...scheduleFields({
        dropout: 0.2,
        learningRate: 5e-3,
        weightDecay: 0.1,
        batchSize: 256,
        maxEpochs: 8,
        patience: 2,
      }),
    })
    .prefault({}),
  calibration: z.enum(['pooled', 'per-label']),
});

export type NextVisitRecipe = z.output<typeof nextVisitRecipeSchema>;
