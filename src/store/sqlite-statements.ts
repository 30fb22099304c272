import type { SqliteDatabase, SqliteStatement } from 'kysely';
import type Libsql from 'libsql';

const MAX_PREPARED = 500;

/** libsql as Kysely's SQLite driver, with each statement prepared once. */
export function reusingStatements(file: Libsql.Database): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    close: () => void file.close(),
    prepare(sql) {
      if (statements.size > MAX_PREPARED) statements.clear();
      if (!statements.has(sql)) statements.set(sql, file.prepare(sql));
      return statements.get(sql)!;
    },
  };
}
