import { type Expression, expressionBuilder, type SelectQueryBuilder, sql, type SqlBool } from 'kysely';
import type { FindingKind } from './audit-record.js';
import type { Db } from './database.js';
import type { FindingState } from './finding-states.js';
import { type Period, within } from './period.js';
import type { Tables } from './tables.js';
import { type User, visibleTo } from './user.js';

/** A finding passes if it has one of the values of every list. The period is that of its encounter. */
export interface FindingFilter extends Period {
  readonly state?: readonly FindingState[];
  readonly kind?: readonly FindingKind[];
  readonly rule?: readonly string[];
  readonly setting?: readonly ('inpatient' | 'outpatient')[];
  /** The start of a code. */
  readonly code?: string;
  readonly patient?: string;
  readonly encounter?: string;
  /** Leaves out what was raised after this instant, and lets what has changed since pass in any state. */
  readonly asOf?: string;
}

export const SORT_COLUMNS = {
  priority: 'priority',
  encounterAt: 'encounter_at',
  createdAt: 'created_at',
  updatedAt: 'updated_at',
  code: 'code',
} as const;

export interface FindingQuery extends FindingFilter {
  readonly sort: keyof typeof SORT_COLUMNS;
  readonly order: 'asc' | 'desc';
}

/** The condition on `findings` that a filter stands for, within what the user may see. */
export function matching(user: User, filter: FindingFilter): Expression<SqlBool> {
  const eb = expressionBuilder<Tables, 'findings'>();
  const { state, code, patient, encounter, asOf } = filter;
  const tests = [visibleTo(user, 'findings.client'), within(filter, 'findings.encounter_at')];
  const changed = asOf === undefined ? [] : [eb('findings.updated_at', '>=', asOf)];
  if (asOf !== undefined) tests.push(eb('findings.created_at', '<=', asOf));
  if (state) tests.push(eb.or([eb('findings.state', 'in', state), ...changed]));
  for (const column of ['kind', 'rule', 'setting'] as const) {
    const values = filter[column];
    if (values) tests.push(eb(`findings.${column}`, 'in', values));
  }
  if (code !== undefined) tests.push(sql`substr(findings.code, 1, ${sql.lit(code.length)}) = ${code}`);
  if (patient !== undefined || encounter !== undefined) {
    const encounters = eb.selectFrom('encounters').select('encounters.id');
    const chosen = encounters.where((inner) => inner.and({ patient_id: patient, encounter_id: encounter }));
    tests.push(eb('findings.encounter', 'in', chosen));
  }
  return eb.and(tests);
}

/** The ids of the findings that pass, in an order with no ties. */
export function sortedIds(
  db: Db,
  user: User,
  query: FindingQuery,
): SelectQueryBuilder<Tables, 'findings', { id: string }> {
  const { sort, order, asOf } = query;
  const passing = db.selectFrom('findings').select('id').where(matching(user, query));
  // A change must not move a finding past the pages that are still to come.
  const movesOn = sort === 'updatedAt' && order === 'asc' && asOf !== undefined;
  return (movesOn ? passing.orderBy((eb) => eb('updated_at', '<', asOf)) : passing)
    .orderBy(SORT_COLUMNS[sort], order)
    .orderBy('id', order);
}
