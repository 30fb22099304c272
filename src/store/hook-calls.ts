// What a hook leaves in the store. The calls of one turn of the event loop share a transaction.

import DataLoader from 'dataloader';
import { countCards } from './card-counts.js';
import type { Database, Db } from './database.js';
import { outageOf } from './outage.js';
import { prepared } from './prepared.js';
import { applyAudit, type Audit } from './record-audit.js';
import type { Tables } from './tables.js';

const CALLS_PER_TRANSACTION = 64;

export type CardRecord = Tables['cards'];

export interface HookCall {
  readonly cards: readonly CardRecord[];
  readonly audit?: Audit;
}

const overridesOf = prepared((db, cards: readonly CardRecord[]) =>
  db
    .selectFrom('overrides')
    .selectAll()
    .where(
      'fingerprint',
      'in',
      cards.map(({ fingerprint }) => fingerprint),
    ),
);
const insertCards = prepared<CardRecord>((db, cards) => db.insertInto('cards').values(cards));

async function save(db: Db, calls: readonly HookCall[]): Promise<CardRecord[][]> {
  for (const { audit } of calls) if (audit) await applyAudit(db, audit);
  const all = calls.flatMap(({ cards }) => cards);
  const overrides = await overridesOf(db, all);
  const isOverridden = (card: CardRecord): boolean =>
    overrides.some(
      ({ fingerprint, user_id }) => fingerprint === card.fingerprint && (user_id === '' || user_id === card.user_id),
    );
  const asStored = (card: CardRecord): CardRecord =>
    card.delivery === 'shown' && isOverridden(card) ? { ...card, delivery: 'suppressed' } : card;
  const stored = all.map(asStored);
  await insertCards(db, stored);
  await countCards(db, stored);
  return calls.map(({ cards }) => stored.splice(0, cards.length));
}

/** What stores a call, whole or not at all, and gives its cards as they were stored: an overridden one as `suppressed`. */
export function callRecorder(database: Database): (call: HookCall) => Promise<CardRecord[]> {
  function write(calls: readonly HookCall[]): Promise<CardRecord[][]> {
    const locks = calls.flatMap(({ audit }) => audit?.encounter.id ?? []);
    return database.write({ locks }, (db) => save(db, calls));
  }
  // One call's bad row must not fail the others.
  const writeAlone = (call: HookCall): Promise<CardRecord[] | Error> =>
    write([call]).then(
      ([cards]) => cards!,
      (error: Error) => error,
    );
  const batches = new DataLoader<HookCall, CardRecord[]>(
    (calls) =>
      write(calls).catch((error: unknown) => {
        if (calls.length === 1 || outageOf(error)) throw error;
        return Promise.all(calls.map(writeAlone));
      }),
    { cache: false, maxBatchSize: CALLS_PER_TRANSACTION, batchScheduleFn: (run) => setImmediate(run) },
  );
  return (call) => (call.cards.length === 0 && !call.audit ? Promise.resolve([]) : batches.load(call));
}
