import { dirname } from 'node:path';
import { z } from 'zod';
import { shippedPath } from '../platform/paths.js';
import { readJsonFile, validate } from '../platform/validate.js';
import { TASKS } from '../tasks/task.js';
import { type AuditRecipe, auditRecipeSchema } from './code-audit/recipe.js';
import { type NextVisitRecipe, nextVisitRecipeSchema } from './next-visit/recipe.js';
import { type OnsetRecipe, onsetRecipeSchema } from './onset/recipe.js';
import { warningFileSchema, type WarningRecipe, withLibrary } from './warning/recipe.js';

export type Recipe = NextVisitRecipe | AuditRecipe | OnsetRecipe | WarningRecipe;

export function readRecipe(path: string): Recipe {
  const json = readJsonFile(z.record(z.string(), z.unknown()), path, 'invalid-config');
  if ('warning' in json) return withLibrary(validate(warningFileSchema, json, 'invalid-config', path), dirname(path));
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
