import { formatPercent, formatTable } from '../evaluation/table.js';
import { formatCount } from '../platform/counts.js';
import { ForechartError } from '../platform/errors.js';
import { DAY_MS, isoDate } from '../platform/time.js';
import type { DateOrder } from '../sources/cells.js';
import { leaveEachOut } from '../sources/environment/check.js';
import { ENVIRONMENT_VARIABLES } from '../sources/environment/environment.js';
import { importEnvironment } from '../sources/environment/import.js';
import { RANGE_KM } from '../sources/environment/interpolate.js';
import { loadEnvironment } from '../sources/environment/load.js';
import type { FileContents } from '../sources/environment/read-file.js';
import { readStored, type Series, VARIABLES } from '../sources/environment/store.js';
import type { Position } from '../timeline/timeline.js';

export interface ImportOptions {
  readonly out: string;
  readonly dateOrder?: DateOrder;
}

export interface CheckOptions {
  readonly json?: true;
}

export interface AtOptions extends CheckOptions {
  /** Counted from the epoch. */
  readonly date: number;
  readonly postalCode?: string;
  readonly position?: Position;
}

const formatValue = (value: number): string => (Number.isNaN(value) ? 'unknown' : value.toFixed(2));

function describeFile({ path, monitors, postalCodes, setAside, unreadColumns }: FileContents): string {
  const values = [...monitors.values()].reduce((sum, { days }) => sum + days.size, 0);
  const read = postalCodes.size > 0 ? `${formatCount(postalCodes.size)} postal codes` : `${formatCount(values)} values`;
  const lines = [`${path}: ${read}`];
  for (const [reason, count] of setAside) lines.push(`  set aside: ${formatCount(count)} ${reason}`);
  if (unreadColumns.length > 0) lines.push(`  columns not read: ${unreadColumns.join(', ')}`);
  return lines.join('\n');
}

function describeStations(stations: readonly Series[]): string[] {
  let [count, from, to] = [0, Infinity, -Infinity];
  for (const { first, values } of stations) {
    for (const value of values) if (!Number.isNaN(value)) count++;
    [from, to] = [Math.min(from, first), Math.max(to, first + values.length - 1)];
  }
  return [formatCount(stations.length), formatCount(count), isoDate(from * DAY_MS), isoDate(to * DAY_MS)];
}

export async function runImport(paths: readonly string[], { out, dateOrder }: ImportOptions): Promise<void> {
  const { files, stored } = await importEnvironment(paths, out, dateOrder);
  for (const file of files) console.log(describeFile(file));
  const rows = VARIABLES.flatMap((variable) => {
    const stations = stored.series.get(variable);
    return stations ? [[variable, ENVIRONMENT_VARIABLES[variable].unit, ...describeStations(stations)]] : [];
  });
  console.log(`\n${out} now holds ${formatCount(stored.postalCodes.size)} postal codes${rows.length ? ', and:' : '.'}`);
  if (rows.length > 0) console.log(formatTable(['variable', 'unit', 'stations', 'station-days', 'from', 'to'], rows));
}

export function runCheck(dir: string, { json }: CheckOptions): void {
  const results = [...readStored(dir).series].map(([variable, stations]) => ({
    variable,
    unit: ENVIRONMENT_VARIABLES[variable].unit,
    ...leaveEachOut(variable, stations),
  }));
  if (results.length === 0) throw new ForechartError('invalid-input', `${dir} has no stations. Import some first.`);
  if (json) return console.log(JSON.stringify(results, null, 2));
  const rows = results.map(({ variable, unit, stations, stationDays, outOfRange, compared, ...errors }) => [
    `${variable} (${unit})`,
    formatCount(stations),
    formatCount(compared),
    ...(['rmse', 'mae'] as const).flatMap((kind) =>
      [errors.interpolation[kind], errors.regionalMean[kind]].map(formatValue),
    ),
    formatPercent(outOfRange / stationDays),
  ]);
  const errors = ['RMSE', 'regional RMSE', 'MAE', 'regional MAE'];
  console.log(formatTable(['variable', 'stations', 'station-days', ...errors, `none in ${RANGE_KM} km`], rows));
  console.log("\nRegional: the mean that day of the region's other stations, on the same station-days.");
}

export function runAt(dir: string, { date, json, ...home }: AtOptions): void {
  if (!home.position && !home.postalCode)
    throw new ForechartError('invalid-input', 'Pass --postal-code or --position.');
  const environment = loadEnvironment(dir);
  const position = environment.locate(home);
  if (!position) {
    throw new ForechartError('invalid-input', `${dir} does not have that postal code. Import a table of centres.`);
  }
  const values = environment.variables.map(
    (name) => [name, environment.daily(name, position, date, date)[0]!] as const,
  );
  if (json) return console.log(JSON.stringify(Object.fromEntries(values), null, 2));
  const rows = values.map(([name, value]) => [name, formatValue(value), ENVIRONMENT_VARIABLES[name].unit]);
  console.log(formatTable(['variable', isoDate(date * DAY_MS), 'unit'], rows));
}
