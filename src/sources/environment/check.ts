// Leave-one-station-out validation of the interpolation.

import { groupBy } from '../../platform/groups.js';
import type { EnvironmentVariable } from './environment.js';
import { interpolate, neighboursOf } from './interpolate.js';
import type { Series } from './store.js';

export interface Errors {
  readonly rmse: number;
  readonly mae: number;
}

export interface CheckResult {
  readonly stations: number;
  readonly stationDays: number;
  /** The station-days on which no other station in range had a value. */
  readonly outOfRange: number;
  /** The station-days that both methods could estimate. The errors are over these, and NaN if there are none. */
  readonly compared: number;
  readonly interpolation: Errors;
  readonly regionalMean: Errors;
}

class ErrorSums {
  squares = 0;
  absolutes = 0;

  add(error: number): void {
    this.squares += error ** 2;
    this.absolutes += Math.abs(error);
  }

  over(count: number): Errors {
    return { rmse: Math.sqrt(this.squares / count), mae: this.absolutes / count };
  }
}

function totalsByDay(stations: readonly Series[]): Map<number, { sum: number; count: number }> {
  const totals = new Map<number, { sum: number; count: number }>();
  for (const { first, values } of stations) {
    values.forEach((value, index) => {
      if (Number.isNaN(value)) return;
      const { sum, count } = totals.get(first + index) ?? { sum: 0, count: 0 };
      totals.set(first + index, { sum: sum + value, count: count + 1 });
    });
  }
  return totals;
}

/** Estimates each station of one variable from the others: by interpolation, and as its region's mean that day. */
export function leaveEachOut(variable: EnvironmentVariable, stations: readonly Series[]): CheckResult {
  const [interpolation, regionalMean] = [new ErrorSums(), new ErrorSums()];
  const counts = { stations: stations.length, stationDays: 0, outOfRange: 0, compared: 0 };
  for (const region of groupBy(stations, (station) => station.region).values()) {
    const totals = totalsByDay(region);
    for (const station of region) {
      const { first, values } = station;
      const others = stations.filter((other) => other !== station);
      const estimates = interpolate(variable, neighboursOf(others, station), first, first + values.length - 1);
      values.forEach((value, index) => {
        if (Number.isNaN(value)) return;
        const { sum, count } = totals.get(first + index)!;
        counts.stationDays++;
        if (Number.isNaN(estimates[index])) counts.outOfRange++;
        else if (count > 1) {
          counts.compared++;
          interpolation.add(estimates[index]! - value);
          regionalMean.add((sum - value) / (count - 1) - value);
        }
      });
    }
  }
  const { compared } = counts;
  return { ...counts, interpolation: interpolation.over(compared), regionalMean: regionalMean.over(compared) };
}
