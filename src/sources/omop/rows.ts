// A shard's lines as rows, and their cells as ids, dates and numbers.

import { memoize } from '../../platform/memo.js';
import { DAY_MS, isoDate, parseSpan } from '../../platform/time.js';
import { CellError, type DateOrder, parseDay, parseNumber } from '../cells.js';
import type { Broken } from '../population/tally.js';
import { BETWEEN_CELLS, BETWEEN_PARTS, type FileLayout, type OmopLayout } from './shard.js';
import { type Field, type TableName, TABLES } from './tables.js';

/** The message follows the row's number, and quotes no cell. */
export class BrokenRow extends Error {}

export interface Moment {
  /** A date, or an instant if the time of day is known. */
  readonly iso: string;
  readonly time: number;
}

const POSITIONS = new Map(
  Object.entries(TABLES).map(([table, { columns }]) => [
    table,
    new Map(Object.keys(columns).map((field, at) => [field, at])),
  ]),
);
/** How R, pandas and spreadsheets write that a number or date is missing. As a result, `None` is an answer. */
const MISSING = new Set(['', 'NaN', 'nan', 'NaT', 'None', '<NA>', 'N/A', '#N/A']);
/** The CDM's are integers, and some exports have UUIDs. A word, such as Total, is neither. */
const ID = /^(?=.{1,256}$)[A-Za-z_.-]*\d[\w.-]*$/;
const PLAIN_NUMBER = /^-?\d{1,15}(?:\.\d+)?$/;
const ROUNDED = /^-?\d(?:[.,]\d+)?e\+\d+$/i;
const TIME_OF_DAY =
  /^(.*?)(?:T|,?\s+|:(?=\d\d:\d\d:))(\d\d?):(\d\d)(?::(\d\d)(\.\d{1,3})?\d*)? ?([AP]M)? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?$/i;
const MAX_DATE_LENGTH = 60;

function parseMoment(text: string, order: DateOrder | undefined): Moment | undefined {
  if (text.length > MAX_DATE_LENGTH) return undefined;
  const [, day = text, hours = '0', minutes = '00', seconds = '00', fraction = '', half, zone, zoneMinutes = '00'] =
    TIME_OF_DAY.exec(text) ?? [];
  let date = day;
  try {
    if (day.includes(':')) return undefined;
    if (!/^\d{4}-\d\d-\d\d$/.test(day))
      date = isoDate(parseDay(day.replace(/^(\d\d)([a-z]{3})(\d{4})$/i, '$1 $2 $3'), order) * DAY_MS);
  } catch (error) {
    if (error instanceof CellError) return undefined;
    throw error;
  }
  const hour = half ? (Number(hours) % 12) + (half.toUpperCase() === 'PM' ? 12 : 0) : Number(hours);
  const clock = `${String(hour).padStart(2, '0')}:${minutes}:${seconds}`;
  // By OHDSI's convention, midnight stands for a time that is not known.
  const iso = clock === '00:00:00' ? date : `${date}T${clock}${fraction}${zone ? `${zone}:${zoneMinutes}` : 'Z'}`;
  const span = parseSpan(iso);
  return span && { iso, time: span.first };
}

const MOMENTS = new Map(
  ([undefined, 'mdy', 'dmy'] as const).map((order) => [order, memoize((text) => parseMoment(text, order))]),
);

export function checkId(id: string, column: string): string {
  if (id === '') throw new BrokenRow(`has no ${column}`);
  if (ROUNDED.test(id)) throw new BrokenRow(`has a ${column} that was rounded, as a spreadsheet does to long numbers`);
  if (!ID.test(id)) throw new BrokenRow(`has a ${column} that is no id`);
  return id;
}

export class Row {
  readonly person: string;
  readonly table: TableName;
  /** All its cells, which are equal only for a row that is there twice. */
  readonly content: string;
  readonly #cells: readonly string[];
  readonly #positions: ReadonlyMap<string, number>;
  readonly #file: FileLayout;
  readonly #index: string;
  /** The cells of a person's row in LOCATION. */
  readonly place?: readonly string[];

  constructor(line: string, layout: OmopLayout) {
    const [person, table, cells, file, index, place] = line.split(BETWEEN_PARTS);
    this.person = person!;
    this.table = table as TableName;
    this.content = cells!;
    this.#cells = cells!.split(BETWEEN_CELLS);
    this.#positions = POSITIONS.get(table!)!;
    this.#file = layout[Number(file)]!;
    this.#index = index!;
    this.place = place?.split(BETWEEN_CELLS);
  }

  /** Empty if the table has no such field, and for the NA that R writes in an empty cell. A test of that name is sodium. */
  text(field: Field): string {
    const at = this.#positions.get(field);
    const text = at === undefined ? '' : this.#cells[at]!;
    return text === 'NA' && !(field === 'source' && this.table === 'measurement') ? '' : text;
  }

  /** A concept's id, or `0` for none. */
  concept(field: Field): string {
    return this.#given(field) ?? '0';
  }

  id(field: Field): string | undefined {
    const id = this.#given(field);
    return id === undefined ? undefined : checkId(id, this.#column(field));
  }

  /** The id of a row of another table, where 0 stands for none. */
  reference(field: Field): string | undefined {
    return this.text(field) === '0' ? undefined : this.id(field);
  }

  number(field: Field): number | undefined {
    const text = this.#given(field);
    if (text === undefined) return undefined;
    if (PLAIN_NUMBER.test(text)) return Number(text);
    try {
      const value = parseNumber(text, text.includes(',') ? this.#file.decimalMark : '.');
      if (value === undefined || Number.isFinite(value)) return value;
    } catch (error) {
      if (!(error instanceof CellError)) throw error;
    }
    throw new BrokenRow(`has a ${this.#column(field)} that is not plainly one number`);
  }

  /** A date and time that is far from its date is a filler, such as 1970-01-01. */
  moment(dateField: Field, datetimeField: Field): Moment | undefined {
    const clock =
      /^\d\d?:\d\d/.test(this.text('clock')) && this.text(dateField).length <= 10 ? ` ${this.text('clock')}` : '';
    const [date, datetime] = [this.#moment(dateField, clock), this.#moment(datetimeField, '')];
    if (!date || !datetime) return date ?? datetime;
    return datetime.iso.length > 10 && Math.abs(datetime.time - date.time) < 2 * DAY_MS ? datetime : date;
  }

  start(): Moment {
    const start = this.moment('date', 'datetime');
    if (start) return start;
    throw new BrokenRow(`has no ${this.#column('date')}`);
  }

  /** A CSV file's rows are numbered from its first line, as a spreadsheet does. */
  broken(reason: string): Broken {
    const { name, headerRows, rejected } = this.#file;
    const number = rejected.reduce((row, reject) => (reject <= row ? row + 1 : row), Number(this.#index) + headerRows);
    return { file: name, unit: 'row', number, reason };
  }

  #column(field: Field): string {
    return TABLES[this.table].columns[field]!;
  }

  #given(field: Field): string | undefined {
    const text = this.text(field);
    return MISSING.has(text) ? undefined : text;
  }

  #moment(field: Field, clock: string): Moment | undefined {
    const text = this.#given(field);
    if (text === undefined) return undefined;
    const moment = MOMENTS.get(this.#file.dateOrder)!(text + clock);
    if (moment) return moment;
    throw new BrokenRow(`has a ${this.#column(field)} that is not a date`);
  }
}
