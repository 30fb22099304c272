import { DAY_MS } from '../platform/time.js';
import type { TimelineEvent, Visit } from './timeline.js';

/** Those of the events, in order of time, that belong to no stay or emergency visit, by reference or by time. */
export function notInHospital(events: readonly TimelineEvent[], visits: readonly Visit[], at: number): TimelineEvent[] {
  const admissions = visits.filter(({ code, start }) => code !== 'Visit/OP' && start <= at);
  const ids = new Set(admissions.map(({ id }) => id));
  let [next, until] = [0, -Infinity];
  return events.filter(({ visit, time }) => {
    for (; next < admissions.length && admissions[next]!.start - DAY_MS <= time; next++) {
      until = Math.max(until, visitEnd(admissions[next]!, at));
    }
    return visit === undefined ? time > until : !ids.has(visit);
  });
}

const visitEnd = ({ start, end, state }: Visit, at: number): number => end ?? (state === 'open' ? at : start);

/** Whether a visit is a stay may show only once it has ended. */
export function isOverBy({ start, end = start, state }: Visit, at: number): boolean {
  return state === 'finished' && end <= at;
}
