// Eligibility, the same for training and for serving.

import { DAY_MS, utcDay } from '../../platform/time.js';
import { notInHospital } from '../../timeline/hospital.js';
import {
  ageInYears,
  findVisit,
  isAtLeast,
  knownAt,
  type Timeline,
  type TimelineEvent,
} from '../../timeline/timeline.js';
import { setOf } from '../codes.js';
import type { Criterion, Definition, Exclusion, Outcome } from './definition.js';

/** A diagnosis that is only suspected is no onset. */
function onsetEvents({ codes, except }: Outcome, { events }: Timeline): TimelineEvent[] {
  const [has, isExcepted] = [setOf(codes), setOf(except)];
  return events.filter(({ code, provisional }) => !provisional && has(code) && !isExcepted(code));
}

/** When the outcome first became known, if it ever did. */
export function onsetOf(outcome: Outcome, timeline: Timeline): number {
  return onsetEvents(outcome, timeline).reduce((first, { known }) => Math.min(first, known), Infinity);
}

/** When the first visit with the outcome began, which may be well before it was coded. */
export function presentationOf(outcome: Outcome, timeline: Timeline): number {
  const startOf = (id?: string): number => (id === undefined ? undefined : findVisit(timeline, id))?.start ?? Infinity;
  return onsetEvents(outcome, timeline).reduce(
    (first, { known, visit }) => Math.min(first, known, startOf(visit)),
    Infinity,
  );
}

/** Whether the chart shows this by then. */
export function meets(criterion: Criterion, timeline: Timeline, at: number): boolean {
  return groundsFor(criterion, timeline, at).length > 0;
}

/** Why nobody is predicted for in this state, whatever the outcome. */
export function personFault(
  { minimumAge, minimumHistory }: Definition,
  timeline: Timeline,
  at: number,
): string | undefined {
  if ((timeline.death ?? Infinity) <= at) return 'died before the index time';
  if (!((ageInYears(timeline, at) ?? -1) >= minimumAge)) return `under ${minimumAge}, or of unknown age`;
  const known = knownAt(timeline, at);
  const days = (at - (known[0]?.time ?? at)) / DAY_MS;
  return known.length < minimumHistory.events || days < minimumHistory.days ? 'too little history' : undefined;
}

/** The chart entries by which the criterion applies; none if it does not. */
export function groundsFor(criterion: Criterion, { events, visits }: Timeline, at: number): TimelineEvent[] {
  const { codes, atLeast, onDays, withinDays = Infinity, outsideHospital } = criterion;
  const has = setOf(codes);
  let grounds = events.filter(
    ({ code, time, known, provisional, ongoing }) =>
      known <= at && !provisional && (ongoing || at - time <= withinDays * DAY_MS) && has(code),
  );
  if (grounds.length === 0) return grounds;
  if (outsideHospital) grounds = notInHospital(grounds, visits, at);
  if (atLeast !== undefined)
    grounds = (onDays === 1 ? grounds.slice(-1) : grounds).filter((event) => isAtLeast(event, atLeast));
  return new Set(grounds.map(({ time }) => utcDay(time))).size >= onDays ? grounds : [];
}

export function isExplained({ explainedBy }: Exclusion, { events }: Timeline, at: number): boolean {
  const has = setOf(explainedBy);
  return events.some(({ code, known }) => known <= at && has(code));
}
