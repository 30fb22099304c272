// Kysely takes longer to build a query than SQLite takes to run it, so the queries of a hook are built once.

import type { Compilable, CompiledQuery } from 'kysely';
import { type Db, slices, withoutNul } from './database.js';

const ROWS_PER_STATEMENT = 32;

/** Stands for a value while a query is built. */
class Slot<Row> {
  constructor(
    readonly row: number,
    readonly key: keyof Row,
  ) {}
}

/**
 * A query over rows that all have the same keys. Many rows take several statements, and none take none. `build` gets
 * stand-ins for the values, so it must only pass them on.
 */
export function prepared<Row extends object, Result = unknown>(
  build: (db: Db, rows: readonly Row[]) => Compilable<Result>,
): (db: Db, rows: readonly Row[]) => Promise<Result[]> {
  const byDatabase = new WeakMap<object, Map<string, CompiledQuery<Result>>>();

  function queryFor(db: Db, rows: readonly Row[]): CompiledQuery<Result> {
    const { adapter } = db.getExecutor();
    const queries = byDatabase.get(adapter) ?? new Map<string, CompiledQuery<Result>>();
    const keys = Object.keys(rows[0]!) as (keyof Row)[];
    const shape = `${rows.length} ${keys.join()}`;
    if (!queries.has(shape)) {
      const slots = rows.map((_, row) => Object.fromEntries(keys.map((key) => [key, new Slot(row, key)])) as Row);
      byDatabase.set(adapter, queries.set(shape, build(db, slots).compile()));
    }
    const query = queries.get(shape)!;
    const fill = ({ row, key }: Slot<Row>): unknown => withoutNul(rows[row]![key] ?? null);
    const parameters = query.parameters.map((value) => (value instanceof Slot ? fill(value as Slot<Row>) : value));
    return { ...query, parameters };
  }

  return async (db, rows) => {
    const results: Result[] = [];
    for (const some of slices(rows, ROWS_PER_STATEMENT))
      results.push(...(await db.executeQuery(queryFor(db, some))).rows);
    return results;
  };
}
