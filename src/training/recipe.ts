import { z } from 'zod';
import { ASPECTS } from '../features/next-visit.js';
import { shippedPath } from '../platform/paths.js';
import { readJsonFile, validate } from '../platform/validate.js';
import { TASKS } from '../tasks/task.js';
import { type OnsetRecipe, onsetRecipeSchema } from './onset/recipe.js';

export const LEARNERS = ['logistic', 'forest'] as const;
export const CALIBRATIONS = ['pooled', 'per-label'] as const;

const count = z.int().positive();
const penalty = z.number().positive().default(1);
const common = { about: z.string().optional(), seed: z.int().default(1) };
const windowsDays = z.array(count).min(1);

const groupSchema = z.strictObject({ windowsDays, aspects: z.array(z.enum(ASPECTS.drug)).min(1) }).optional();

const nextVisitSchema = z.strictObject({
  task: z.literal('next-visit'),
  ...common,
  minPeoplePerLabel: count,
  minPeoplePerFeature: count,
  features: z.strictObject({
    diagnosis: z.strictObject({
      windowsDays,
      aspects: z.array(z.enum(ASPECTS.diagnosis)),
      /** Further aspects, which a label's model reads only of its own category. */
      ownAspects: z.array(z.enum(ASPECTS.diagnosis)).default([]),
    }),
    measurement: z.strictObject({ windowsDays, aspects: z.array(z.enum(ASPECTS.measurement)).min(1) }).optional(),
    drug: groupSchema,
    procedure: groupSchema,
    insurance: groupSchema,
  }),
  wholeChart: z.boolean().default(false),
  sampling: z.discriminatedUnion('method', [
    z.strictObject({ method: z.enum(['none', 'under-sample']) }),
    z.strictObject({ method: z.literal('weighted'), negatives: count }),
  ]),
  learner: z.enum(LEARNERS),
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
  calibration: z.enum(CALIBRATIONS),
});

const auditLabelSchema = z.strictObject({
  /** Under a cohort's `tasks/`. */
  folder: z.string().regex(/^[\w-]+$/),
  /** The features that it reads, by how their names begin, each with its expected weight. All of them if missing. */
  features: z.record(z.string(), z.number()).optional(),
});

const auditSchema = z.strictObject({
  task: z.literal('code-audit'),
  ...common,
  labels: z
    .record(z.string().regex(/^[A-Z][0-9A-Z]{2}$/), auditLabelSchema)
    .refine((labels) => Object.keys(labels).length > 0, { error: 'name at least one' }),
  penalties: z.strictObject({ shared: penalty, stay: penalty }),
  folds: z.int().min(2),
});

export type NextVisitRecipe = z.infer<typeof nextVisitSchema>;
export type AuditRecipe = z.infer<typeof auditSchema>;
export type AuditLabel = z.infer<typeof auditLabelSchema>;
export type Recipe = NextVisitRecipe | AuditRecipe | OnsetRecipe;

export function readRecipe(path: string): Recipe {
  const json = readJsonFile(z.record(z.string(), z.unknown()), path, 'invalid-config');
  const isBuiltIn = TASKS.some((task) => task === json.task) && !('onset' in json);
  const schema: z.ZodType<Recipe> = isBuiltIn
    ? z.discriminatedUnion('task', [nextVisitSchema, auditSchema])
    : onsetRecipeSchema;
  return validate(schema, json, 'invalid-config', path);
}

/** The recipe that a task's starter model was trained by. */
export function starterRecipePath(task: string): string {
  return shippedPath('models', 'tasks', `${task}.json`);
}
