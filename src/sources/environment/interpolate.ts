// Inverse distance weighting (Shepard 1968). docs/environment.md says how the constants were chosen.

import { distanceKm } from '../../timeline/places.js';
import type { Position } from '../../timeline/timeline.js';
import type { Series } from './store.js';

export const RANGE_KM = 100;
const MAX_STATIONS = 8;
const POWER = 2;
/** Added to each distance. A station is itself a noisy sample of its surroundings, so none takes all the weight. */
const OFFSET_KM = 25;
/** No degree of latitude is shorter. */
const KM_PER_DEGREE = 111;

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
export function interpolate(neighbours: readonly Neighbour[], first: number, last: number): Float64Array {
  const result = new Float64Array(Math.max(0, last - first + 1));
  for (let day = first; day <= last; day++) {
    let sum = 0;
    let weights = 0;
    for (let next = 0, used = 0; next < neighbours.length && used < MAX_STATIONS; next++) {
      const { series, weight } = neighbours[next]!;
      const index = day - series.first;
      if (index < 0 || index >= series.values.length) continue;
      const value = series.values[index]!;
      if (Number.isNaN(value)) continue;
      sum += weight * value;
      weights += weight;
      used++;
    }
    result[day - first] = sum / weights;
  }
  return result;
}
