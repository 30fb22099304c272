import { ForechartError } from '../platform/errors.js';
import { DAY_MS } from '../platform/time.js';
import { type Cohort, readLabels } from '../sources/meds/meds.js';
import { valueSetOf } from '../terminology/value-sets.js';
import { compareText, type Timeline, type TimelineEvent, type Visit } from '../timeline/timeline.js';
import type { Example, Occasion } from './task.js';

export interface AuditExample extends Example {
  readonly cohort: string;
  readonly split: string;
  /** By label. A cohort need not have every label for every visit. */
  readonly truth: (boolean | undefined)[];
}

/** Where a label's truth comes from: files under a cohort's `tasks/`, or else the visit's own codes. */
export interface LabelSource {
  readonly folder?: string | undefined;
  readonly codes?: readonly string[] | undefined;
}

/** The public cohorts whose diagnoses were reported by households, so that a missing one proves little. */
export const PUBLIC_SURVEYS = ['nhanes', 'meps-years', 'meps-visits', 'meps-visits-icd9'];

/** The visit that ends at `at`, or else the last to begin of those that hold it. */
export function auditedVisit({ visits }: Timeline, at: number): Visit | undefined {
  return (
    visits.find(({ end }) => end === at) ?? visits.findLast(({ start, end }) => start <= at && at <= (end ?? start))
  );
}

/** The diagnoses filed under the visit, and those under none from its start until a day after it. With no visit, the last day's. */
export function ownDiagnoses({ events }: Timeline, { at, visit }: Occasion, knownBy: number): TimelineEvent[] {
  const [from, to] = visit ? [visit.start, (visit.end ?? at) + DAY_MS] : [at - DAY_MS, at];
  return events.filter(
    ({ kind, known, time, undated, visit: id }) =>
      kind === 'diagnosis' &&
      known <= knownBy &&
      (visit && id !== undefined ? id === visit.id : !undated && time >= from && time <= to),
  );
}

/** Each finished visit that has a diagnosis, at its end. An office visit is given a day for its results. */
export function codedVisits(timeline: Timeline): Example[] {
  return timeline.visits
    .filter(({ state }) => state === 'finished')
    .map((visit) => {
      const end = visit.end ?? visit.start;
      return { timeline, visit, at: visit.code === 'Visit/IP' ? end : Math.max(end, visit.start + DAY_MS) };
    })
    .filter((example) => ownDiagnoses(timeline, example, Infinity).length > 0);
}

/** A person's coded visits; or, in a survey that files nothing under a visit, each date with a diagnosis or a drug. */
export function companionExamples(timeline: Timeline): Example[] {
  const events = timeline.events.filter(({ kind, undated }) => (kind === 'diagnosis' || kind === 'drug') && !undated);
  if (events.some(({ visit }) => visit !== undefined)) return codedVisits(timeline);
  return [...new Set(events.map(({ time }) => time))].map((at) => ({ timeline, at }));
}

/**
 * The rows of the cohort's label files, or its coded visits if it has none, by person and time. A label with no files
 * is true where the visit has one of its codes, and unknown where the visit has no diagnosis at all.
 */
export async function readAuditExamples(cohort: Cohort, labels: readonly LabelSource[]): Promise<AuditExample[]> {
  const people = new Map(
    [...cohort.splits].flatMap(([split, timelines]) =>
      timelines.map((timeline) => [timeline.patientId, { split, timeline, cohort: cohort.name }] as const),
    ),
  );
  const filed = new Map<string, AuditExample>();
  const byCodes = new Map<number, readonly string[]>();
  for (const [label, { folder, codes }] of labels.entries()) {
    const rows = folder === undefined ? [] : await readLabels(cohort.dir, folder);
    if (rows.length === 0 && codes) byCodes.set(label, codes);
    for (const { patientId, at, value } of rows) {
      const person = people.get(patientId);
      if (!person) continue;
      const key = `${patientId} ${at}`;
      if (!filed.has(key)) filed.set(key, { ...person, at, visit: auditedVisit(person.timeline, at), truth: [] });
      filed.get(key)!.truth[label] = value;
    }
  }
  const examples: AuditExample[] =
    filed.size > 0 || byCodes.size === 0
      ? [...filed.values()]
      : [...people.values()].flatMap((person) =>
          codedVisits(person.timeline).map((one) => ({ ...person, ...one, truth: [] })),
        );
  for (const [label, codes] of byCodes) {
    const has = valueSetOf(codes);
    for (const example of examples) {
      const own = ownDiagnoses(example.timeline, example, Infinity);
      if (own.length > 0) example.truth[label] = own.some(({ code }) => has(code));
    }
  }
  return examples.sort((a, b) => compareText(a.timeline.patientId, b.timeline.patientId) || a.at - b.at);
}

export function noLabelsError({ dir }: Cohort, labels: readonly LabelSource[]): ForechartError {
  const folders = labels.flatMap(({ folder }) => (folder ? `tasks/${folder}` : [])).join(', ');
  const lacks = [
    ...(folders ? [`no labels for its people in ${folders}`] : []),
    ...(labels.some(({ codes }) => codes) ? ['no finished visit with a diagnosis'] : []),
  ];
  return new ForechartError(
    'invalid-input',
    `${dir} has ${lacks.join(', and ') || "no label files, and a survey's codes label nothing"}`,
  );
}

export type Hidden = 'history' | 'drugs';

/** The example as it would be at a first admission, or at a site whose drugs are not mapped. */
export function hiding<T extends Example>(example: T, ...parts: Hidden[]): T {
  const { timeline, visit, at } = example;
  const from = (visit?.start ?? at) - DAY_MS;
  const isPast = ({ kind, time, visit: id }: TimelineEvent): boolean =>
    !(visit && id === visit.id) && (kind === 'diagnosis' || time < from);
  const events = timeline.events.filter(
    (event) => !(parts.includes('history') && isPast(event)) && !(parts.includes('drugs') && event.kind === 'drug'),
  );
  return { ...example, timeline: { ...timeline, events } };
}
