import { terminologyFor } from '../features/temporal/declared.js';
import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import { shippedPath } from '../platform/paths.js';
import { loadModel, type Model } from '../scoring/model.js';
import { readReviews } from '../scoring/warning/reviews.js';
import { siteEnvironment } from '../sources/environment/load.js';
import { STARTER_TASKS, TASKS } from '../tasks/task.js';
import type { Engine } from '../tensor/engine.js';
import type { Terminology } from '../terminology/terminology.js';
import { assertUnedited } from '../views/rule-sheet.js';

/** By task. */
export type Models = ReadonlyMap<string, Model>;

/** Each task's bundle: the site's, or else the starter. The config may add onset and early-warning tasks, and switch them off. */
export function modelFolders({ models }: Config): Map<string, string> {
  const folders = new Map<string, string>(STARTER_TASKS.map((task) => [task, shippedPath('models', task)]));
  for (const [task, dir] of Object.entries(models)) {
    if (dir !== null) folders.set(task, dir);
    else if (TASKS.some((builtIn) => builtIn === task) || !folders.delete(task)) {
      throw new ForechartError(
        'invalid-config',
        `models.${task}: only a starter onset or early-warning model can be switched off.`,
      );
    }
  }
  return folders;
}

export async function loadModels(
  config: Config,
  engine: Engine,
  environment = siteEnvironment(config),
): Promise<Models> {
  const models = new Map<string, Model>();
  for (const [task, dir] of modelFolders(config)) {
    const model = await loadModel(dir, engine, environment);
    if (model.task !== task)
      throw new ForechartError('invalid-config', `models.${task} is a bundle for the task ${model.task}.`);
    models.set(task, await withReviews(model, config));
  }
  const stray = Object.keys(config.rules).find((task) => !models.get(task)?.warning);
  if (stray)
    throw new ForechartError('invalid-config', `rules.${stray}: there is no early-warning model for such a task.`);
  return models;
}

/** The model, with the site's review of its rules if the config names one. */
export async function withReviews(model: Model, { rules }: Config): Promise<Model> {
  if (!model.warning || !Object.hasOwn(rules, model.task)) return model;
  const reviews = await readReviews(rules[model.task]!);
  assertUnedited(model.warning.description, reviews, rules[model.task]!);
  return { ...model, reviews };
}

/** The site's terminology, which also keeps the local tests that these models read. */
export function terminologyOf(models: Models, terminology: Terminology): Terminology {
  return terminologyFor(terminology, ...[...models.values()].map(({ warning }) => warning?.description));
}
