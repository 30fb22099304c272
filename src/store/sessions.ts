import { randomBytes } from 'node:crypto';
import type { Database } from './database.js';
import type { Tables } from './tables.js';

const PRUNE_EVERY_MS = 60_000;
export const MAX_SPENT_STATES = 10_000;

const iso = (instant: number): string => new Date(instant).toISOString();

/** The browser app's sign-ins. A session comes and goes sealed: the store has no key to it. */
export class Sessions {
  #prunedAt = 0;
  #launchKey?: string;

  constructor(private readonly database: Database) {}

  /** The key with which every replica seals a launch under way. It opens no session. */
  async launchKey(): Promise<string> {
    if (this.#launchKey !== undefined) return this.#launchKey;
    const { db } = this.database;
    await db
      .insertInto('server_keys')
      .values({ name: 'launch', value: randomBytes(32).toString('base64url') })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const row = await db
      .selectFrom('server_keys')
      .select('value')
      .where('name', '=', 'launch')
      .executeTakeFirstOrThrow();
    return (this.#launchKey = row.value);
  }

  /** Marks a launch's `state` as used until it expires. False if it already was. */
  async spendState(state: string, expiresAt: number, now: number): Promise<boolean> {
    await this.prune(now);
    const { numInsertedOrUpdatedRows } = await this.database.db
      .insertInto('spent_states')
      .values({ state, expires_at: iso(expiresAt) })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirstOrThrow();
    return numInsertedOrUpdatedRows === 1n;
  }

  /** Anyone can fail to sign in, so in a flood a state that gave no session is not remembered. */
  async forgetStateIfCrowded(state: string): Promise<void> {
    const { db } = this.database;
    const { count } = await db
      .selectFrom('spent_states')
      .select(({ fn }) => fn.countAll().as('count'))
      .executeTakeFirstOrThrow();
    if (Number(count) > MAX_SPENT_STATES) await db.deleteFrom('spent_states').where('state', '=', state).execute();
  }

  async create(id: string, sealed: string, expiresAt: number): Promise<void> {
    const row = { id, sealed, version: 1, expires_at: iso(expiresAt), leased_until: '' };
    await this.database.db.insertInto('sessions').values(row).execute();
  }

  async find(id: string, now: number): Promise<Tables['sessions'] | undefined> {
    await this.prune(now);
    return this.database.db
      .selectFrom('sessions')
      .selectAll()
      .where('id', '=', id)
      .where('expires_at', '>', iso(now))
      .executeTakeFirst();
  }

  async extend(id: string, expiresAt: number): Promise<void> {
    await this.database.db.updateTable('sessions').set('expires_at', iso(expiresAt)).where('id', '=', id).execute();
  }

  /** Claims the sole right to replace this version, for a time. A lock would hold a connection while the EHR answers. */
  async lease(id: string, version: number, now: number, until: number): Promise<boolean> {
    const { numUpdatedRows } = await this.database.db
      .updateTable('sessions')
      .set('leased_until', iso(until))
      .where((eb) => eb.and({ id, version }))
      .where('leased_until', '<', iso(now))
      .executeTakeFirstOrThrow();
    return numUpdatedRows === 1n;
  }

  /** Ends a lease, perhaps with the next version. That is synced, as it may hold the only refresh token that works. */
  async release(id: string, version: number, sealed?: string): Promise<void> {
    await this.database.write({ durable: true }, (db) =>
      db
        .updateTable('sessions')
        .set({ leased_until: '', ...(sealed !== undefined && { sealed, version: version + 1 }) })
        .where((eb) => eb.and({ id, version }))
        .execute(),
    );
  }

  async remove(id: string): Promise<void> {
    await this.database.write({ durable: true }, (db) => db.deleteFrom('sessions').where('id', '=', id).execute());
  }

  private async prune(now: number): Promise<void> {
    if (now - this.#prunedAt < PRUNE_EVERY_MS) return;
    this.#prunedAt = now;
    for (const table of ['sessions', 'spent_states'] as const) {
      await this.database.db.deleteFrom(table).where('expires_at', '<=', iso(now)).execute();
    }
  }
}
