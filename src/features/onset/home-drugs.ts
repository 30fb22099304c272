import type { TimelineEvent, Visit } from '../../timeline/timeline.js';

/**
 * The events, in order of time, less the drugs of stays and emergency visits: those that name one, and those that name
 * no known visit and fall after its start and by its end. The start itself is left out, and a finished visit with no
 * end holds nothing, because a survey gives a year's prescriptions and admissions the same date.
 */
export function withoutHospitalDrugs(events: readonly TimelineEvent[], visits: readonly Visit[]): TimelineEvent[] {
  const isHospital = ({ code, state }: Visit): boolean => code !== 'Visit/OP' && state !== 'planned';
  const admissions = visits.filter(isHospital);
  const inHospital = new Map<string | undefined, boolean>(visits.map((visit) => [visit.id, isHospital(visit)]));
  let [next, until] = [0, -Infinity];
  return events.filter(({ kind, visit, time, undated, atHome }) => {
    if (kind !== 'drug' || atHome) return true;
    for (; next < admissions.length && admissions[next]!.start < time; next++) {
      const { start, end, state } = admissions[next]!;
      until = Math.max(until, end ?? (state === 'open' ? Infinity : start));
    }
    return !(inHospital.get(visit) ?? (!undated && time <= until));
  });
}
