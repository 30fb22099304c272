// Days of early warning (the paper's aim 2).

import { topRisk, type WarningPercent } from '../../bundle/warning.js';
import { DAY_MS, utcDay } from '../../platform/time.js';
import type { WarningModel } from '../../scoring/warning/scorer.js';
import { usesOf } from '../../tasks/warning/visits.js';
import type { Timeline, Visit } from '../../timeline/timeline.js';
import type { Chosen } from '../sample.js';

const endOf = (day: number): number => (day + 1) * DAY_MS - 1;

export interface HospitalUser {
  readonly timeline: Timeline;
  readonly uses: readonly Visit[];
  /** The paper's D: the day of their last use. */
  readonly day: number;
}

/** Someone with the outcome who was in the cohort on its eve: nobody warns of a use that is the first sign of the disease. */
export function hospitalUser(
  { description, cohortFault }: WarningModel,
  { timeline, takes }: Chosen,
): HospitalUser | undefined {
  const uses = usesOf(description.warning, timeline).sure;
  const day = utcDay(uses.at(-1)?.start ?? NaN);
  const isDue = uses.length > 0 && takes(endOf(day - description.warning.horizonDays));
  return isDue && !cohortFault(timeline, endOf(day - 1)) ? { timeline, uses, day } : undefined;
}

/** False where the data dates every use to one day of the year. */
export function areDated(users: readonly HospitalUser[]): boolean {
  return new Set(users.map(({ day }) => new Date(endOf(day)).toISOString().slice(5, 10))).size > 1;
}

/** The function returned says whether the model would flag the patient at the end of a day. */
export function flagger(model: WarningModel, percent: WarningPercent): (timeline: Timeline, day: number) => boolean {
  const least = topRisk(model.description, percent);
  return (timeline, day) =>
    !model.cohortFault(timeline, endOf(day)) && model.score(timeline, endOf(day)).probabilities[0]! >= least;
}

/**
 * From the first day of the horizon before D on which the patient is flagged, to their first use after that day.
 * Zero if they never are.
 */
export function daysOfWarning(
  { timeline, uses, day }: HospitalUser,
  isFlagged: ReturnType<typeof flagger>,
  horizonDays: number,
): number {
  for (let first = day - horizonDays; first < day; first++) {
    if (isFlagged(timeline, first)) return utcDay(uses.find(({ start }) => start > endOf(first))!.start) - first;
  }
  return 0;
}
