import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../bundle/format.js';
import { installedFolders } from '../bundle/installed.js';
import { type AnyBundle, readBundle, readMetrics } from '../bundle/read.js';
import { terminologyFor } from '../features/temporal/declared.js';
import type { SiteModel } from '../findings/finding.js';
import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import { shippedPath } from '../platform/paths.js';
import { type Model, modelOf } from '../scoring/model.js';
import { readReviews } from '../scoring/warning/reviews.js';
import type { Environment } from '../sources/environment/environment.js';
import { siteEnvironment } from '../sources/environment/load.js';
import { STARTER_TASKS, TASKS } from '../tasks/task.js';
import type { Engine } from '../tensor/engine.js';
import type { Terminology } from '../terminology/terminology.js';
import { assertUnedited } from '../views/rule-sheet.js';

/** A model, with what its bundle said when it was loaded. */
export interface ServedModel extends SiteModel {
  readonly bundle: AnyBundle & { readonly version: string };
  readonly card?: string;
  readonly metrics?: unknown;
}

/** By task. */
export type Models = ReadonlyMap<string, ServedModel>;

/**
 * Each task's bundle: the one installed in `dataDir`, or else the config's, or else the starter. A site may add onset and
 * early-warning tasks, and its config may switch them off.
 */
export function modelFolders({ models }: Config, dataDir?: string): Map<string, string> {
  const folders = new Map<string, string>(STARTER_TASKS.map((task) => [task, shippedPath('models', task)]));
  for (const [task, dir] of Object.entries(models)) if (dir !== null) folders.set(task, dir);
  for (const [task, dir] of dataDir === undefined ? [] : installedFolders(dataDir)) folders.set(task, dir);
  for (const [task, dir] of Object.entries(models)) {
    if (dir === null && (TASKS.some((builtIn) => builtIn === task) || !folders.delete(task))) {
      throw new ForechartError(
        'invalid-config',
        `models.${task}: only a starter onset or early-warning model, or an installed one, can be switched off.`,
      );
    }
  }
  return folders;
}

interface Resources {
  readonly engine: Engine;
  readonly environment: Environment;
}

export async function servedModelOf(
  bundle: ServedModel['bundle'],
  { engine, environment }: Resources,
): Promise<ServedModel> {
  const { description, version } = bundle;
  return { ...(await modelOf(bundle, engine, environment)), bundle, version, recalibrated: description.recalibrated };
}

/** Throws unless the bundle is whole, is for the task, and has what it reads. */
export async function loadTask(task: string, dir: string, resources: Resources): Promise<ServedModel> {
  const bundle = readBundle(dir);
  const { description } = bundle;
  if (description.task !== task)
    throw new ForechartError('invalid-config', `models.${task} is a bundle for the task ${description.task}.`);
  const card = existsSync(join(dir, FILES.card)) ? readFileSync(join(dir, FILES.card), 'utf8') : undefined;
  return { ...(await servedModelOf(bundle, resources)), card, metrics: readMetrics(dir) };
}

/** Throws unless it gives a chart probabilities. */
export async function assertScores(model: Model, now: number): Promise<void> {
  const chart = { patientId: '', birth: 0, sex: 'female' as const, events: [], visits: [], omissions: [], gaps: [] };
  const { probabilities } = await model.score(chart, { at: now });
  if (Array.from(probabilities).every((probability) => probability >= 0 && probability <= 1)) return;
  throw new ForechartError('invalid-bundle', `Model ${model.version} gives scores that are no probabilities`);
}

export async function loadModels(
  config: Config,
  engine: Engine,
  environment = siteEnvironment(config),
  dataDir?: string,
): Promise<Models> {
  const models = new Map<string, ServedModel>();
  for (const [task, dir] of modelFolders(config, dataDir)) {
    models.set(task, await withReviews(await loadTask(task, dir, { engine, environment }), config));
  }
  const stray = Object.keys(config.rules).find((task) => !models.get(task)?.warning);
  if (stray)
    throw new ForechartError('invalid-config', `rules.${stray}: there is no early-warning model for such a task.`);
  return models;
}

/** The model, with the site's review of its rules if the config names one. */
export async function withReviews<T extends Model>(model: T, { rules }: Config): Promise<T> {
  if (!model.warning || !Object.hasOwn(rules, model.task)) return model;
  const reviews = await readReviews(rules[model.task]!);
  assertUnedited(model.warning.description, reviews, rules[model.task]!);
  return { ...model, reviews };
}

/** The site's terminology, which also keeps the local tests that these models read. */
export function terminologyOf(models: Models, terminology: Terminology): Terminology {
  return terminologyFor(terminology, ...[...models.values()].map(({ warning }) => warning?.description));
}
