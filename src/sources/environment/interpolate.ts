// Inverse distance weighting (Shepard 1968). docs/environment.md says how the constants were chosen.

import { distanceKm } from '../../timeline/places.js';
import type { Position } from '../../timeline/timeline.js';
import type { EnvironmentVariable } from './environment.js';
import type { Series } from './store.js';

export const RANGE_KM = 100;
const MAX_STATIONS = 8;
const POWER = 2;
/** Added to each distance. A station is itself a noisy sample of its surroundings, so none takes all the weight. */
const OFFSET_KM = 25;
/** No degree of latitude is shorter. */
const KM_PER_DEGREE = 111;

/** Particles are near log-normal. Averaged as they are, one site's dust storm would be spread over all its neighbours. */
const AVERAGED_AS_LOGS: ReadonlySet<EnvironmentVariable> = new Set(['pm10', 'pm2.5']);

const logs = new WeakMap<Series, Float32Array>();

function logsOf(series: Series): Float32Array {
  if (!logs.has(series)) logs.set(series, series.values.map(Math.log1p));
  return logs.get(series)!;
}

export interface Neighbour {
  readonly series: Series;
  readonly weight: number;
}

/** The stations in range, nearest first. */
export function neighboursOf(stations: readonly Series[], position: Position): Neighbour[] {
  const neighbours: Neighbour[] = [];
  for (const series of stations) {
    if (Math.abs(series.latitude - position.latitude) * KM_PER_DEGREE > RANGE_KM) continue;
    const km = distanceKm(position, series);
    if (km <= RANGE_KM) neighbours.push({ series, weight: (km + OFFSET_KM) ** -POWER });
  }
  return neighbours.sort((a, b) => b.weight - a.weight);
}

/** For each day from `first` to `last`, the weighted mean of the nearest stations that have a value, or NaN. */
export function interpolate(
  variable: EnvironmentVariable,
  neighbours: readonly Neighbour[],
  first: number,
  last: number,
): Float64Array {
  const days = Math.max(0, last - first + 1);
  const asLogs = AVERAGED_AS_LOGS.has(variable);
  const [sums, weights, used] = [new Float64Array(days), new Float64Array(days), new Uint8Array(days)];
  let open = days;
  for (const { series, weight } of neighbours) {
    if (open === 0) break;
    const values = asLogs ? logsOf(series) : series.values;
    const shift = first - series.first;
    const end = Math.min(days, values.length - shift);
    for (let day = Math.max(0, -shift); day < end; day++) {
      const value = values[day + shift]!;
      if (Number.isNaN(value) || used[day] === MAX_STATIONS) continue;
      sums[day]! += weight * value;
      weights[day]! += weight;
      if (++used[day]! === MAX_STATIONS) open--;
    }
  }
  for (let day = 0; day < days; day++) {
    const mean = sums[day]! / weights[day]!;
    sums[day] = asLogs ? Math.expm1(mean) : mean;
  }
  return sums;
}
