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
  /** A chart's dates repeat: a panel's results share one, as do a visit's diagnoses. */
  readonly #read = new Map<unknown, Moment>();

  /** @param now When the chart was read. */
  constructor(readonly now: number) {}

  /**
   * The first of these texts that is a date. A date stands for its first instant in UTC, as in MEDS. A bare month or
   * year stands for its last one (or now, if that is sooner), since nothing shows that the fact was known earlier.
   */
  first(...texts: unknown[]): Moment | undefined {
    for (const text of texts) {
      if (text === undefined || text === null || text === '') continue;
      const moment = this.#read.get(text) ?? this.#parse(text);
      if (moment) return moment;
      this.malformed++;
    }
    return undefined;
  }

  #parse(text: unknown): Moment | undefined {
    const span = parseSpan(text);
    if (!span) return undefined;
    const { first, last } = span;
    const time = last - first < DAY_MS ? first : Math.max(first, Math.min(last, this.now));
    const moment = { time, date: (text as string).slice(0, 10) };
    this.#read.set(text, moment);
    return moment;
  }
}
