// Who is in an early-warning task's cohort, the same for training and for serving.

import { DAY_MS, utcDay } from '../../platform/time.js';
import type { Environment } from '../../sources/environment/environment.js';
import { isOverBy } from '../../timeline/hospital.js';
import { distanceKm, homeAt, primaryCareAt } from '../../timeline/places.js';
import { ageInYears, type Timeline, type TimelineEvent } from '../../timeline/timeline.js';
import { setOf } from '../codes.js';
import { type Criterion, type Definition, isIn, type SiteCare } from './definition.js';
import { diagnosesOf, hasPrimary } from './visits.js';

/** A criterion that holds, and the chart entries by which it does. */
export interface Grounds {
  readonly criterion: Criterion;
  readonly events: readonly TimelineEvent[];
}

function eventsFor(criterion: Criterion, { unranked }: Definition, timeline: Timeline, at: number): TimelineEvent[] {
  const { settings, primary, withSecondary, withDrug, times, withinDays = Infinity } = criterion;
  const [isListed, isExcepted] = [setOf(criterion.codes), setOf(criterion.except)];
  const has = (code: string): boolean => isListed(code) && !isExcepted(code);
  const known = (wanted: (code: string) => boolean): TimelineEvent[] =>
    timeline.events.filter(
      (event) => event.known <= at && wanted(event.code) && !event.provisional && !event.localForm,
    );

  let events = known(has).filter(({ time }) => at - time < withinDays * DAY_MS);
  if (events.length > 0 && known(setOf(criterion.unless)).length > 0) return [];
  if (settings && events.length > 0) {
    const candidates = new Set(events.map(({ visit }) => visit));
    const visits = timeline.visits.filter(
      (visit) =>
        candidates.has(visit.id) &&
        isIn(settings, visit) &&
        isOverBy(visit, at) &&
        (!primary || hasPrimary(timeline, visit, has, unranked, at)) &&
        (!withSecondary || diagnosesOf(timeline, visit, at).some(({ code }) => setOf(withSecondary)(code))),
    );
    const ids = new Set<string | undefined>(visits.map(({ id }) => id));
    events = events.filter(({ visit }) => ids.has(visit));
  }
  if (withDrug && events.length > 0) {
    const drugs = known(setOf(withDrug.codes));
    events = events.filter(({ time }) =>
      drugs.some((drug) => Math.abs(drug.time - time) <= withDrug.withinDays * DAY_MS),
    );
  }
  const occasions = new Set(events.map(({ visit, time }) => (settings ? visit : utcDay(time))));
  return occasions.size >= times ? events : [];
}

/** The criteria that the chart meets by then. */
export function groundsOf(definition: Definition, timeline: Timeline, at: number): Grounds[] {
  return definition.cohort.anyOf
    .map((criterion) => ({ criterion, events: eventsFor(criterion, definition, timeline, at) }))
    .filter(({ events }) => events.length > 0);
}

export interface CohortTest {
  /** Those who fail it, in words. */
  readonly name: string;
  passes(this: void, timeline: Timeline, at: number): boolean;
}

function siteTests({ hospitals, withinKm, primaryCare }: SiteCare, environment: Environment): CohortTest[] {
  const near: CohortTest = {
    name: `not known to live within ${withinKm} km of the site`,
    passes(timeline, at) {
      const home = homeAt(timeline, at);
      const position = home && environment.locate(home);
      return position !== undefined && hospitals.some((hospital) => distanceKm(hospital, position) <= withinKm);
    },
  };
  const own = Array.isArray(primaryCare) ? new Set(primaryCare) : undefined;
  const cared: CohortTest = {
    name: 'with no primary care provider at the site',
    passes(timeline, at) {
      const provider = primaryCareAt(timeline, at);
      return provider !== undefined && (own?.has(provider) ?? true);
    },
  };
  return primaryCare ? [near, cared] : [near];
}

export interface CohortTests {
  readonly person: readonly CohortTest[];
  readonly disease: readonly CohortTest[];
  readonly site: readonly CohortTest[];
}

export function cohortTests(definition: Definition, environment: Environment): CohortTests {
  const { name, minimumAge, underAge, anyOf, siteCare } = definition.cohort;
  const aged = (limit: number | undefined, words: string, holds: (age: number) => boolean): CohortTest[] =>
    limit === undefined
      ? []
      : [{ name: `${words}, or of unknown age`, passes: (timeline, at) => holds(ageInYears(timeline, at) ?? NaN) }];
  const meetsAny: CohortTest['passes'] = (timeline, at) =>
    anyOf.some((criterion) => eventsFor(criterion, definition, timeline, at).length > 0);
  return {
    person: [
      { name: 'dead by then', passes: ({ death = Infinity }, at) => death > at },
      ...aged(minimumAge, `under ${minimumAge}`, (age) => age >= minimumAge!),
      ...aged(underAge, `${underAge} or more`, (age) => age < underAge!),
    ],
    disease: anyOf.length > 0 ? [{ name: `meeting no criterion for ${name}`, passes: meetsAny }] : [],
    site: siteCare ? siteTests(siteCare, environment) : [],
  };
}

/** The function returned says why a person is not in the cohort at a time, if they are not. */
export function cohortFault(
  definition: Definition,
  environment: Environment,
): (timeline: Timeline, at: number) => string | undefined {
  const { person, disease, site } = cohortTests(definition, environment);
  const tests = [...person, ...disease, ...site];
  return (timeline, at) => tests.find(({ passes }) => !passes(timeline, at))?.name;
}
