import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { ForechartError } from '../platform/errors.js';
import { type Database, type Db, migrate, replaceNul, type WriteOptions } from './database.js';

const CONNECT_TIMEOUT_MS = 5000;
/** Frees the locks of a replica that vanished in mid-transaction. */
const IDLE_TRANSACTION_TIMEOUT_MS = 60_000;

function connect(url: string): Db {
  const pool = new pg.Pool({
    connectionString: url,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idle_in_transaction_session_timeout: IDLE_TRANSACTION_TIMEOUT_MS,
    fallback_application_name: 'forechart',
  });
  // A lost connection fails its query and is replaced. The event that comes with that would end the process, unheard.
  const ignore = (): void => undefined;
  pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  return new Kysely({ dialect: new PostgresDialect({ pool }), plugins: [replaceNul] });
}

async function prepare(db: Db, { locks = [], durable }: WriteOptions): Promise<void> {
  if (durable) {
    await sql`select set_config('synchronous_commit', 'on', true)
      where current_setting('synchronous_commit') = 'off'`.execute(db);
  }
  if (locks.length === 0) return;
  // Always in the same order, so that two batches cannot deadlock.
  await sql`select pg_advisory_xact_lock(hashtextextended(name, 0))
    from unnest(${locks.toSorted()}::text[]) as name`.execute(db);
}

/** Opens the database at a `postgres://` URL. */
export async function openPostgres(url: string): Promise<Database> {
  const db = connect(url);
  try {
    const { rows } = await sql<{ name: string | null }>`select current_schema() as name`.execute(db);
    // The migrator holds an advisory lock, so replicas may start together.
    await migrate('postgres', { db, migrationTableSchema: rows[0]?.name ?? undefined });
  } catch (error) {
    await db.destroy();
    // The error is not kept as the cause: its other fields can hold the URL.
    const { message, code } = error as NodeJS.ErrnoException;
    throw new ForechartError('unavailable', `Cannot open the PostgreSQL database: ${message || code}.`);
  }
  return {
    db,
    write: (options, work) =>
      db
        .transaction()
        .setIsolationLevel('read committed')
        .execute(async (transaction) => {
          await prepare(transaction, options);
          return work(transaction);
        }),
  };
}
