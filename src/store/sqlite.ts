import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement } from 'kysely';
import Libsql from 'libsql';
import pLimit from 'p-limit';
import { ForechartError } from '../platform/errors.js';
import { type Database, type Db, migrate, replaceNul } from './database.js';

export const DATABASE_FILE = 'forechart.db';
const MAX_PREPARED = 500;

/** Waiting for SQLite's lock blocks the thread, so another connection on this thread could never give the lock up. */
const inTurn = pLimit(1);

/** libsql as Kysely's SQLite driver, with each statement prepared once. */
function reusingStatements(file: Libsql.Database): SqliteDatabase {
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

/** SQLite goes on writing to a file that was deleted or replaced, and all of that is lost when it closes. */
function guardInPlace(path: string): () => void {
  const identity = (): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;
  const opened = identity();
  return () => {
    if (identity() === opened) return;
    throw new ForechartError('unavailable', "The database's file was deleted or replaced. Restart Forechart.");
  };
}

function databaseOn(file: Libsql.Database, assertInPlace: () => void): Database {
  const db: Db = new Kysely({
    dialect: new SqliteDialect({ database: reusingStatements(file) }),
    plugins: [replaceNul],
  });
  const write: Database['write'] = ({ durable }, work) =>
    db.connection().execute(async (connection) => {
      assertInPlace();
      try {
        if (durable) file.exec('PRAGMA synchronous = FULL');
        // This stands in for every named lock. A plain BEGIN would fail, not wait, if another process wrote meanwhile.
        file.exec('BEGIN IMMEDIATE');
        const result = await work(connection);
        file.exec('COMMIT');
        return result;
      } finally {
        if (file.inTransaction) file.exec('ROLLBACK');
        if (durable) file.exec('PRAGMA synchronous = NORMAL');
      }
    });
  return { db, write: (options, work) => inTurn(() => write(options, work)) };
}

/** Opens or creates the database in `dataDir`, for its owner's eyes only. */
export async function openSqlite(dataDir: string): Promise<Database> {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const path = join(dataDir, DATABASE_FILE);
  try {
    // Closing any descriptor of a file drops this process's locks on it, so one that exists is left alone.
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  let file: Libsql.Database | undefined;
  try {
    file = new Libsql(path);
    file.exec('PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL');
    // On macOS, a plain fsync stops at the drive's cache.
    file.exec('PRAGMA fullfsync = ON');
    // What retention deletes must not stay readable in the file's free pages.
    file.exec('PRAGMA secure_delete = ON');
    const database = databaseOn(file, guardInPlace(path));
    await database.write({ durable: true }, (db) => migrate('sqlite', { db }));
    return database;
  } catch (cause) {
    file?.close();
    throw new ForechartError('unavailable', `Cannot open ${path}: ${(cause as Error).message}.`, { cause });
  }
}
