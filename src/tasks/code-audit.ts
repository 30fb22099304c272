import { ForechartError } from '../platform/errors.js';
import { DAY_MS } from '../platform/time.js';
import type { Cohort } from '../sources/population/cohort.js';
import { valueSetOf } from '../terminology/value-sets.js';
import { compareText, type Timeline, type TimelineEvent, type Visit } from '../timeline/timeline.js';
import { labelledRows, type Row, type Source } from './labels.js';
import type { Example, Occasion } from './task.js';

export interface AuditExample extends Example {
  readonly cohort: string;
  readonly split: string;
  /** By label. A cohort need not have every label for every visit. */
  readonly truth: (boolean | undefined)[];
  /** Its person was drawn for having a label, so it serves only to fit weights. */
  readonly isExtra?: true;
}

/** Where a label's truth comes from: files under a cohort's `tasks/`, or else the visit's own codes. */
export interface LabelSource {
  readonly folder?: string | undefined;
  readonly codes?: readonly string[] | undefined;
}

/** The public cohorts whose diagnoses were reported by households, so that a missing one proves little. */
export const PUBLIC_SURVEYS = ['nhanes', 'meps-years', 'meps-visits', 'meps-visits-icd9'];

/** The visit that ends at `at`, or else the last to begin of those that hold it. */
function auditedVisit({ visits }: Timeline, at: number): Visit | undefined {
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
function codedVisits(timeline: Timeline): Example[] {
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

export type LabelledVisit = Omit<AuditExample, 'cohort' | 'split'>;

/**
 * The function returned gives a person's rows of the label files by time, or their coded visits if there are no such
 * files. A label with no files is true where the visit has one of its codes, and unknown where it has no diagnosis at all.
 */
export async function auditReader(
  source: Source,
  labels: readonly LabelSource[],
): Promise<(timeline: Timeline) => LabelledVisit[]> {
  const filed: (Map<string, Row[]> | undefined)[] = [];
  for (const { folder } of labels) filed.push(await labelledRows(source, folder));
  const byCodes = labels.flatMap(({ codes }, label) =>
    codes && !filed[label] ? { label, has: valueSetOf(codes) } : [],
  );
  const isByVisit = byCodes.length > 0 && !filed.some(Boolean);
  return (timeline) => {
    const byTime = new Map<number, LabelledVisit>();
    filed.forEach((rows, label) => {
      for (const { at, occurred } of rows?.get(timeline.patientId) ?? []) {
        if (!byTime.has(at)) byTime.set(at, { timeline, at, visit: auditedVisit(timeline, at), truth: [] });
        byTime.get(at)!.truth[label] = occurred;
      }
    });
    const examples = isByVisit
      ? codedVisits(timeline).map((one): LabelledVisit => ({ ...one, truth: [] }))
      : [...byTime.values()];
    for (const example of byCodes.length > 0 ? examples : []) {
      const own = ownDiagnoses(timeline, example, Infinity);
      for (const { label, has } of own.length > 0 ? byCodes : [])
        example.truth[label] = own.some(({ code }) => has(code));
    }
    return examples.sort((a, b) => a.at - b.at);
  };
}

/** By person and time. */
export async function readAuditExamples(cohort: Cohort, labels: readonly LabelSource[]): Promise<AuditExample[]> {
  const examplesOf = await auditReader(cohort, labels);
  return [...cohort.splits]
    .flatMap(([split, people]) =>
      people.flatMap(examplesOf).map((example) => ({ ...example, split, cohort: cohort.name })),
    )
    .sort((a, b) => compareText(a.timeline.patientId, b.timeline.patientId));
}

export function noLabelsError({ dir }: Source, labels: readonly LabelSource[]): ForechartError {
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
