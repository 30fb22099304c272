import { type RawBuilder, sql } from 'kysely';
import type { Db } from './database.js';
import { type FindingFilter, matching } from './finding-filter.js';
import type { Decision } from './finding-states.js';
import type { User } from './user.js';

export interface Acceptance extends Readonly<Record<Decision, number>> {
  /** The code or the rule. */
  readonly key: string;
  readonly findings: number;
  /** Those that are now closed as coded or corrected, with a decision or without. */
  readonly fixed: number;
  /** The share of decisions that acted on the finding: accepted or queried. Null with none. */
  readonly rate: number | null;
}

/** Counts from the history, so that a rule keeps the credit for a query that turned its finding into another kind. */
export async function acceptanceBy(
  db: Db,
  by: 'code' | 'rule',
  user: User,
  filter: FindingFilter,
): Promise<Acceptance[]> {
  const column = by === 'code' ? 'findings.code' : 'finding_history.rule';
  const standing = (decision: Decision): RawBuilder<number> =>
    sql`count(*) filter (where stands = 1 and action = ${decision})`;
  const rows = await db
    .selectFrom('findings')
    .innerJoin('finding_history', 'finding_history.finding', 'findings.id')
    .select([
      sql<string>`${sql.ref(column)}`.as('key'),
      sql<number>`count(distinct finding)`.as('findings'),
      sql<number>`count(distinct finding) filter (where state in ('coded', 'corrected'))`.as('fixed'),
      standing('accepted').as('accepted'),
      standing('rejected').as('rejected'),
      standing('queried').as('queried'),
    ])
    .where(matching(user, filter))
    .groupBy(column)
    .orderBy(column)
    .execute();
  return rows.map((row) => {
    const [accepted, rejected, queried] = [Number(row.accepted), Number(row.rejected), Number(row.queried)];
    const decided = accepted + rejected + queried;
    const rate = decided === 0 ? null : (accepted + queried) / decided;
    return {
      key: row.key,
      findings: Number(row.findings),
      accepted,
      rejected,
      queried,
      fixed: Number(row.fixed),
      rate,
    };
  });
}
