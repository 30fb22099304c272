import { DAY_MS, parseSpan, utcDay } from '../../platform/time.js';
import type { Timeline } from '../../timeline/timeline.js';
import { setOf } from '../codes.js';
import type { Criterion, Definition } from './definition.js';

/**
 * When a person is predicted for: on the task's dates, or else at the end of their first visit day in the cohort and of
 * each next one that is `indexSpacingDays` later. Whether a day is chosen depends on nothing after it. TransformEHR
 * takes the last visit, which only hindsight can pick out, and which falls just before the outcome in those who have it.
 */
export function indexTimesOf({ indexDates, indexSpacingDays, requires }: Definition, timeline: Timeline): number[] {
  if (indexDates.length > 0) return indexDates.map((date) => parseSpan(date)!.last);
  const days = visitDays(timeline);
  // Whoever is never seen in the cohort keeps one time, so that the attrition can name the rule that they fail.
  let next = Math.min(utcDay(entryOf(requires, timeline)), days.at(-1) ?? Infinity);
  const times: number[] = [];
  for (const day of days) {
    if (day < next) continue;
    times.push((day + 1) * DAY_MS - 1);
    next = day + indexSpacingDays;
  }
  return times;
}

/** The days on which a visit ended or a diagnosis was recorded, since many cohorts have no rows for visits. */
function visitDays({ visits, events }: Timeline): number[] {
  const times = [
    ...visits.filter(({ state }) => state === 'finished').map(({ start, end = start }) => end),
    ...events.filter(({ kind, undated }) => kind === 'diagnosis' && !undated).map(({ known }) => known),
  ];
  return [...new Set(times.map(utcDay))].sort((a, b) => a - b);
}

/** When the person first had a code for each of the requirements. */
function entryOf(requires: readonly Criterion[], { events }: Timeline): number {
  const firsts = requires.map(({ codes }) => {
    const has = setOf(codes);
    return events.reduce((first, { code, known }) => (known < first && has(code) ? known : first), Infinity);
  });
  return Math.max(...firsts);
}
