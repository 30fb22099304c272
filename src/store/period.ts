import { type Expression, sql, type SqlBool } from 'kysely';

/** Both ends are inclusive ISO 8601 instants in UTC, and either may be open. */
export interface Period {
  readonly from?: string;
  readonly to?: string;
}

export function within({ from, to }: Period, column: string): Expression<SqlBool> {
  const time = sql.ref(column);
  return sql<SqlBool>`${from ? sql`${time} >= ${from}` : sql`1 = 1`} and ${to ? sql`${time} <= ${to}` : sql`1 = 1`}`;
}
