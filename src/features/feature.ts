import type { EventKind, TimelineEvent } from '../timeline/timeline.js';

/** One input of a model. `name` and `aspect` together say which. */
export interface Feature {
  readonly name: string;
  /** Which of the several things that are said about `name`: that it is there, how often, how lately. */
  readonly aspect?: string;
  /** What an explanation credits it to: `age`, `sex`, or a token. */
  readonly subject: string;
  readonly value: number;
  /** The chart entries behind it. */
  readonly events: readonly TimelineEvent[];
}

/** The kinds of event that a model reads, and how many days back. */
export type Lookback = Partial<Record<EventKind, number>>;

/** How much a chart holds, by measures named in plain words. Undefined is unknown. */
export type Extent = Record<string, number | undefined>;
