// Deletes old records in short transactions, between which hooks get their turn.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../platform/config.js';
import { DAY_MS } from '../platform/time.js';
import type { Database, Db } from './database.js';

const BATCH = 200;
const GAP_MS = 10;

export type Retention = Config['retentionDays'];

/** Deletes some of what is older than `before`, and says how many. */
type Step = (database: Database, before: string) => Promise<number>;

/** The daily counts hold no patient and stay. So does the hash of an override, or its card would come back. */
const cards: Step = (database, before) =>
  database.write({ locks: ['retention'] }, async (db) => {
    const old = await db.selectFrom('cards').select('uuid').where('created_at', '<', before).limit(BATCH).execute();
    const uuids = old.map(({ uuid }) => uuid);
    if (uuids.length === 0) return 0;
    await db.deleteFrom('feedback').where('card', 'in', uuids).execute();
    await db.deleteFrom('cards').where('uuid', 'in', uuids).execute();
    return uuids.length;
  });

/** Feedback may name a card that was never stored, or is gone. Its comment is patient data all the same. */
const strayFeedback: Step = (database, before) =>
  database.write({ locks: ['retention'] }, async (db) => {
    const stray = await db
      .selectFrom('feedback')
      .leftJoin('cards', 'cards.uuid', 'feedback.card')
      .select('card')
      .where('outcome_at', '<', before)
      .where('uuid', 'is', null)
      .limit(BATCH)
      .execute();
    const uuids = stray.map(({ card }) => card);
    if (uuids.length > 0)
      await db.deleteFrom('feedback').where('card', 'in', uuids).where('outcome_at', '<', before).execute();
    return uuids.length;
  });

async function settledEncounters(db: Db, before: string, among?: readonly string[]): Promise<string[]> {
  const rows = await db
    .selectFrom('encounters')
    .select('id')
    .where('encounter_at', '<', before)
    .$if(among !== undefined, (select) => select.where('id', 'in', among!))
    .where((eb) =>
      eb.not(
        eb.exists(
          eb
            .selectFrom('findings')
            .select('findings.id')
            .whereRef('findings.encounter', '=', 'encounters.id')
            .where('updated_at', '>=', before),
        ),
      ),
    )
    .limit(BATCH)
    .execute();
  return rows.map(({ id }) => id);
}

/** An encounter goes whole, once it and the last change to any of its findings are both old. */
const findings: Step = async (database, before) => {
  const locks = await settledEncounters(database.db, before);
  if (locks.length === 0) return 0;
  return database.write({ locks }, async (db) => {
    // A coder may have decided one meanwhile.
    const ids = await settledEncounters(db, before, locks);
    if (ids.length === 0) return 0;
    const theirs = db.selectFrom('findings').select('id').where('encounter', 'in', ids);
    await db.deleteFrom('finding_history').where('finding', 'in', theirs).execute();
    await db.deleteFrom('finding_details').where('id', 'in', theirs).execute();
    await db.deleteFrom('findings').where('encounter', 'in', ids).execute();
    await db.deleteFrom('comparisons').where('encounter', 'in', ids).execute();
    await db.deleteFrom('encounters').where('id', 'in', ids).execute();
    return ids.length;
  });
};

const reviews: Step = (database, before) =>
  database.write({ locks: ['retention'] }, async (db) => {
    const old = await db.selectFrom('reviews').select('id').where('closed_at', '<', before).limit(1).executeTakeFirst();
    if (!old) return 0;
    const cases = db.selectFrom('review_cases').select('id').where('review', '=', old.id);
    await db.deleteFrom('verdicts').where('review_case', 'in', cases).execute();
    await db.deleteFrom('review_cases').where('review', '=', old.id).execute();
    await db.deleteFrom('reviews').where('id', '=', old.id).execute();
    return 1;
  });

const accessLog: Step = (database, before) =>
  database.write({ locks: ['retention'] }, async (db) => {
    const old = db.selectFrom('access_log').select('id').where('at', '<', before).limit(BATCH);
    return Number((await db.deleteFrom('access_log').where('id', 'in', old).executeTakeFirstOrThrow()).numDeletedRows);
  });

const STEPS: readonly [counted: string, key: keyof Retention, step: Step][] = [
  ['cards', 'cards', cards],
  ['strayFeedback', 'cards', strayFeedback],
  ['encounters', 'findings', findings],
  ['reviews', 'reviews', reviews],
  ['accessLog', 'accessLog', accessLog],
];

/** Gives how many of each kind went. Any number of processes may run it at once. */
export async function expire(
  database: Database,
  retention: Retention,
  now: number,
  signal?: AbortSignal,
): Promise<Record<string, number>> {
  const deleted: Record<string, number> = {};
  for (const [counted, key, step] of STEPS) {
    const days = retention[key];
    if (days === undefined) continue;
    const before = new Date(now - days * DAY_MS).toISOString();
    deleted[counted] = 0;
    for (let count; !signal?.aborted && (count = await step(database, before)) > 0;) {
      deleted[counted] += count;
      await sleep(GAP_MS);
    }
  }
  return deleted;
}
