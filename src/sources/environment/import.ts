import { statSync } from 'node:fs';
import { ForechartError } from '../../platform/errors.js';
import { filesUnder } from '../../platform/files.js';
import { groupBy } from '../../platform/groups.js';
import { distanceKm } from '../../timeline/places.js';
import { compareText } from '../../timeline/timeline.js';
import type { DateOrder } from '../cells.js';
import { type FileContents, type Monitor, readEnvironmentFile } from './read-file.js';
import { type Series, type Station, type Stored, updateStored } from './store.js';

const TABLE_FILE = /\.(csv|tsv|txt)(\.gz)?$/i;
/** Files round a site's coordinates differently. Any further off, it has moved or is another with the same id. */
const SAME_SITE_KM = 1;

function filesAt(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  const tables = filesUnder(path).filter((file) => TABLE_FILE.test(file));
  if (tables.length > 0) return tables;
  throw new ForechartError('invalid-input', `${path} has no .csv, .tsv or .txt files. Unzip any archives first.`);
}

/** Each day's mean over a site's monitors. Where two files have the same monitor's day, the later one counts. */
function dailyMeans(monitors: readonly Monitor[]): Map<number, number> {
  const totals = new Map<number, { sum: number; count: number }>();
  for (const copies of groupBy(monitors, ({ name }) => name).values()) {
    for (const [day, value] of new Map(copies.flatMap(({ days }) => [...days]))) {
      const { sum, count } = totals.get(day) ?? { sum: 0, count: 0 };
      totals.set(day, { sum: sum + value, count: count + 1 });
    }
  }
  return new Map([...totals].map(([day, { sum, count }]) => [day, sum / count]));
}

function withDays(station: Station, earlier: Series | undefined, days: ReadonlyMap<number, number>): Series {
  let first = earlier?.first ?? Infinity;
  let last = earlier ? first + earlier.values.length - 1 : -Infinity;
  for (const day of days.keys()) [first, last] = [Math.min(first, day), Math.max(last, day)];
  const values = new Float32Array(last - first + 1).fill(NaN);
  if (earlier) values.set(earlier.values, earlier.first - first);
  for (const [day, value] of days) values[day - first] = value;
  return { ...station, first, values };
}

/** One variable's stations, with the monitors' days laid over what they had. */
function merge(stored: readonly Series[], monitors: readonly Monitor[]): Series[] {
  const sites: Map<string, Station[]> = groupBy(stored, ({ id }) => id);
  const bySite = groupBy(monitors, ({ station }) => {
    const namesakes = sites.get(station.id) ?? [];
    const site = namesakes.find((other) => distanceKm(other, station) <= SAME_SITE_KM);
    if (!site) sites.set(station.id, [...namesakes, station]);
    return site ?? station;
  });
  const earlier = new Map<Station, Series>(stored.map((series) => [series, series]));
  const merged = new Map(earlier);
  for (const [site, own] of bySite) merged.set(site, withDays(site, earlier.get(site), dailyMeans(own)));
  return [...merged.values()].sort((a, b) => compareText(a.id, b.id));
}

/** Adds files, and the tables in folders, to `dir`. Every one is read before anything is written. */
export async function importEnvironment(
  paths: readonly string[],
  dir: string,
  dateOrder?: DateOrder,
): Promise<{ files: FileContents[]; stored: Stored }> {
  const files: FileContents[] = [];
  for (const path of paths.flatMap(filesAt)) files.push(await readEnvironmentFile(path, dateOrder));
  const monitors = files.flatMap((file) => [...file.monitors.values()]);
  const postalCodes = files.flatMap((file) => [...file.postalCodes]);
  if (monitors.length + postalCodes.length === 0) {
    const reasons = new Set(files.flatMap(({ setAside }) => [...setAside.keys()]));
    const why = reasons.size > 0 ? ` The values were: ${[...reasons].join('; ')}.` : '';
    throw new ForechartError('invalid-input', `There is nothing to import in ${paths.join(', ')}.${why}`);
  }
  const stored = updateStored(dir, (earlier) => {
    const series = new Map(earlier.series);
    for (const [variable, own] of groupBy(monitors, (monitor) => monitor.variable)) {
      series.set(variable, merge(series.get(variable) ?? [], own));
    }
    return { series, postalCodes: new Map([...earlier.postalCodes, ...postalCodes]) };
  });
  return { files, stored };
}
