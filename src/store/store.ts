import { randomUUID } from 'node:crypto';
import { ForechartError } from '../platform/errors.js';
import { AccessLog } from './access-log.js';
import { countingFeedback, fillCounts } from './card-counts.js';
import { type Tally, tallyRules, type Usage, usageFor } from './card-usage.js';
import type { Database, Db } from './database.js';
import { DriftCounts } from './drift-counts.js';
import { callRecorder, type CardRecord, type HookCall } from './hook-calls.js';
import type { Period } from './period.js';
import { prepared } from './prepared.js';
import { expire, type Retention } from './retention.js';
import { ReviewCases } from './review-cases.js';
import { Reviews } from './reviews.js';
import { Sessions } from './sessions.js';
import { openSqlite } from './sqlite.js';
import type { Tables } from './tables.js';
import type { User } from './user.js';
import { Worklist } from './worklist.js';

const PRUNE_EVERY_MS = 60_000;

export interface FeedbackRecord {
  readonly row: Tables['feedback'];
  /** For whom the card now stays away. */
  readonly silences?: 'everyone' | 'its user';
}

export interface StoreLocation {
  /** The folder of the SQLite database. */
  readonly dataDir?: string;
  /** A PostgreSQL database to use instead. */
  readonly databaseUrl?: string;
}

async function openDatabase({ dataDir, databaseUrl }: StoreLocation): Promise<Database> {
  if (databaseUrl !== undefined) return (await import('./postgres.js')).openPostgres(databaseUrl);
  if (dataDir !== undefined) return openSqlite(dataDir);
  throw new ForechartError('invalid-config', 'Give --data-dir, or a databaseUrl in the config.');
}

const spendToken = prepared((db, tokens: readonly Tables['used_tokens'][]) =>
  db
    .insertInto('used_tokens')
    .values(tokens)
    .onConflict((conflict) => conflict.doNothing())
    .returning('expires_at'),
);

async function addFeedback(db: Db, { row, silences }: FeedbackRecord): Promise<void> {
  await db
    .insertInto('feedback')
    .values(row)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  if (!silences) return;
  const card = await db
    .selectFrom('cards')
    .select(['fingerprint', 'user_id'])
    .where((where) => where.and({ uuid: row.card, client: row.client, service: row.service }))
    .executeTakeFirst();
  if (!card) return;
  await db
    .insertInto('overrides')
    .values({ fingerprint: card.fingerprint, user_id: silences === 'everyone' ? '' : card.user_id })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** What the server keeps. Any number of processes may have the same store open. */
export class Store {
  readonly worklist: Worklist;
  readonly reviews: Reviews;
  readonly reviewCases: ReviewCases;
  readonly accessLog: AccessLog;
  readonly sessions: Sessions;
  readonly drift: DriftCounts;
  readonly recordCall: (call: HookCall) => Promise<CardRecord[]>;
  private readonly db: Db;
  #prunedAt = 0;

  private constructor(private readonly database: Database) {
    this.db = database.db;
    this.worklist = new Worklist(database);
    this.reviews = new Reviews(database);
    this.reviewCases = new ReviewCases(database);
    this.accessLog = new AccessLog(database);
    this.sessions = new Sessions(database);
    this.drift = new DriftCounts(database);
    this.recordCall = callRecorder(database);
  }

  /** Opens or creates the database, and brings it to the current format. */
  static async open(location: StoreLocation): Promise<Store> {
    const database = await openDatabase(location);
    try {
      await fillCounts(database);
    } catch (error) {
      await database.close();
      throw error;
    }
    return new Store(database);
  }

  findCard(uuid: string): Promise<CardRecord | undefined> {
    return this.db.selectFrom('cards').selectAll().where('uuid', '=', uuid).executeTakeFirst();
  }

  /** Keeps a batch whole or not at all. A client's override holds back only a card that it was sent. */
  async recordFeedback(batch: readonly FeedbackRecord[]): Promise<void> {
    const locks = [...new Set(batch.map(({ row }) => `feedback ${row.client}`))];
    const cards = [...new Set(batch.map(({ row }) => row.card))];
    await this.database.write({ locks }, (db) =>
      countingFeedback(db, cards, async () => {
        for (const record of batch) await addFeedback(db, record);
      }),
    );
  }

  /** By the id of a rule, how the early warnings that showed it were received. */
  tallyRules(task: string): Promise<Map<string, Tally>> {
    return tallyRules(this.db, task);
  }

  cardUsage(user: User, period: Period): Promise<Usage[]> {
    return usageFor(this.database.scans, user, period);
  }

  /** Marks a JWT as used until it expires. False if it already was. */
  async useToken(issuer: string, jti: string, expiresAt: number, now: number): Promise<boolean> {
    if (now - this.#prunedAt > PRUNE_EVERY_MS) {
      this.#prunedAt = now;
      await this.db.deleteFrom('used_tokens').where('expires_at', '<', new Date(now).toISOString()).execute();
    }
    const token = { issuer, jti, expires_at: new Date(expiresAt).toISOString() };
    return (await spendToken(this.db, [token])).length === 1;
  }

  /** Deletes what is past its retention, and gives how many of each kind went. */
  expire(retention: Retention, now: number, signal?: AbortSignal): Promise<Record<string, number>> {
    return expire(this.database, retention, now, signal);
  }

  /** Throws unless the database takes a write. A full disk or a standby would still answer a read. */
  async probe(): Promise<void> {
    const value = randomUUID();
    await this.database.write({}, (db) =>
      db
        .insertInto('server_keys')
        .values({ name: 'probe', value })
        .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
        .execute(),
    );
  }

  close(): Promise<void> {
    return this.database.close();
  }
}
