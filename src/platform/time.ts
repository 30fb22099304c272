// Instants are milliseconds since the epoch.

import { ForechartError } from './errors.js';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
export const YEAR_MS = 365.25 * DAY_MS;

export type Clock = () => number;

/** The first and last instant that a written date or time can mean. They are equal when it has a time of day. */
export interface Span {
  readonly first: number;
  readonly last: number;
}

const ISO_8601 =
  /^[1-9]\d{3}(?:-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12]\d|3[01])(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?)?)?$/i;
const HAS_OFFSET = /(?:Z|[+-]\d\d:?\d\d)$/i;
const DATE_LENGTH = 10;

/** Reads an ISO 8601 year, month, date or instant. One with no offset is in UTC, whatever the machine's zone. */
export function parseSpan(text: unknown): Span | undefined {
  if (typeof text !== 'string' || !ISO_8601.test(text)) return undefined;
  const { length } = text;
  const first = Date.parse(length > DATE_LENGTH && !HAS_OFFSET.test(text) ? `${text}Z` : text);
  // `Date.parse` takes 30 February for a day in March.
  const day = Number(text.slice(8, DATE_LENGTH));
  if (Number.isNaN(first) || (day > 28 && new Date(text.slice(0, DATE_LENGTH)).getUTCDate() !== day)) return undefined;
  if (length > DATE_LENGTH) return { first, last: first };
  if (length === DATE_LENGTH) return { first, last: first + DAY_MS - 1 };
  const start = new Date(first);
  return { first, last: start.setUTCMonth(start.getUTCMonth() + (length === 4 ? 12 : 1)) - 1 };
}

/** The UTC day of an instant, counted from the epoch. */
export function utcDay(instant: number): number {
  return Math.floor(instant / DAY_MS);
}

/** The UTC date of an instant, as `YYYY-MM-DD`. */
export function isoDate(instant: number): string {
  return new Date(instant).toISOString().slice(0, 10);
}

/** The time of a prediction. It is inclusive, so a date takes in the whole of that day in UTC. */
export function parseAsOf(text: string, name: string): number {
  const span = parseSpan(text.trim());
  if (span && span.last - span.first < DAY_MS) return span.last;
  throw new ForechartError(
    'invalid-input',
    `${name} must be a date like 2026-03-31, or an instant like 2026-03-31T14:00:00Z.`,
  );
}
