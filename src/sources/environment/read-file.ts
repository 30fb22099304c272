import { ForechartError } from '../../platform/errors.js';
import { NoHeaderError, readTable, type TableRow } from '../../platform/table.js';
import type { Position } from '../../timeline/timeline.js';
import { CellError, type DateOrder, orderShownBy, parseDay, parseNumber, parsePosition } from '../cells.js';
import type { EnvironmentVariable } from './environment.js';
import { type Entry, layoutOf, type PostalLayout, type StationLayout } from './layouts.js';
import { postalKey } from './postal-codes.js';
import type { Station } from './store.js';
import { type Conversion, conversionFrom, unitsOf, withinLimits } from './units.js';

/** One instrument's values in one file, by day and in the canonical unit. */
export interface Monitor {
  readonly variable: EnvironmentVariable;
  readonly station: Station;
  /** Tells a station's instruments apart. */
  readonly name: string;
  readonly days: Map<number, number>;
}

export interface FileContents {
  readonly path: string;
  readonly monitors: Map<string, Monitor>;
  readonly postalCodes: Map<string, Position>;
  /** Counts by reason. */
  readonly setAside: Map<string, number>;
  readonly unreadColumns: readonly string[];
}

type RowReader = (cells: TableRow['cells']) => void;

/** What loggers write for a missing value. The EPA leaves such a day out, so its 999 is a measurement. */
const SENTINEL = /^(?:-99|-?999+)(?:\.9+)?$/;

const rowsOf = (path: string): AsyncGenerator<TableRow> => readTable(path, (names) => layoutOf(names) !== undefined);

function setAside({ setAside }: FileContents, reason: string): void {
  setAside.set(reason, (setAside.get(reason) ?? 0) + 1);
}

async function findLayout(path: string): Promise<StationLayout | PostalLayout | undefined> {
  try {
    for await (const { cells } of rowsOf(path)) return layoutOf(Object.keys(cells));
    return undefined;
  } catch (error) {
    if (!(error instanceof NoHeaderError)) throw error;
    throw new ForechartError(
      'invalid-input',
      `${path} is not an EPA daily file, a station table (station, latitude, longitude, date, and then columns such ` +
        'as ozone_ppb, or variable, value, unit), or a table of postal codes (postal_code, latitude, longitude).',
    );
  }
}

/** The first date with a day past the 12th settles it for the file. */
async function findDateOrder(path: string, column: string): Promise<DateOrder | undefined> {
  for await (const { cells } of rowsOf(path)) {
    const shown = orderShownBy(cells[column]!);
    if (shown !== 'open') return shown === 'none' ? undefined : shown;
  }
  return undefined;
}

function postalReader(layout: PostalLayout, contents: FileContents): RowReader {
  return (cells) => {
    const code = postalKey(cells[layout.postalCode]!);
    const position = parsePosition(cells[layout.latitude]!, cells[layout.longitude]!);
    if (!code) throw new CellError('the postal code is missing.');
    if (position) contents.postalCodes.set(code, position);
    else setAside(contents, 'with no position');
  };
}

function stationReader(layout: StationLayout, order: DateOrder | undefined, contents: FileContents): RowReader {
  const days = new Map<string, number>();
  const conversions = new Map<string, Conversion>();

  // The EPA writes month first, with slashes. Any other mark is a spreadsheet's, and so is the order.
  const orderOf = (date: string): DateOrder | undefined =>
    order ?? (layout.isEpa && date.includes('/') ? 'mdy' : undefined);

  const convert = ({ variable, unit }: Entry, value: number): number => {
    const key = `${variable} ${unit}`;
    const conversion = conversions.get(key) ?? conversionFrom(variable, unit);
    if (!conversion) {
      const known = unitsOf(variable).join(', ');
      throw new CellError(
        unit
          ? `"${unit}" is not a unit of ${variable}. Use one of ${known}.`
          : `${variable} has no unit. Put one of ${known} after the column's name, or in the unit column.`,
      );
    }
    conversions.set(key, conversion);
    if (variable === 'relative-humidity' && !unit && value > 0 && value < 1) {
      throw new CellError(`a humidity of ${value} could be a fraction. Give its unit as percent or fraction.`);
    }
    return conversion(value);
  };

  return (cells) => {
    const entries = layout.entries(cells);
    if (typeof entries === 'string') return setAside(contents, entries);
    const date = cells[layout.date]!;
    let day = days.get(date);
    if (day === undefined) days.set(date, (day = parseDay(date, orderOf(date))));
    const { id, region, monitor: name } = layout.station(cells);
    if (!id) throw new CellError('the station is missing.');
    const [latitude, longitude] = [cells[layout.latitude]!, cells[layout.longitude]!];
    const position = parsePosition(latitude, longitude);
    if (!position) return setAside(contents, 'with no position');
    const decimalMark = (latitude + longitude).includes(',') ? ',' : '.';

    for (const entry of entries) {
      const { variable, text } = entry;
      const written = parseNumber(text, decimalMark);
      if (written === undefined) continue;
      const isSentinel = !layout.isEpa && SENTINEL.test(String(written));
      const value = isSentinel ? undefined : withinLimits(variable, convert(entry, written));
      if (value === undefined) {
        setAside(contents, `impossible for ${variable}`);
        continue;
      }
      const key = `${variable} ${id} ${name} ${position.latitude} ${position.longitude}`;
      let monitor = contents.monitors.get(key);
      if (!monitor) {
        monitor = { variable, station: { id, region, ...position }, name, days: new Map() };
        contents.monitors.set(key, monitor);
      }
      // The EPA repeats a monitor's day for each standard that applies. Elsewhere, a repeat suggests hourly data.
      if (!monitor.days.has(day)) monitor.days.set(day, value);
      else if (layout.isEpa || monitor.days.get(day) === value) setAside(contents, 'repeated');
      else throw new CellError(`station ${id} has a second ${variable} on ${date}. Give one value a day.`);
    }
  };
}

/** Reads a file of any layout. A cell that cannot be read stops it; a value that cannot be true is set aside. */
export async function readEnvironmentFile(path: string, dateOrder?: DateOrder): Promise<FileContents> {
  const layout = await findLayout(path);
  const contents: FileContents = {
    path,
    monitors: new Map(),
    postalCodes: new Map(),
    setAside: new Map(),
    unreadColumns: (layout && 'date' in layout && layout.unreadColumns) || [],
  };
  if (!layout) return contents;
  const read =
    'date' in layout
      ? stationReader(layout, (await findDateOrder(path, layout.date)) ?? dateOrder, contents)
      : postalReader(layout, contents);
  for await (const { line, cells } of rowsOf(path)) {
    try {
      read(cells);
    } catch (error) {
      if (!(error instanceof CellError)) throw error;
      throw new ForechartError('invalid-input', `${path}, line ${line}: ${error.message}`);
    }
  }
  return contents;
}
