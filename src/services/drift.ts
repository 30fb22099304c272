import type { Logger } from 'pino';
import { callProfileOf, driftOf, LIMITS, type Profile, profileOf, referenceIn } from '../evaluation/drift.js';
import { groupBy } from '../platform/groups.js';
import { type Clock, isoDate } from '../platform/time.js';
import type { Subject } from '../store/drift-counts.js';
import type { Store } from '../store/store.js';
import type { User } from '../store/user.js';
import type { Timeline } from '../timeline/timeline.js';
import type { Drift, ModelDrift } from '../views/app/api.js';
import type { Said } from './cards.js';
import type { Catalog } from './catalog.js';
import type { ServedModel } from './models.js';

const FLUSH_EVERY_MS = 10_000;
const FLUSHES_PER_CHECK = 60;

/** What a hook's call adds to the counts of each model that scored it. */
export function profilesOf(
  client: string,
  now: number,
  timeline: Timeline,
  { scored = [] }: Said,
): [Subject, Profile][] {
  return scored.map(({ model, scores, at, hasFinding }) => [
    { client, task: model.task, version: model.version, day: isoDate(now) },
    Object.assign(profileOf(model, timeline, at, scores), callProfileOf(timeline, hasFinding)),
  ]);
}

/** For the clients that the user may see; or with no user, for all. */
export async function describeDrift(
  store: Store,
  models: Iterable<Pick<ServedModel, 'task' | 'version' | 'metrics'>>,
  now: number,
  user?: User,
): Promise<Drift> {
  const found: ModelDrift[] = [];
  for (const { task, version, metrics } of models) {
    for (const [client, counts] of groupBy(await store.drift.of({ task, version }, user), ({ client }) => client)) {
      found.push({ task, version, client, ...driftOf(counts, referenceIn(metrics), isoDate(now)) });
    }
  }
  return { limits: LIMITS, models: found };
}

/** Writes the counts, and logs each change in which measures have drifted. The function returned stops it. */
export function watchDrift(options: {
  store: Store;
  catalog: () => Catalog;
  clock: Clock;
  logger: Logger;
}): () => Promise<void> {
  const { store, catalog, clock, logger } = options;
  const logged = new Map<string, string>();

  async function check(): Promise<void> {
    const { models } = await describeDrift(store, catalog().models.values(), clock());
    for (const { task, version, client, status, measures } of models) {
      const key = JSON.stringify([task, version, client]);
      const drifted = measures.flatMap(({ measure, hasDrifted }) => (hasDrifted ? measure : [])).sort();
      if (status === 'collecting' || drifted.join() === (logged.get(key) ?? '')) continue;
      logged.set(key, drifted.join());
      if (drifted.length > 0) logger.warn({ task, version, client, drifted }, 'A model has drifted');
      else logger.info({ task, version, client }, 'A model no longer drifts');
    }
  }

  const attempt = (work: Promise<void>): Promise<void> =>
    work.catch(({ name }: Error) => logger.error({ name }, 'The counts for drift could not be read or written'));
  let flushes = 0;
  let working = attempt(check());
  const timer = setInterval(() => {
    working = working.then(() => attempt(++flushes % FLUSHES_PER_CHECK === 0 ? check() : store.drift.flush()));
  }, FLUSH_EVERY_MS).unref();
  return async () => {
    clearInterval(timer);
    await working;
    await attempt(store.drift.flush());
  };
}
