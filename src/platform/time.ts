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

const ISO_8601 = /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?)?)?$/i;

/** Reads an ISO 8601 year, month, date or instant. One with no offset is in UTC, whatever the machine's zone. */
export function parseSpan(text: unknown): Span | undefined {
  const match = typeof text === 'string' ? ISO_8601.exec(text) : null;
  if (!match) return undefined;
  const [, yyyy, mm, dd, clock, offset = 'Z'] = match;
  const [year, month, day] = [Number(yyyy), Number(mm ?? 1), Number(dd ?? 1)];
  const first = Date.UTC(year, month - 1, day);
  if (year < 1000 || month < 1 || month > 12 || day < 1) return undefined;
  if (day > 28 && first >= Date.UTC(year, month)) return undefined;
  if (clock === undefined) {
    const next = dd ? first + DAY_MS : Date.UTC(year, mm ? month : 12);
    return { first, last: next - 1 };
  }
  const instant = Date.parse(`${yyyy}-${mm}-${dd}T${clock}${offset.length === 3 ? `${offset}:00` : offset}`);
  return Number.isNaN(instant) ? undefined : { first: instant, last: instant };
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
