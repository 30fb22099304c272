// Lays an audit over what the store has of its encounter.

import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { stratumOf } from '../evaluation/review-design.js';
import type { AuditRecord, WorklistFinding } from './audit-record.js';
import { type Database, type Db, slices } from './database.js';
import { closureAfter, decisionAfterRepeat, type HistoryAction } from './finding-states.js';
import type { Tables } from './tables.js';

/** SQLite's writers poll for its lock. Short transactions with gaps between them let a hook in another process in. */
const AUDITS_PER_TRANSACTION = 20;
const GAP_MS = 10;

export interface Changes {
  added: number;
  /** Changed or reopened. */
  updated: number;
  closed: number;
}

/** What `finding_details` holds. */
export type FindingDetails = WorklistFinding & { readonly modelVersion: string };

type FindingRow = Tables['findings'];

interface Audit {
  readonly record: AuditRecord;
  readonly encounter: Tables['encounters'];
  readonly at: string;
}

const digestOf = (value: unknown): string => hash('sha256', JSON.stringify(value)).slice(0, 32);

function auditOf(client: string, record: AuditRecord, now: number): Audit {
  const encounter = {
    id: digestOf([client, record.patientId, record.encounterId]),
    client,
    patient_id: record.patientId,
    encounter_id: record.encounterId,
    encounter_at: new Date(record.encounterAt).toISOString(),
    codes: record.codes ? JSON.stringify(record.codes) : null,
    digest: digestOf(record),
  };
  return { record, encounter, at: new Date(now).toISOString() };
}

async function save(db: Db, row: FindingRow, action: HistoryAction): Promise<void> {
  const { id, version, updated_at: at, kind, rule } = row;
  if (action === 'raised') await db.insertInto('findings').values(row).execute();
  else await db.updateTable('findings').set(row).where('id', '=', id).execute();
  await db.insertInto('finding_history').values({ finding: id, version, at, action, kind, rule, stands: 0 }).execute();
}

/** Adds or updates a finding. False if it is stored just as it is. */
async function raise(db: Db, audit: Audit, finding: WorklistFinding, stored?: FindingRow): Promise<boolean> {
  const { record, encounter, at } = audit;
  const details: FindingDetails = { ...finding, modelVersion: record.modelVersion };
  const digest = digestOf(details);
  if (stored?.digest === digest && stored.closure === null) return false;

  const { key, kind, rule, code, priority } = finding;
  const decision = stored ? decisionAfterRepeat(stored, kind) : null;
  const row: FindingRow = {
    ...{ id: digestOf([encounter.id, key]), encounter: encounter.id, client: encounter.client },
    ...{ encounter_at: encounter.encounter_at, setting: record.setting, key, kind, rule, code, priority, digest },
    ...{ state: decision ?? 'open', closure: null, decision },
    ...{ version: (stored?.version ?? 0) + 1, created_at: stored?.created_at ?? at, updated_at: at },
  };
  await save(db, row, !stored ? 'raised' : stored.state === row.state ? 'updated' : 'reopened');
  await db
    .insertInto('finding_details')
    .values({ id: row.id, details: JSON.stringify(details) })
    .onConflict((conflict) => conflict.column('id').doUpdateSet((eb) => ({ details: eb.ref('excluded.details') })))
    .execute();
  return true;
}

async function saveFindings(db: Db, audit: Audit, changes: Changes): Promise<void> {
  const { record, encounter, at } = audit;
  const rows = await db.selectFrom('findings').selectAll().where('encounter', '=', encounter.id).execute();
  const stored = new Map(rows.map((row) => [row.key, row]));
  const raised = new Map(record.findings.map((finding) => [finding.key, finding]));
  for (const key of record.settled) raised.delete(key);

  for (const [key, finding] of raised) {
    if (await raise(db, audit, finding, stored.get(key))) changes[stored.has(key) ? 'updated' : 'added']++;
  }
  for (const row of rows.filter(({ key }) => !raised.has(key))) {
    const closure = closureAfter(row, record);
    if (closure === null || closure === row.closure) continue;
    await save(db, { ...row, state: closure, closure, version: row.version + 1, updated_at: at }, closure);
    if (row.closure === null) changes.closed++;
  }
  if (rows.some((row) => row.encounter_at !== encounter.encounter_at || row.setting !== record.setting)) {
    const moved = { encounter_at: encounter.encounter_at, setting: record.setting };
    await db.updateTable('findings').set(moved).where('encounter', '=', encounter.id).execute();
  }
}

/** An audit that saw only part of the chart keeps the comparisons that it could not make, unless the codes changed. */
async function saveComparisons(db: Db, { record, encounter }: Audit, codesChanged: boolean): Promise<void> {
  const partial = record.codes === undefined || record.undecided === 'all' || record.undecided.length > 0;
  if (codesChanged || !partial) await db.deleteFrom('comparisons').where('encounter', '=', encounter.id).execute();
  for (const { code, name, probability, opinion, coded, facts } of record.comparisons) {
    const row = { name, probability, stratum: stratumOf(opinion, coded), facts: JSON.stringify(facts) };
    await db
      .insertInto('comparisons')
      .values({ encounter: encounter.id, code, ...row })
      .onConflict((conflict) => conflict.columns(['encounter', 'code']).doUpdateSet(row))
      .execute();
  }
}

function storedEncounter(db: Db, id: string): Promise<{ digest: string; codes: string | null } | undefined> {
  return db.selectFrom('encounters').select(['digest', 'codes']).where('id', '=', id).executeTakeFirst();
}

async function apply(db: Db, audit: Audit, changes: Changes): Promise<void> {
  const { id, encounter_at, digest } = audit.encounter;
  const stored = await storedEncounter(db, id);
  if (stored?.digest === digest) return;
  const codes = audit.encounter.codes ?? stored?.codes ?? null;
  if (stored) await db.updateTable('encounters').set({ encounter_at, digest, codes }).where('id', '=', id).execute();
  else await db.insertInto('encounters').values(audit.encounter).execute();
  await saveFindings(db, audit, changes);
  await saveComparisons(db, audit, codes !== stored?.codes);
}

/** Stores audits, in order. Each is kept whole or not at all. A repeat costs one read, and takes no lock. */
export async function recordAudits(
  database: Database,
  client: string,
  records: readonly AuditRecord[],
  now: number,
): Promise<Changes> {
  const changes = { added: 0, updated: 0, closed: 0 };
  for (const some of slices(records, AUDITS_PER_TRANSACTION)) {
    const audits = some.map((record) => auditOf(client, record, now));
    let repeats = 0;
    for (const { encounter } of audits) {
      if ((await storedEncounter(database.db, encounter.id))?.digest !== encounter.digest) break;
      repeats++;
    }
    const news = audits.slice(repeats);
    if (news.length === 0) continue;
    await database.write({ locks: news.map(({ encounter }) => encounter.id) }, async (db) => {
      for (const audit of news) await apply(db, audit, changes);
    });
    if (some.length === AUDITS_PER_TRANSACTION) await sleep(GAP_MS);
  }
  return changes;
}
