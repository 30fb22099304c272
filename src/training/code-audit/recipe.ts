import { z } from 'zod';
import { AUDIT_LEARNERS, type AuditLearner } from '../../bundle/code-audit.js';
import { needsSchema } from '../../features/stay/needs.js';
import { auditValueSet } from '../../scoring/code-audit/labels.js';
import { PUBLIC_SURVEYS } from '../../tasks/code-audit.js';
import { readIcd10cm } from '../../terminology/icd10cm.js';
import { scheduleFields } from '../networks.js';

const penalty = z.number().positive().default(1);
const count = z.int().positive();
const share = z.number().min(0).max(1);
const category = z.string().regex(/^[A-Z][0-9A-Z]{2}$/);

/** Only logistic regression reads either. */
export const INPUTS_OF: Partial<Record<AuditLearner, 'clinical' | 'paper'>> = {
  boosted: 'clinical',
  forest: 'paper',
  network: 'paper',
};

const bare = (code: string): string => code.replace(/^ICD10CM\//, '');
const icd10cmCode = z.string().refine((code) => readIcd10cm(bare(code)), { error: 'it is no ICD-10-CM code' });

const labelSchema = z
  .strictObject({
    name: z.string().min(1).optional(),
    /** Its label files, under a cohort's `tasks/`. */
    folder: z
      .string()
      .regex(/^[\w-]+$/)
      .optional(),
    /** Codes, each with all under it, or a set of `mappings/value-sets/audit.json`. They label where no files do. */
    codes: z.union([z.array(icd10cmCode).min(1), z.string()]).optional(),
    /** Without training labels it is left out, and the rest are trained. */
    optional: z.boolean().optional(),
    needs: needsSchema.optional(),
    /** The clinical features that it reads, by how their names begin, each with its expected weight. All if missing. */
    features: z.record(z.string(), z.number()).optional(),
    /** Expected weights in a stay, in place of those learnt from outpatient visits. Null leaves a feature out. */
    stay: z.record(z.string(), z.number().nullable()).optional(),
  })
  .refine(({ folder, codes }) => folder ?? codes, { error: 'give its codes, its folder, or both' });

/** A stated precision, or a fixed probability. */
const ruleSchema = z.union([z.strictObject({ precision: share }), z.strictObject({ probability: share })]);

export const thresholdRulesSchema = z
  .strictObject({
    missing: ruleSchema.default({ precision: 0.85 }),
    unsupported: ruleSchema.default({ precision: 0.95 }),
    minVisits: count.default(20),
  })
  .prefault({});
export const companionPrecisionSchema = share.default(0.75);

export const auditRecipeSchema = z
  .strictObject({
    task: z.literal('code-audit'),
    about: z.string().optional(),
    seed: z.int().default(1),
    labels: z
      .record(category, labelSchema)
      .refine((labels) => Object.keys(labels).length > 0, { error: 'name at least one' }),
    learner: z.enum(AUDIT_LEARNERS).default('logistic'),
    inputs: z.enum(['clinical', 'paper']).optional(),
    /** Cohorts whose diagnoses no coder assigned, beside the public surveys. */
    surveys: z.array(z.string()).default([]),
    folds: z.int().min(2).default(5),
    thresholds: thresholdRulesSchema,

    penalties: z
      .strictObject({ shared: penalty, stay: penalty, paper: z.number().positive().default(30) })
      .prefault({}),
    /** The shares of a stay's weight that go to its copies without history, and without drugs as well. */
    hidden: z
      .strictObject({ history: share.default(0), drugs: share.default(0) })
      .refine(({ history, drugs }) => history + drugs < 1, { error: 'leave the whole stay some weight' })
      .prefault({}),
    boosted: z
      .strictObject({
        trees: count.default(200),
        learningRate: z.number().positive().default(0.06),
        leaves: count.min(2).default(12),
        minLeafRows: count.default(30),
        l2: z.number().nonnegative().default(10),
        columnShare: share.positive().default(0.3),
        rowShare: share.positive().default(0.7),
      })
      .prefault({}),

    /** The paper's filter: a label reads what this share of its cases have. */
    minShareOfCases: share.default(0.05),
    forest: z
      .strictObject({
        trees: count.default(200),
        maxDepth: count.default(12),
        minLeafRows: count.default(3),
        columnShare: share.positive().default(0.1),
      })
      .prefault({}),
    network: z
      .strictObject({
        hiddenLayers: count.max(64).default(8),
        width: count.max(4096).default(64),
        ...scheduleFields({
          dropout: 0.1,
          learningRate: 0.001,
          weightDecay: 0.1,
          batchSize: 128,
          maxEpochs: 12,
          patience: 3,
        }),
      })
      .prefault({}),

    companions: z
      .strictObject({
        /** Those to learn from. If none of them is given to `train`, the model has no companions. */
        cohorts: z.array(z.string()).min(1),
        minPeople: count.default(50),
        maxFeatures: count.default(30),
        precision: companionPrecisionSchema,
        /** Categories that name one condition, or imply each other. None is evidence for another. */
        kin: z.array(z.array(category).min(2)).default([]),
      })
      .optional(),
  })
  .refine(({ learner, inputs }) => !inputs || (INPUTS_OF[learner] ?? inputs) === inputs, {
    error: "boosted reads the clinical inputs, and forest and network the paper's",
  });

export type AuditRecipe = z.output<typeof auditRecipeSchema>;
export type AuditLabel = z.output<typeof labelSchema>;
export type ThresholdRule = z.output<typeof ruleSchema>;

export const inputsOf = ({ learner, inputs }: AuditRecipe): 'clinical' | 'paper' =>
  INPUTS_OF[learner] ?? inputs ?? 'clinical';

export const surveysOf = ({ surveys }: AuditRecipe): string[] => [...new Set([...PUBLIC_SURVEYS, ...surveys])];

/** As tokens. */
export function codesOf({ codes }: AuditLabel): string[] | undefined {
  return typeof codes === 'string' ? auditValueSet(codes) : codes?.map((code) => `ICD10CM/${readIcd10cm(bare(code))}`);
}
