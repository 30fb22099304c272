import { addProfile, type Histograms, type Profile } from '../evaluation/drift.js';
import { counterOf } from './daily-counts.js';
import type { Database } from './database.js';
import type { Tables } from './tables.js';
import { type User, visibleTo } from './user.js';

type Count = Omit<Tables['drift_counts'], 'id'>;
export type Subject = Omit<Count, 'measure' | 'bin' | 'count'>;

const addCounts = counterOf('drift_counts');

/** How many of a model's calls fell in each bin, by client and day. A call is counted in memory, and written later. */
export class DriftCounts {
  #pending = new Map<string, { subject: Subject; histograms: Histograms }>();

  constructor(private readonly database: Database) {}

  add(subject: Subject, profile: Profile, count = 1): void {
    const key = JSON.stringify([subject.client, subject.task, subject.version, subject.day]);
    if (!this.#pending.has(key)) this.#pending.set(key, { subject, histograms: {} });
    addProfile(this.#pending.get(key)!.histograms, profile, count);
  }

  /** What cannot be written is kept for the next time. */
  async flush(): Promise<void> {
    const counts = new Map<string, Count>();
    for (const { subject, histograms } of this.#pending.values()) {
      const { client, task, version, day } = subject;
      for (const [measure, bins] of Object.entries(histograms))
        for (const [bin, count] of Object.entries(bins))
          counts.set(JSON.stringify([client, task, version, day, measure, bin]), { ...subject, measure, bin, count });
    }
    if (counts.size === 0) return;
    this.#pending = new Map();
    try {
      await this.database.write({}, (db) => addCounts(db, counts));
    } catch (error) {
      for (const { measure, bin, count, ...subject } of counts.values()) this.add(subject, { [measure]: bin }, count);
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
