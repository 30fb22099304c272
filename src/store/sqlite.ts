import type { SqliteDatabase, SqliteStatement } from 'kysely';
import type Database from 'libsql';

/** libsql as Kysely's SQLite driver. Our statements are few, so each is prepared once. */
export function reusingStatements(database: Database.Database): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    close: () => void database.close(),
    prepare(sql) {
      if (!statements.has(sql)) statements.set(sql, database.prepare(sql));
      return statements.get(sql)!;
    },
  };
}
