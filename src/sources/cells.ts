// Dates, numbers, coordinates and sexes as people and spreadsheets write them.

import { parseSpan, utcDay } from '../platform/time.js';
import type { Position, Sex } from '../timeline/timeline.js';

export type DateOrder = 'mdy' | 'dmy';

/** A cell that cannot be read. Whoever reads the row adds the file and the line. */
export class CellError extends Error {}

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const TIME_OF_DAY = /(?:T|,?(?<!\s)\s+)\d\d?:\d\d.*$/is;
const YEAR_FIRST = /^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))$/;
const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)$/;
const DAY_MONTH_NAME = /^(?<day>\d\d?)[-. ]+(?<month>[a-z]{3,9})[-., ]+(?<year>\d{4}|\d\d)$/i;
const MONTH_NAME_DAY = /^(?<month>[a-z]{3,9})[-. ]+(?<day>\d\d?)[-, ]+(?<year>\d{4}|\d\d)$/i;
/** A station's days are stored without gaps, so a mistyped century would be costly. */
const PLAUSIBLE_YEAR = /^(19|20|21)\d\d$/;

/** What a date shows of its file's order: `open` if it could be either, and `none` if it needs none. */
export function orderShownBy(text: string): DateOrder | 'open' | 'none' {
  const [, first, , second] = YEAR_LAST.exec(text.replace(TIME_OF_DAY, '')) ?? [];
  if (first === undefined) return 'none';
  return Number(first) > 12 ? 'dmy' : Number(second) > 12 ? 'mdy' : 'open';
}

function partsOf(date: string, order: DateOrder | undefined): (string | undefined)[] {
  const iso = YEAR_FIRST.exec(date);
  if (iso) return [iso[1], iso[2] ?? iso[4], iso[3] ?? iso[5]];
  const named = (DAY_MONTH_NAME.exec(date) ?? MONTH_NAME_DAY.exec(date))?.groups;
  if (named) return [named.year, String(MONTHS.indexOf(named.month!.slice(0, 3).toLowerCase()) + 1), named.day];
  const [, first, , second, year] = YEAR_LAST.exec(date) ?? [];
  if (year !== undefined && order === undefined && Number(first) !== Number(second)) {
    throw new CellError(`the date "${date}" could be month first or day first. Pass --date-order mdy or dmy.`);
  }
  return order === 'dmy' ? [year, second, first] : [year, first, second];
}

/** The day as written, counted from the epoch. It is the station's own day, so a time or zone is passed over. */
export function parseDay(text: string, order: DateOrder | undefined): number {
  const [written = '', month = '', day = ''] = partsOf(text.replace(TIME_OF_DAY, ''), order);
  // POSIX's rule for a year of two digits.
  const year = written.length === 2 ? `${Number(written) < 69 ? 20 : 19}${written}` : written;
  const span = PLAUSIBLE_YEAR.test(year) && parseSpan(`${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`);
  if (span) return utcDay(span.first);
  const read = order && orderShownBy(text) !== 'none' ? ` in the order ${order}` : '';
  throw new CellError(`"${text}" is not a date${read}. Write it like 2026-03-31.`);
}

const DECIMAL = /^[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?$/i;
const GROUPED = /^[+-]?[1-9]\d{0,2}(?:([., '\u00a0\u202f])\d{3})(?:\1\d{3})*(?:(?!\1)([.,])(\d+))?$/;
const NO_VALUE = /^(?:|[-.–—]|#?n\/?a|nan|null|none|missing|m)$/i;

const withAsciiMinus = (text: string): string => text.replace('−', '-');

/**
 * Undefined for a cell that says there is no value.
 * @param decimalMark That of the row's coordinates. It alone can say that `1,234` is a little over one.
 */
export function parseNumber(cell: string, decimalMark: string): number | undefined {
  if (NO_VALUE.test(cell)) return undefined;
  const text = withAsciiMinus(cell);
  const [grouped, groupMark, mark, fraction = '0'] = GROUPED.exec(text) ?? [];
  if (grouped && !DECIMAL.test(text)) {
    return Number(`${(mark ? text.split(mark)[0]! : text).replaceAll(groupMark!, '')}.${fraction}`);
  }
  if (grouped && groupMark !== decimalMark) {
    const [whole, thousandths] = text.split(groupMark!);
    throw new CellError(
      `"${cell}" could have a decimal mark or a thousands separator. ` +
        `Write ${whole}${decimalMark}${thousandths} or ${whole}${thousandths}.`,
    );
  }
  if (DECIMAL.test(text)) return Number(text.replace(',', '.'));
  throw new CellError(`"${cell}" is not a number. Write a plain number, or leave the cell empty.`);
}

function parseDegrees(cell: string, name: string, limit: number): number {
  const text = withAsciiMinus(cell).replace(/\s*°$/, '');
  const degrees = DECIMAL.test(text) ? Number(text.replace(',', '.')) : NaN;
  if (Math.abs(degrees) <= limit) return degrees;
  throw new CellError(`the ${name} "${cell}" must be in decimal degrees, from -${limit} to ${limit}.`);
}

/** Undefined where a file has none: both are empty, or both are zero. */
export function parsePosition(latitude: string, longitude: string): Position | undefined {
  if (NO_VALUE.test(latitude) && NO_VALUE.test(longitude)) return undefined;
  const position = {
    latitude: parseDegrees(latitude, 'latitude', 90),
    longitude: parseDegrees(longitude, 'longitude', 180),
  };
  return position.latitude === 0 && position.longitude === 0 ? undefined : position;
}

const SEXES: Partial<Record<string, Sex>> = { F: 'female', FEMALE: 'female', M: 'male', MALE: 'male' };

export const parseSex = (cell: string): Sex | undefined => SEXES[cell.toUpperCase()];
