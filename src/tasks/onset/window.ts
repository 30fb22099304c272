// The stretch of time in which an onset counts, and the words for it.

import { DAY_MS } from '../../platform/time.js';
import type { Definition } from './definition.js';

type Window = Pick<Definition, 'gapDays' | 'horizonDays'>;

const YEAR_DAYS = 365.25;
const MONTH_DAYS = YEAR_DAYS / 12;

/** An onset counts if it is after `start`, and not after `end`. */
export function windowOf({ gapDays, horizonDays }: Window, at: number): { start: number; end: number } {
  return { start: at + gapDays * DAY_MS, end: at + horizonDays * DAY_MS };
}

/** In years or months where it is within a few days of a whole number of them. */
export function describeDays(days: number): string {
  const [years, months] = [Math.round(days / YEAR_DAYS), Math.round(days / MONTH_DAYS)];
  const counted = (count: number, unit: string): string => `${count} ${unit}${count === 1 ? '' : 's'}`;
  if (years >= 1 && Math.abs(days - years * YEAR_DAYS) <= 5) return counted(years, 'year');
  return months >= 2 && Math.abs(days - months * MONTH_DAYS) <= 3 ? counted(months, 'month') : counted(days, 'day');
}

/** "within 6 months", or "between 1 year and 3 years from now". */
export function describeWindow({ gapDays, horizonDays }: Window): string {
  const horizon = describeDays(horizonDays);
  return gapDays > 0 ? `between ${describeDays(gapDays)} and ${horizon} from now` : `within ${horizon}`;
}

export function describeGap({ gapDays }: Window): string {
  return `The risk assumes no diagnosis within ${describeDays(gapDays)}, and says nothing of that time.`;
}
