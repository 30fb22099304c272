import { z } from 'zod';
import { shippedPath } from '../platform/paths.js';
import { readJsonFile, validate } from '../platform/validate.js';
import { TASKS } from '../tasks/task.js';
import { type AuditRecipe, auditRecipeSchema } from './code-audit/recipe.js';
import { type NextVisitRecipe, nextVisitRecipeSchema } from './next-visit/recipe.js';
import { type OnsetRecipe, onsetRecipeSchema } from './onset/recipe.js';

export type Recipe = NextVisitRecipe | AuditRecipe | OnsetRecipe;

export function readRecipe(path: string): Recipe {
  const json = readJsonFile(z.record(z.string(), z.unknown()), path, 'invalid-config');
  const isBuiltIn = TASKS.some((task) => task === json.task) && !('onset' in json);
  const schema: z.ZodType<Recipe> = isBuiltIn
    ? z.discriminatedUnion('task', [nextVisitRecipeSchema, auditRecipeSchema])
    : onsetRecipeSchema;
  return validate(schema, json, 'invalid-config', path);
}

/** The recipe that a task's starter model was trained by. */
export function starterRecipePath(task: string): string {
  return shippedPath('models', 'tasks', `${task}.json`);
}
