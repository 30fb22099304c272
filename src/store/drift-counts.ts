import type { Profile } from '../evaluation/drift.js';
import { addCounts } from './daily-counts.js';
import type { Database } from './database.js';
import type { Tables } from './tables.js';
import { type User, visibleTo } from './user.js';

type Count = Omit<Tables['drift_counts'], 'id'>;

/** How many of a model's calls fell in each bin, by client and day. A call is counted in memory, and written later. */
export class DriftCounts {
  #pending = new Map<string, Count>();

  constructor(private readonly database: Database) {}

  add({ client, task, version, day }: Omit<Count, 'measure' | 'bin' | 'count'>, profile: Profile): void {
    for (const [measure, bin] of Object.entries(profile))
      this.#add({ client, task, version, day, measure, bin, count: 1 });
  }

  #add(count: Count): void {
    const key = JSON.stringify([count.client, count.task, count.version, count.day, count.measure, count.bin]);
    const known = this.#pending.get(key);
    if (known) known.count += count.count;
    else this.#pending.set(key, count);
  }

  /** What cannot be written is kept for the next time. */
  async flush(): Promise<void> {
    const counts = this.#pending;
    if (counts.size === 0) return;
    this.#pending = new Map();
    try {
      await this.database.write({}, (db) => addCounts(db, 'drift_counts', counts));
    } catch (error) {
      for (const count of counts.values()) this.#add(count);
      throw error;
    }
  }

  /** Those of the clients that the user may see; or with no user, of all. */
  async of(
    { task, version }: Pick<Count, 'task' | 'version'>,
    user?: User,
  ): Promise<Omit<Count, 'task' | 'version'>[]> {
    await this.flush();
    return this.database.db
      .selectFrom('drift_counts')
      .select(['client', 'day', 'measure', 'bin', 'count'])
      .where((where) => where.and({ task, version }))
      .$if(user !== undefined, (select) => select.where(visibleTo(user!, 'client')))
      .orderBy('client')
      .orderBy('measure')
      .execute();
  }
}
