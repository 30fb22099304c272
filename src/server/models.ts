import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import { shippedPath } from '../platform/paths.js';
import { loadModel, type Model } from '../scoring/model.js';
import { STARTER_TASKS, TASKS } from '../tasks/task.js';
import type { Engine } from '../tensor/engine.js';

/** By task. */
export type Models = ReadonlyMap<string, Model>;

/** Each task's bundle: the site's, or else the starter. The config may add onset tasks, and switch them off. */
export function modelFolders({ models }: Config): Map<string, string> {
  const folders = new Map<string, string>(STARTER_TASKS.map((task) => [task, shippedPath('models', task)]));
  for (const [task, dir] of Object.entries(models)) {
    if (dir !== null) folders.set(task, dir);
    else if (TASKS.some((builtIn) => builtIn === task) || !folders.delete(task)) {
      throw new ForechartError('invalid-config', `models.${task}: only a starter onset model can be switched off.`);
    }
  }
  return folders;
}

export async function loadModels(config: Config, engine: Engine): Promise<Models> {
  const models = new Map<string, Model>();
  for (const [task, dir] of modelFolders(config)) {
    const model = await loadModel(dir, engine);
    if (model.task !== task)
      throw new ForechartError('invalid-config', `models.${task} is a bundle for the task ${model.task}.`);
    models.set(task, model);
  }
  return models;
}
