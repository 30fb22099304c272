import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely, sql, SqliteDialect } from 'kysely';
import Libsql from 'libsql';
import pLimit from 'p-limit';
import { ForechartError } from '../platform/errors.js';
import { type Database, type Db, migrate, replaceNul } from './database.js';
import { connectAside } from './sqlite-aside.js';
import { reusingStatements } from './sqlite-statements.js';

export const DATABASE_FILE = 'forechart.db';
const WRITES_PER_CHECKPOINT = 100;
const MAX_COPIES = 12;
const FEW_PAGES = 32;
/** 64 MB. A commit that makes the log this long is followed by SQLite's own checkpoint, on the writer's thread. */
const MAX_LOG_PAGES = 16_000;

/** Waiting for SQLite's lock blocks the thread, so another connection on this thread could never give the lock up. */
const inTurn = pLimit(1);

/** SQLite goes on writing to a file that was deleted or replaced, and all of that is lost when it closes. */
function guardInPlace(path: string): () => void {
  const identity = (): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;
  const opened = identity();
  return () => {
    if (identity() === opened) return;
    throw new ForechartError('unavailable', "The database's file was deleted or replaced. Restart Forechart.");
  };
}

/** Copies the write-ahead log into the file, and gives the log's length. What fails is left to the next time. */
async function copyLog(db: Db): Promise<number> {
  const result = await sql<{ log: number }>`PRAGMA wal_checkpoint(PASSIVE)`.execute(db).catch(() => undefined);
  return result?.rows[0]?.log ?? 0;
}

/** The log starts anew only if nothing was added during a copy. So the writer makes the last one, when little is left. */
async function checkpoint({ db, scans }: Pick<Database, 'db' | 'scans'>): Promise<void> {
  let [before, pages] = [0, await copyLog(scans)];
  if (pages < MAX_LOG_PAGES / 2) return;
  for (let copies = 1; copies < MAX_COPIES && pages - before > FEW_PAGES; copies++)
    [before, pages] = [pages, await copyLog(scans)];
  await copyLog(db);
}

function databaseOn(file: Libsql.Database, path: string): Database {
  const assertInPlace = guardInPlace(path);
  const db: Db = new Kysely({
    dialect: new SqliteDialect({ database: reusingStatements(file) }),
    plugins: [replaceNul],
  });
  const scans = connectAside(path, assertInPlace);
  let writes = 0;
  let checkpointing: Promise<void> | undefined;
  const write: Database['write'] = ({ durable }, work) =>
    db.connection().execute(async (connection) => {
      assertInPlace();
      try {
        if (durable) file.exec('PRAGMA synchronous = FULL');
        // This stands in for every named lock. A plain BEGIN would fail, not wait, if another process wrote meanwhile.
        file.exec('BEGIN IMMEDIATE');
        const result = await work(connection);
        file.exec('COMMIT');
        if (++writes % WRITES_PER_CHECKPOINT === 0)
          checkpointing ??= checkpoint({ db, scans }).finally(() => (checkpointing = undefined));
        return result;
      } finally {
        if (file.inTransaction) file.exec('ROLLBACK');
        if (durable) file.exec('PRAGMA synchronous = NORMAL');
      }
    });
  return {
    db,
    scans,
    write: (options, work) => inTurn(() => write(options, work)),
    async close() {
      await checkpointing;
      await scans.destroy();
      await db.destroy();
    },
  };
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
    file.exec(`PRAGMA wal_autocheckpoint = ${MAX_LOG_PAGES}`);
    // On macOS, a plain fsync stops at the drive's cache.
    file.exec('PRAGMA fullfsync = ON');
    // What retention deletes must not stay readable in the file's free pages.
    file.exec('PRAGMA secure_delete = ON');
    const database = databaseOn(file, path);
    await database.write({ durable: true }, (db) => migrate('sqlite', { db }));
    return database;
  } catch (cause) {
    file?.close();
    throw new ForechartError('unavailable', `Cannot open ${path}: ${(cause as Error).message}.`, { cause });
  }
}
