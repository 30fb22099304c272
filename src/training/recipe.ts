import { z } from 'zod';
import { shippedPath } from '../platform/paths.js';
import { readJsonFile, validate } from '../platform/validate.js';
import { TASKS } from '../tasks/task.js';
import { type NextVisitRecipe, nextVisitRecipeSchema } from './next-visit/recipe.js';
import { type OnsetRecipe, onsetRecipeSchema } from './onset/recipe.js';

const penalty = z.number().positive().default(1);

const auditLabelSchema = z.strictObject({
  /** Under a cohort's `tasks/`. */
  folder: z.string().regex(/^[\w-]+$/),
  /** The features that it reads, by how their names begin, each with its expected weight. All of them if missing. */
  features: z.record(z.string(), z.number()).optional(),
});

const auditSchema = z.strictObject({
  task: z.literal('code-audit'),
  about: z.string().optional(),
  seed: z.int().default(1),
  labels: z
    .record(z.string().regex(/^[A-Z][0-9A-Z]{2}$/), auditLabelSchema)
    .refine((labels) => Object.keys(labels).length > 0, { error: 'name at least one' }),
  penalties: z.strictObject({ shared: penalty, stay: penalty }),
  folds: z.int().min(2),
});

export type AuditRecipe = z.infer<typeof auditSchema>;
export type AuditLabel = z.infer<typeof auditLabelSchema>;
export type Recipe = NextVisitRecipe | AuditRecipe | OnsetRecipe;

export function readRecipe(path: string): Recipe {
  const json = readJsonFile(z.record(z.string(), z.unknown()), path, 'invalid-config');
  const isBuiltIn = TASKS.some((task) => task === json.task) && !('onset' in json);
  const schema: z.ZodType<Recipe> = isBuiltIn
    ? z.discriminatedUnion('task', [nextVisitRecipeSchema, auditSchema])
    : onsetRecipeSchema;
  return validate(schema, json, 'invalid-config', path);
}

/** The recipe that a task's starter model was trained by. */
export function starterRecipePath(task: string): string {
  return shippedPath('models', 'tasks', `${task}.json`);
}
