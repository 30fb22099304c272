// Stored findings in the shapes that leave the store.

import { ForechartError } from '../platform/errors.js';
import type { FindingKind } from './audit-record.js';
import type { Db } from './database.js';
import type { Decision, FindingState, HistoryAction } from './finding-states.js';
import type { FindingDetails } from './record-audit.js';
import type { Tables } from './tables.js';
import { type Signer, signerOf, type User, visibleTo } from './user.js';

/** A finding with its encounter and its details. */
export type FindingRow = Tables['findings'] &
  Pick<Tables['encounters'], 'patient_id' | 'encounter_id' | 'codes'> & { details: string };

export interface StoredFinding extends FindingDetails {
  readonly id: string;
  readonly version: number;
  readonly state: FindingState;
  /** It outlasts the closure. */
  readonly decision?: Decision;
  readonly client: string;
  readonly patientId: string;
  readonly encounterId: string;
  readonly encounterAt: string;
  readonly setting: 'inpatient' | 'outpatient';
  /** The encounter's assigned codes, once they are final. */
  readonly codes?: readonly string[];
  readonly createdAt: string;
  readonly updatedAt: string;
}

export interface HistoryEntry {
  readonly version: number;
  readonly at: string;
  readonly action: HistoryAction;
  readonly kind: FindingKind;
  readonly rule: string;
  /** Missing when an audit did it. */
  readonly user?: Signer;
  readonly reason?: string;
  readonly comment?: string;
  /** The finding as that user saw it. */
  readonly seen?: FindingDetails;
}

export interface FindingWithHistory extends StoredFinding {
  readonly history: readonly HistoryEntry[];
}

/** Those of the findings that the user may see, in the order of `ids`. */
export async function findingRows(db: Db, user: User, ids: readonly string[]): Promise<FindingRow[]> {
  if (ids.length === 0) return [];
  const rows = await db
    .selectFrom('findings')
    .innerJoin('encounters', 'encounters.id', 'findings.encounter')
    .innerJoin('finding_details', 'finding_details.id', 'findings.id')
    .selectAll('findings')
    .select(['patient_id', 'encounter_id', 'codes', 'details'])
    .where('findings.id', 'in', ids)
    .where(visibleTo(user, 'findings.client'))
    .execute();
  const byId = new Map(rows.map((row) => [row.id, row]));
  return ids.flatMap((id) => byId.get(id) ?? []);
}

/** Another client's finding gets the same answer as one that does not exist. */
export async function findingRow(db: Db, user: User, id: string): Promise<FindingRow> {
  const [row] = await findingRows(db, user, [id]);
  if (!row) throw new ForechartError('not-found', 'No such finding.');
  return row;
}

export function findingOf(row: FindingRow): StoredFinding {
  return {
    id: row.id,
    version: row.version,
    state: row.state,
    decision: row.decision ?? undefined,
    client: row.client,
    patientId: row.patient_id,
    encounterId: row.encounter_id,
    encounterAt: row.encounter_at,
    setting: row.setting,
    codes: row.codes === null ? undefined : (JSON.parse(row.codes) as string[]),
    createdAt: row.created_at,
    updatedAt: row.updated_at,
    ...(JSON.parse(row.details) as FindingDetails),
  };
}

export async function withHistory(db: Db, row: FindingRow): Promise<FindingWithHistory> {
  const entries = await db
    .selectFrom('finding_history')
    .selectAll()
    .where('finding', '=', row.id)
    .where('version', '<=', row.version)
    .orderBy('version')
    .execute();
  const history = entries.map(({ version, at, action, kind, rule, user_issuer, user_subject, user_name, ...more }) => ({
    ...{ version, at, action, kind, rule },
    user:
      user_issuer !== null && user_subject !== null ? signerOf({ user_issuer, user_subject, user_name }) : undefined,
    reason: more.reason ?? undefined,
    comment: more.comment ?? undefined,
    seen: more.details === null ? undefined : (JSON.parse(more.details) as FindingDetails),
  }));
  return { ...findingOf(row), history };
}

/** The reason of each of these findings whose decision is a rejection, by id. */
export async function rejectionReasons(db: Db, rows: readonly FindingRow[]): Promise<Map<string, string | null>> {
  const ids = rows.filter(({ decision }) => decision === 'rejected').map(({ id }) => id);
  if (ids.length === 0) return new Map();
  const rejections = await db
    .selectFrom('finding_history')
    .select(['finding', 'reason'])
    .where('finding', 'in', ids)
    .where('action', '=', 'rejected')
    .orderBy('version')
    .execute();
  return new Map(rejections.map(({ finding, reason }) => [finding, reason]));
}
