import { Socket } from 'node:net';
import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { ForechartError } from '../platform/errors.js';
import { type Database, type Db, migrate, replaceNul, type WriteOptions } from './database.js';

const CONNECT_TIMEOUT_MS = 5000;
/** Frees the locks of a replica that vanished in mid-transaction. */
const IDLE_TRANSACTION_TIMEOUT_MS = 60_000;

/** A server that vanishes sends no reset, and its connections would fill the pool for as long as TCP keeps trying. */
const SILENCE_TIMEOUT_MS = 30_000;

/** With `silenceMs` 0, a statement may take any time. */
function connect(url: string, silenceMs: number): Db {
  const pool = new pg.Pool({
    connectionString: url,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idle_in_transaction_session_timeout: IDLE_TRANSACTION_TIMEOUT_MS,
    fallback_application_name: 'forechart',
    // `query_timeout` would hand the connection to the next caller, perhaps in mid-transaction.
    stream: () => {
      const socket: Socket = new Socket().setTimeout(silenceMs, () => socket.destroy());
      return socket;
    },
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

/** A migration of a large database is silent for long, so it has connections of its own. */
async function upgrade(url: string): Promise<void> {
  const db = connect(url, 0);
  try {
    const { rows } = await sql<{ name: string | null }>`select current_schema() as name`.execute(db);
    // The migrator holds an advisory lock, so replicas may start together.
    await migrate('postgres', { db, migrationTableSchema: rows[0]?.name ?? undefined });
  } catch (error) {
    // The error is not kept as the cause: its other fields can hold the URL.
    const { message, code } = error as NodeJS.ErrnoException;
    throw new ForechartError('unavailable', `Cannot open the PostgreSQL database: ${message || code}.`);
  } finally {
    await db.destroy();
  }
}

/** Opens the database at a `postgres://` URL. */
export async function openPostgres(url: string): Promise<Database> {
  await upgrade(url);
  const db = connect(url, SILENCE_TIMEOUT_MS);
  return {
    db,
    scans: db,
    close: () => db.destroy(),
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
