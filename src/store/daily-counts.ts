import { hash } from 'node:crypto';
import { sql } from 'kysely';
import { type Db, slices } from './database.js';
import type { Tables } from './tables.js';

const ROWS_PER_INSERT = 500;

type Counted = 'card_counts' | 'drift_counts';

/** Adds to the rows with these keys. Always in the same order, so that two transactions cannot deadlock. */
export async function addCounts<Table extends Counted>(
  db: Db,
  table: Table,
  counts: ReadonlyMap<string, Omit<Tables[Table], 'id'> & { count: number }>,
): Promise<void> {
  const rows = [...counts]
    .filter(([, { count }]) => count !== 0)
    .map(([key, count]) => ({ id: hash('sha256', key, 'base64url'), ...count }))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  for (const some of slices(rows, ROWS_PER_INSERT)) {
    await db
      .insertInto<Counted>(table)
      .values(some)
      .onConflict((conflict) =>
        conflict.column('id').doUpdateSet({ count: sql<number>`${sql.ref(`${table}.count`)} + excluded.count` }),
      )
      .execute();
  }
}
