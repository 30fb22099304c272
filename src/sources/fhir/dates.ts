import { DAY_MS, parseSpan } from '../../platform/time.js';

/** A written date, placed in time. */
export interface Moment {
  readonly time: number;
  /** The date as written, for display. */
  readonly date: string;
}

/** Reads one chart's dates, and counts those that it cannot. */
export class Dates {
  malformed = 0;

  /** @param now When the chart was read. */
  constructor(readonly now: number) {}

  /**
   * The first of these texts that is a date. A date stands for its first instant in UTC, as in MEDS. A bare month or
   * year stands for its last one (or now, if that is sooner), since nothing shows that the fact was known earlier.
   */
  first(...texts: unknown[]): Moment | undefined {
    for (const text of texts) {
      if (text === undefined || text === null || text === '') continue;
      const span = parseSpan(text);
      if (!span) {
        this.malformed++;
        continue;
      }
      const { first, last } = span;
      const time = last - first < DAY_MS ? first : Math.max(first, Math.min(last, this.now));
      return { time, date: (text as string).slice(0, 10) };
    }
    return undefined;
  }
}
