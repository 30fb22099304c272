// The models in use, which follow the data folder and the rule sheets while the server runs.

import { statSync } from 'node:fs';
import type { Logger } from 'pino';
import type { Config } from '../platform/config.js';
import type { Clock } from '../platform/time.js';
import type { Environment } from '../sources/environment/environment.js';
import type { Engine } from '../tensor/engine.js';
import type { Terminology } from '../terminology/terminology.js';
import {
  assertScores,
  loadModels,
  loadTask,
  modelFolders,
  type Models,
  type ServedModel,
  servedModelOf,
  terminologyOf,
  withReviews,
} from './models.js';
import { type Definitions, type Service, serviceDefinitions, servicesOf } from './services.js';

/** Polling, since a folder that replicas share sends no events. */
const LOOK_EVERY_MS = 1000;
const RETRY_AFTER_MS = 60_000;

/** It never changes, so a call that took it finishes on the models that it began with. */
export interface Catalog {
  readonly models: Models;
  readonly definitions: Definitions;
  readonly services: ReadonlyMap<string, Service>;
  readonly terminology: Terminology;
}

/** All that another thread needs to make the same catalog. */
export interface CatalogData extends Pick<Catalog, 'definitions'> {
  readonly models: readonly Pick<ServedModel, 'bundle' | 'reviews'>[];
}

interface Options {
  readonly config: Config;
  readonly dataDir?: string;
  readonly engine: Engine;
  readonly environment: Environment;
  readonly terminology: Terminology;
  readonly clock: Clock;
  readonly logger: Logger;
}

function catalogOf(definitions: Definitions, models: Models, terminology: Terminology): Catalog {
  return {
    models,
    definitions,
    services: servicesOf(definitions, models),
    terminology: terminologyOf(models, terminology),
  };
}

export function dataOf({ definitions, models }: Catalog): CatalogData {
  return { definitions, models: [...models.values()].map(({ bundle, reviews }) => ({ bundle, reviews })) };
}

export async function catalogFrom(
  data: CatalogData,
  options: Pick<Options, 'engine' | 'environment' | 'terminology'>,
): Promise<Catalog> {
  const models = new Map<string, ServedModel>();
  for (const { bundle, reviews } of data.models)
    models.set(bundle.description.task, { ...(await servedModelOf(bundle, options)), reviews });
  return catalogOf(data.definitions, models, options.terminology);
}

/** By task: its bundle, and a text that changes when that or its rule sheet does. */
type Sources = Map<string, { readonly dir: string; readonly stamp: string }>;

function sourcesOf({ config, dataDir }: Options): Sources {
  return new Map(
    [...modelFolders(config, dataDir)].map(([task, dir]) => {
      const sheet = Object.hasOwn(config.rules, task) && statSync(config.rules[task]!, { throwIfNoEntry: false });
      return [task, { dir, stamp: `${dir} ${sheet && [sheet.mtimeMs, sheet.size].join()}` }];
    }),
  );
}

export async function watchCatalog(
  options: Options,
): Promise<{ current(this: void): Catalog; close(): Promise<void> }> {
  const { config, engine, environment, dataDir, terminology, logger } = options;
  const definitions = serviceDefinitions(config);
  const loaded = sourcesOf(options);
  let catalog = catalogOf(definitions, await loadModels(config, engine, environment, dataDir), terminology);
  let lastSeen = new Map(loaded);
  const failedAt = new Map<string, number>();

  async function reload(task: string, dir: string | undefined): Promise<void> {
    const models = new Map(catalog.models);
    if (dir === undefined) models.delete(task);
    else {
      const model = dir === loaded.get(task)?.dir ? models.get(task)! : await loadTask(task, dir, options);
      await assertScores(model, options.clock());
      models.set(task, await withReviews(model, config));
    }
    const [from, to] = [catalog.models, models].map((all) => all.get(task)?.version);
    catalog = catalogOf(definitions, models, terminology);
    logger.info({ task, from, to }, from === to ? 'Reloaded a model and its rules' : 'Changed a model');
  }

  async function attempt(key: string, task: string | undefined, work: () => unknown): Promise<void> {
    if (performance.now() - (failedAt.get(key) ?? -Infinity) < RETRY_AFTER_MS) return;
    try {
      await work();
      failedAt.delete(key);
    } catch (error) {
      failedAt.set(key, performance.now());
      logger.error({ task }, `The models stay as they are. ${(error as Error).message}`);
    }
  }

  async function look(): Promise<void> {
    const [earlier, wanted] = [lastSeen, sourcesOf(options)];
    lastSeen = wanted;
    for (const task of new Set([...wanted.keys(), ...loaded.keys()])) {
      const source = wanted.get(task);
      // A sheet that is still being saved could read as one with fewer rules dropped, so a change must be seen twice.
      if (source?.stamp === loaded.get(task)?.stamp || source?.stamp !== earlier.get(task)?.stamp) continue;
      await attempt(source?.stamp ?? task, task, async () => {
        await reload(task, source?.dir);
        if (source) loaded.set(task, source);
        else loaded.delete(task);
      });
    }
  }

  let looking: Promise<void> | undefined;
  const timer = setInterval(() => {
    looking ??= attempt('', undefined, look).finally(() => (looking = undefined));
  }, LOOK_EVERY_MS).unref();
  return {
    current: () => catalog,
    async close() {
      clearInterval(timer);
      await looking;
    },
  };
}
