import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely, Migrator, SqliteDialect } from 'kysely';
import Database from 'libsql';
import { ForechartError } from '../platform/errors.js';
import { MIGRATIONS, type Tables } from './schema.js';
import { reusingStatements } from './sqlite.js';

const PRUNE_EVERY_MS = 60_000;

export type CardRecord = Tables['cards'];

export interface FeedbackRecord {
  readonly row: Tables['feedback'];
  /** For whom the card now stays away. */
  readonly silences?: 'everyone' | 'its user';
}

/** What the server keeps: the cards that it made, the feedback on them, and the JWTs that were used. */
export class Store {
  #prunedAt = 0;

  private constructor(private readonly db: Kysely<Tables>) {}

  /** Opens or creates the database in `dataDir`, for its owner's eyes only, and brings it to the current format. */
  static async open(dataDir: string): Promise<Store> {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    const path = join(dataDir, 'forechart.db');
    closeSync(openSync(path, 'a', 0o600));
    try {
      const database = new Database(path);
      database.exec('PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL');
      const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database: reusingStatements(database) }) });
      const provider = { getMigrations: () => Promise.resolve(MIGRATIONS) };
      const { error } = await new Migrator({ db, provider }).migrateToLatest();
      if (error) throw error as Error;
      return new Store(db);
    } catch (cause) {
      const { message } = cause as Error;
      const reason = message.includes('is missing') ? 'a newer Forechart wrote it' : message;
      throw new ForechartError('unavailable', `Cannot open ${path}: ${reason}.`, { cause });
    }
  }

  async isOverridden(fingerprint: string, userId: string): Promise<boolean> {
    const row = await this.db
      .selectFrom('overrides')
      .select('user_id')
      .where('fingerprint', '=', fingerprint)
      .where('user_id', 'in', ['', userId])
      .executeTakeFirst();
    return row !== undefined;
  }

  async recordCards(cards: readonly CardRecord[]): Promise<void> {
    if (cards.length > 0) await this.db.insertInto('cards').values(cards).execute();
  }

  /** Keeps a batch whole or not at all. A client's override holds back only a card that it was sent. */
  async recordFeedback(batch: readonly FeedbackRecord[]): Promise<void> {
    await this.db.transaction().execute(async (db) => {
      for (const { row, silences } of batch) {
        await db
          .insertInto('feedback')
          .values(row)
          .onConflict((conflict) => conflict.doNothing())
          .execute();
        if (!silences) continue;
        const card = await db
          .selectFrom('cards')
          .select(['fingerprint', 'user_id'])
          .where((where) => where.and({ uuid: row.card, client: row.client, service: row.service }))
          .executeTakeFirst();
        if (!card) continue;
        await db
          .insertInto('overrides')
          .values({ fingerprint: card.fingerprint, user_id: silences === 'everyone' ? '' : card.user_id })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      }
    });
  }

  /** Marks a JWT as used until it expires. False if it already was. */
  async useToken(issuer: string, jti: string, expiresAt: number, now: number): Promise<boolean> {
    if (now - this.#prunedAt > PRUNE_EVERY_MS) {
      this.#prunedAt = now;
      await this.db.deleteFrom('used_tokens').where('expires_at', '<', new Date(now).toISOString()).execute();
    }
    const { numInsertedOrUpdatedRows } = await this.db
      .insertInto('used_tokens')
      .values({ issuer, jti, expires_at: new Date(expiresAt).toISOString() })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirstOrThrow();
    return numInsertedOrUpdatedRows === 1n;
  }

  close(): Promise<void> {
    return this.db.destroy();
  }
}
