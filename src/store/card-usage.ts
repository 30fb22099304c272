// How cards were received, from their daily counts.

import { type Expression, sql, type SqlBool } from 'kysely';
import { groupBy } from '../platform/groups.js';
import type { Db } from './database.js';
import { type Period, within } from './period.js';
import type { Tables } from './tables.js';
import { type User, visibleTo } from './user.js';

type Count = Tables['card_counts'];

/** Cards, not reports: each is counted once, by the last thing that was said of it. */
export interface Tally extends Record<Count['measure'], number> {
  /** How often each reason for an override was given. */
  readonly reasons: Map<string, number>;
}

/** An empty `task` stands for the whole service. */
export interface Usage extends Pick<Count, 'service' | 'task'> {
  readonly total: Tally;
  /** Oldest first. */
  readonly byDay: ReadonlyMap<string, Tally>;
  readonly byRule: ReadonlyMap<string, Tally>;
}

type Sum = Pick<Count, 'service' | 'task' | 'measure' | 'reason' | 'count'> & { key: string };

export function tallyOf(sums: readonly Sum[]): Tally {
  const tally: Tally = { shown: 0, silent: 0, suppressed: 0, accepted: 0, overridden: 0, reasons: new Map() };
  for (const { measure, reason, count } of sums) {
    tally[measure] += Number(count);
    if (reason) tally.reasons.set(reason, (tally.reasons.get(reason) ?? 0) + Number(count));
  }
  return tally;
}

function talliesByKey(sums: readonly Sum[]): Map<string, Tally> {
  return new Map([...groupBy(sums, ({ key }) => key)].map(([key, own]) => [key, tallyOf(own)]));
}

function sumsBy(db: Db, by: 'day' | 'rule', filter: Expression<SqlBool>): Promise<Sum[]> {
  const columns = ['service', 'task', 'measure', 'reason'] as const;
  return db
    .selectFrom('card_counts')
    .select([...columns, `${by} as key`, sql<number>`sum(count)`.as('count')])
    .where(filter)
    .where('count', '>', 0)
    .where('rule', by === 'rule' ? '<>' : '=', '')
    .groupBy([by, ...columns])
    .orderBy(by)
    .execute();
}

/** By the id of a rule, how the early warnings that showed it were received, over all clients. */
export async function tallyRules(db: Db, task: string): Promise<Map<string, Tally>> {
  return talliesByKey(await sumsBy(db, 'rule', sql`task = ${task}`));
}

/** For the clients that the user may see. The period is that of the cards, in whole days. */
export async function usageFor(db: Db, user: User, { from, to }: Period): Promise<Usage[]> {
  const days = { from: from?.slice(0, 10), to: to?.slice(0, 10) };
  const filter = sql<SqlBool>`${visibleTo(user, 'client')} and ${within(days, 'day')}`;
  const subjectOf = ({ service, task }: Sum): string => `${service} ${task}`;
  const rules = groupBy(await sumsBy(db, 'rule', filter), subjectOf);
  return [...groupBy(await sumsBy(db, 'day', filter), subjectOf)].map(([subject, sums]) => ({
    service: sums[0]!.service,
    task: sums[0]!.task,
    total: tallyOf(sums),
    byDay: talliesByKey(sums),
    byRule: talliesByKey(rules.get(subject) ?? []),
  }));
}
