// What a chart's visits were for.

import { groupBy } from '../../platform/groups.js';
import { YEAR_MS } from '../../platform/time.js';
import type { ValueSet } from '../../terminology/value-sets.js';
import { isOverBy } from '../../timeline/hospital.js';
import type { Timeline, TimelineEvent, Visit } from '../../timeline/timeline.js';
import { setOf } from '../codes.js';
import { type Definition, isIn } from './definition.js';

const byVisit = new WeakMap<Timeline, Map<string | undefined, TimelineEvent[]>>();

/** The visit's confirmed diagnoses that were known by then. */
export function diagnosesOf(timeline: Timeline, visit: Visit, at = Infinity): TimelineEvent[] {
  if (!byVisit.has(timeline)) {
    const diagnoses = timeline.events.filter(({ kind, provisional }) => kind === 'diagnosis' && !provisional);
    byVisit.set(
      timeline,
      groupBy(diagnoses, ({ visit }) => visit),
    );
  }
  return (byVisit.get(timeline)!.get(visit.id) ?? []).filter(({ known }) => known <= at);
}

/** Whether the visit's primary diagnosis is in the set. Undefined if the chart does not tell. */
export function hasPrimary(
  timeline: Timeline,
  visit: Visit,
  has: ValueSet,
  unranked: Definition['unranked'],
  at?: number,
): boolean | undefined {
  const diagnoses = diagnosesOf(timeline, visit, at);
  const matching = diagnoses.filter(({ code }) => has(code));
  if (diagnoses.some(({ rank }) => rank === 1)) return matching.some(({ rank }) => rank === 1);
  if (matching.every(({ rank }) => rank !== undefined)) return false;
  if (unranked === 'primary') return true;
  const hasUnmapped = timeline.omissions.some((lost) => lost.kind === 'diagnosis' && lost.visit === visit.id);
  return matching.length === diagnoses.length && !hasUnmapped ? true : undefined;
}

export interface Uses {
  /** The visits that are the outcome, by start. */
  readonly sure: readonly Visit[];
  /** Those that have its diagnosis, and no way to tell whether that was the primary one. */
  readonly unsure: readonly Visit[];
}

/** A person's hospital use of the kind that the task predicts: by the diagnoses known at `at`, or with hindsight. */
export function usesOf({ outcome, unranked }: Definition, timeline: Timeline, at?: number): Uses {
  const visits = timeline.visits.filter((visit) => visit.state !== 'planned' && isIn(outcome.settings, visit));
  const { primary } = outcome;
  const verdicts = groupBy(visits, (visit) => !primary || hasPrimary(timeline, visit, setOf(primary), unranked, at));
  return { sure: verdicts.get(true) ?? [], unsure: verdicts.get(undefined) ?? [] };
}

/** How many such visits the year before had. */
export function usesInLastYear(definition: Definition, timeline: Timeline, at: number): number {
  return usesOf(definition, timeline, at).sure.filter((visit) => isOverBy(visit, at) && at - visit.start < YEAR_MS)
    .length;
}
