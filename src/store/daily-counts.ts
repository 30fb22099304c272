import { hash } from 'node:crypto';
import { sql } from 'kysely';
import type { Db } from './database.js';
import { prepared } from './prepared.js';
import type { Tables } from './tables.js';

type Counted = 'card_counts' | 'drift_counts';

/** What adds to the rows with these keys. Always in the same order, so that two transactions cannot deadlock. */
export function counterOf<Table extends Counted>(
  table: Table,
): (db: Db, counts: ReadonlyMap<string, Omit<Tables[Table], 'id'> & { count: number }>) => Promise<unknown> {
  const add = prepared<{ id: string }>((db, rows) =>
    db
      .insertInto<Counted>(table)
      .values(rows as readonly Tables[Counted][])
      .onConflict((conflict) =>
        conflict.column('id').doUpdateSet({ count: sql<number>`${sql.ref(`${table}.count`)} + excluded.count` }),
      ),
  );
  return (db, counts) => {
    const rows = [...counts]
      .filter(([, { count }]) => count !== 0)
      .map(([key, count]) => ({ id: hash('sha256', key, 'base64url'), ...count }));
    return add(
      db,
      rows.sort((a, b) => (a.id < b.id ? -1 : 1)),
    );
  };
}
