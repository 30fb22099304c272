// Lays an audit over what the store has of its encounter.

import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { InsertObject } from 'kysely';
import { stratumOf } from '../evaluation/review-design.js';
import type { AuditRecord, WorklistFinding } from './audit-record.js';
import { type Database, type Db, slices } from './database.js';
import { closureAfter, decisionAfterRepeat, type HistoryAction } from './finding-states.js';
import { prepared } from './prepared.js';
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

export interface Audit {
  readonly record: AuditRecord;
  readonly encounter: Tables['encounters'];
  readonly at: string;
}

const digestOfJson = (json: string): string => hash('sha256', json).slice(0, 32);
const digestOf = (value: unknown): string => digestOfJson(JSON.stringify(value));

export function auditOf(client: string, record: AuditRecord, now: number): Audit {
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

const encountersOf = prepared((db, [encounter]: readonly Tables['encounters'][]) =>
  db.selectFrom('encounters').select(['digest', 'codes']).where('id', '=', encounter!.id),
);
const insertEncounters = prepared<Tables['encounters']>((db, rows) => db.insertInto('encounters').values(rows));
const insertFindings = prepared<FindingRow>((db, rows) => db.insertInto('findings').values(rows));
const insertHistory = prepared<InsertObject<Tables, 'finding_history'>>((db, rows) =>
  db.insertInto('finding_history').values(rows),
);
const putDetails = prepared<Tables['finding_details']>((db, rows) =>
  db
    .insertInto('finding_details')
    .values(rows)
    .onConflict((conflict) => conflict.column('id').doUpdateSet((eb) => ({ details: eb.ref('excluded.details') }))),
);
const putComparisons = prepared<Tables['comparisons']>((db, rows) =>
  db
    .insertInto('comparisons')
    .values(rows)
    .onConflict((conflict) =>
      conflict.columns(['encounter', 'code']).doUpdateSet((eb) => ({
        name: eb.ref('excluded.name'),
        probability: eb.ref('excluded.probability'),
        stratum: eb.ref('excluded.stratum'),
        facts: eb.ref('excluded.facts'),
      })),
    ),
);

/** A finding's next version. */
interface Revision {
  readonly row: FindingRow;
  readonly action: HistoryAction;
  /** Missing for a closure, which leaves them as they are. */
  readonly details?: string;
}

/** Undefined if the finding is stored just as it is. */
function raise({ record, encounter, at }: Audit, finding: WorklistFinding, stored?: FindingRow): Revision | undefined {
  const details = JSON.stringify(
    Object.assign({}, finding, { modelVersion: record.modelVersion }) satisfies FindingDetails,
  );
  const digest = digestOfJson(details);
  if (stored?.digest === digest && stored.closure === null) return undefined;

  const { key, kind, rule, code, priority } = finding;
  const decision = stored ? decisionAfterRepeat(stored, kind) : null;
  const row: FindingRow = {
    id: digestOf([encounter.id, key]),
    encounter: encounter.id,
    client: encounter.client,
    encounter_at: encounter.encounter_at,
    setting: record.setting,
    key,
    kind,
    rule,
    code,
    priority,
    digest,
    state: decision ?? 'open',
    closure: null,
    decision,
    version: (stored?.version ?? 0) + 1,
    created_at: stored?.created_at ?? at,
    updated_at: at,
  };
  return { row, action: !stored ? 'raised' : stored.state === row.state ? 'updated' : 'reopened', details };
}

async function save(db: Db, revisions: readonly Revision[]): Promise<void> {
  await insertFindings(
    db,
    revisions.filter(({ action }) => action === 'raised').map(({ row }) => row),
  );
  for (const { row, action } of revisions)
    if (action !== 'raised') await db.updateTable('findings').set(row).where('id', '=', row.id).execute();
  const history = revisions.map(({ row: { id, version, updated_at, kind, rule }, action }) => ({
    finding: id,
    version,
    at: updated_at,
    action,
    kind,
    rule,
    stands: 0,
  }));
  await insertHistory(db, history);
  await putDetails(
    db,
    revisions.flatMap(({ row, details }) => (details ? { id: row.id, details } : [])),
  );
}

async function saveFindings(db: Db, audit: Audit, rows: readonly FindingRow[], changes: Changes): Promise<void> {
  const { record, encounter, at } = audit;
  const stored = new Map(rows.map((row) => [row.key, row]));
  const raised = new Map(record.findings.map((finding) => [finding.key, finding]));
  for (const key of record.settled) raised.delete(key);

  const revisions = [...raised].flatMap(([key, finding]) => raise(audit, finding, stored.get(key)) ?? []);
  for (const { action } of revisions) changes[action === 'raised' ? 'added' : 'updated']++;
  for (const row of rows.filter(({ key }) => !raised.has(key))) {
    const closure = closureAfter(row, record);
    if (closure === null || closure === row.closure) continue;
    revisions.push({
      row: { ...row, state: closure, closure, version: row.version + 1, updated_at: at },
      action: closure,
    });
    if (row.closure === null) changes.closed++;
  }
  await save(db, revisions);
  if (rows.some((row) => row.encounter_at !== encounter.encounter_at || row.setting !== record.setting)) {
    const moved = { encounter_at: encounter.encounter_at, setting: record.setting };
    await db.updateTable('findings').set(moved).where('encounter', '=', encounter.id).execute();
  }
}

/** Replaces an earlier audit's encounter, and gives its findings. */
async function revise(db: Db, { record, encounter }: Audit, storedCodes: string | null): Promise<FindingRow[]> {
  const { id, encounter_at, digest } = encounter;
  const codes = encounter.codes ?? storedCodes;
  await db.updateTable('encounters').set({ encounter_at, digest, codes }).where('id', '=', id).execute();
  // An audit that saw only part of the chart keeps the comparisons that it could not make, unless the codes changed.
  const partial = record.codes === undefined || record.undecided === 'all' || record.undecided.length > 0;
  if (codes !== storedCodes || !partial) await db.deleteFrom('comparisons').where('encounter', '=', id).execute();
  return db.selectFrom('findings').selectAll().where('encounter', '=', id).execute();
}

const noChanges = (): Changes => ({ added: 0, updated: 0, closed: 0 });

/** As part of a transaction that holds the lock named by the encounter's id. */
export async function applyAudit(db: Db, audit: Audit, changes = noChanges()): Promise<void> {
  const { record, encounter } = audit;
  const [stored] = await encountersOf(db, [encounter]);
  if (stored?.digest === encounter.digest) return;
  if (!stored) await insertEncounters(db, [encounter]);
  await saveFindings(db, audit, stored ? await revise(db, audit, stored.codes) : [], changes);
  const comparisons = record.comparisons.map(({ code, name, probability, opinion, coded, facts }) => ({
    encounter: encounter.id,
    code,
    name,
    probability,
    stratum: stratumOf(opinion, coded),
    facts: JSON.stringify(facts),
  }));
  await putComparisons(db, comparisons);
}

/** Stores audits, in order. Each is kept whole or not at all. A repeat costs one read, and takes no lock. */
export async function recordAudits(
  database: Database,
  client: string,
  records: readonly AuditRecord[],
  now: number,
): Promise<Changes> {
  const changes = noChanges();
  for (const some of slices(records, AUDITS_PER_TRANSACTION)) {
    const audits = some.map((record) => auditOf(client, record, now));
    let repeats = 0;
    for (const { encounter } of audits) {
      if ((await encountersOf(database.db, [encounter]))[0]?.digest !== encounter.digest) break;
      repeats++;
    }
    const news = audits.slice(repeats);
    if (news.length === 0) continue;
    await database.write({ locks: news.map(({ encounter }) => encounter.id) }, async (db) => {
      for (const audit of news) await applyAudit(db, audit, changes);
    });
    if (some.length === AUDITS_PER_TRANSACTION) await sleep(GAP_MS);
  }
  return changes;
}
