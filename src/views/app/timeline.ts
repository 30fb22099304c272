// A chart as the patient page draws it.

import { referenceRange } from '../../features/stay/reference-ranges.js';
import { isEvent, type Point } from '../../features/temporal/series.js';
import { THRESHOLDS, type Threshold } from '../../findings/audit/thresholds.js';
import { groupBy } from '../../platform/groups.js';
import { once } from '../../platform/memo.js';
import { isoDate, utcDay } from '../../platform/time.js';
import type { Model } from '../../scoring/model.js';
import type { Chart } from '../../sources/fhir/chart.js';
import { labelOf, listOf } from '../../sources/fhir/elements.js';
import type { Terminology } from '../../terminology/terminology.js';
import { ageInYears, bareCode, type Timeline, type TimelineEvent, type Visit } from '../../timeline/timeline.js';
import type * as Api from './api.js';

const ADULT_AGE = 18;

const SETTINGS = {
  'Visit/IP': { setting: 'inpatient', title: 'Hospital stay' },
  'Visit/ER': { setting: 'emergency', title: 'Emergency visit' },
  'Visit/OP': { setting: 'outpatient', title: 'Outpatient visit' },
} as const;

export function visitOf({ id, code, start, end, state }: Visit, chart: Chart): Api.Visit {
  const [type] = listOf(chart.all('Encounter').get(id)?.type);
  return { id, ...SETTINGS[code], ...(type && { title: labelOf(type).label }), start, end, state };
}

function visitIndexes({ visits }: Timeline): Map<string | undefined, number> {
  return new Map(visits.flatMap(({ id, parts = [] }, index) => [id, ...parts].map((each) => [each, index] as const)));
}

/** Finds events and visits on the page's timeline. */
export type Locate = (points: readonly Point[], visitIds?: readonly string[]) => Api.Pointer;

export function locatorOf(timeline: Timeline): Locate {
  const { events } = timeline;
  const indexes = once(() => new Map(events.map((event, index) => [event, index])));
  const bySource = once(() => groupBy(events.keys(), (index) => events[index]!.source));
  const visits = visitIndexes(timeline);

  // A computed result, such as an eGFR, is a copy of the event that it was computed from.
  function indexOf(event: TimelineEvent): number | undefined {
    const own = indexes().get(event);
    if (own !== undefined) return own;
    const kin = bySource().get(event.source) ?? [];
    return kin.find((index) => events[index]!.code === event.code) ?? kin[0];
  }
  const distinct = (found: readonly (number | undefined)[]): number[] =>
    [...new Set(found)].filter((index) => index !== undefined).sort((a, b) => a - b);

  return (points, visitIds = []) => ({
    entries: distinct(points.filter(isEvent).map(indexOf)),
    visits: distinct(
      [...visitIds, ...points.flatMap((point) => (isEvent(point) ? [] : point.visit))].map((id) => visits.get(id)),
    ),
  });
}

function conceptOf({ kind, code }: TimelineEvent, terminology: Terminology): Api.Concept {
  const title = terminology.title(code) ?? code.replace('/', ' ');
  return { kind, system: code.slice(0, code.indexOf('/')), code: bareCode(code), title, unit: terminology.unit(code) };
}

function detailsOf(event: TimelineEvent, utcDate: string): Api.EntryDetails | undefined {
  const { undated, answer, comparator, provisional, resolved, ongoing } = event;
  const [date, billed] = [event.date === utcDate ? undefined : event.date, event.basis === 'billed'];
  if (!(undated || date || answer || comparator || billed || provisional || resolved || ongoing)) return undefined;
  const all = { undated, date, answer, comparator, billed, provisional, resolved, ongoing };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

/** The audit's thresholds, then those at which an onset model takes a disease to be there already. */
function thresholdsOf(models: Iterable<Model>): Threshold[] {
  const exclusions = [...models].flatMap(({ onset }) =>
    Object.values(onset?.onset.outcomes ?? {}).flatMap(({ exclusions }) => exclusions),
  );
  const ofOnset = exclusions.flatMap(({ name, codes, atLeast }) =>
    atLeast === undefined ? [] : codes.map((test) => ({ test, side: 'atLeast' as const, value: atLeast, label: name })),
  );
  const all = groupBy([...Object.values(THRESHOLDS), ...ofOnset], ({ test, value }) => `${test} ${value}`);
  return [...all.values()].map(([first]) => first!);
}

function rangeOf(code: string): Api.LabSeries['range'] {
  const range = referenceRange(code);
  return range && { low: range[0] > 0 ? range[0] : undefined, high: range[1] < Infinity ? range[1] : undefined };
}

export function timelineOf(
  timeline: Timeline,
  chart: Chart,
  { terminology, models, now }: { terminology: Terminology; models: Iterable<Model>; now: number },
): Api.Timeline {
  const { events } = timeline;
  const byCode = groupBy(events.keys(), (index) => events[index]!.code);
  const conceptIndexes = new Map([...byCode.keys()].map((code, index) => [code, index]));
  const visits = visitIndexes(timeline);

  const details: Record<number, Api.EntryDetails> = {};
  let [day, date] = [NaN, ''];
  events.forEach((event, index) => {
    if (utcDay(event.time) !== day) [day, date] = [utcDay(event.time), isoDate(event.time)];
    const own = detailsOf(event, date);
    if (own) details[index] = own;
  });

  // Both the ranges and the criteria are an adult's.
  const isAdult = (ageInYears(timeline, now) ?? ADULT_AGE) >= ADULT_AGE;
  const thresholds = groupBy(isAdult ? thresholdsOf(models) : [], ({ test }) => test);
  const labs = [...byCode].flatMap(([code, indexes], concept) => {
    const entries = indexes.filter(
      (index) => events[index]!.kind === 'measurement' && events[index]!.value !== undefined,
    );
    if (entries.length === 0) return [];
    const own = (thresholds.get(code) ?? []).map(({ value, side, label }) => ({ value, side, label }));
    return { concept, entries, range: isAdult ? rangeOf(code) : undefined, thresholds: own };
  });

  return {
    concepts: [...byCode.values()].map(([first]) => conceptOf(events[first!]!, terminology)),
    entries: {
      concept: events.map(({ code }) => conceptIndexes.get(code)!),
      time: events.map(({ time }) => time),
      value: events.map(({ value }) => value ?? null),
      visit: events.map(({ visit }) => visits.get(visit) ?? -1),
      source: events.map(({ source = '' }) => source),
      details,
    },
    visits: timeline.visits.map((visit) => visitOf(visit, chart)),
    labs,
  };
}

export function unmappedOf({ omissions }: Timeline): Api.PatientPage['unmapped'] {
  const groups = groupBy(omissions, ({ kind, reason, label, coding }) => `${kind} ${reason} ${coding} ${label}`);
  return [...groups.values()]
    .map((group) => {
      const { kind, reason, label, coding } = group[0]!;
      return { kind, reason, label, coding, count: group.length };
    })
    .sort((a, b) => b.count - a.count);
}
