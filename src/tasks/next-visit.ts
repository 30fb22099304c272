import { DAY_MS, utcDay } from '../platform/time.js';
import { categoryOf, type Timeline, type TimelineEvent, type Visit } from '../timeline/timeline.js';
import type { Example } from './task.js';

/** Labels are indexes into the model's list of categories. */
export interface NextVisitExample extends Example {
  readonly positives: readonly number[];
  /** All of the day's diagnoses, of labels or not. */
  readonly diagnoses: readonly TimelineEvent[];
  /** The labels of each earlier day with any, oldest first. */
  earlier(): readonly (readonly number[])[];
  /** All the diagnoses of those days. */
  earlierDiagnoses(): readonly (readonly TimelineEvent[])[];
}

interface CodedDay {
  start: number;
  visit?: Visit;
  readonly labels: Set<number>;
  readonly diagnoses: TimelineEvent[];
}

/** The categories that at least `minPeople` people have, in alphabetical order. */
export function commonCategories(timelines: readonly Timeline[], minPeople: number): string[] {
  const people = new Map<string, number>();
  for (const { events } of timelines) {
    const own = new Set(events.filter(({ kind }) => kind === 'diagnosis').map(({ code }) => categoryOf(code)));
    for (const category of own) people.set(category, (people.get(category) ?? 0) + 1);
  }
  return [...people.keys()].filter((category) => people.get(category)! >= minPeople).sort();
}

/** One example for each day with a label's diagnosis after a person's first, predicted a day before it began. */
export function nextVisitExamples(timelines: readonly Timeline[], labels: readonly string[]): NextVisitExample[] {
  return timelines.flatMap(nextVisitReader(labels));
}

export function nextVisitReader(labels: readonly string[]): (timeline: Timeline) => NextVisitExample[] {
  const indexes = new Map(labels.map((label, index) => [label, index]));
  return (timeline) => {
    const days = codedDays(timeline, indexes);
    const labelsByDay = days.map((day) => [...day.labels]);
    return days.slice(1).map(({ start, visit, diagnoses }, i) => ({
      timeline,
      at: start - DAY_MS,
      visit,
      diagnoses,
      positives: labelsByDay[i + 1]!,
      earlier: () => labelsByDay.slice(0, i + 1),
      earlierDiagnoses: () => days.slice(0, i + 1).map((day) => day.diagnoses),
    }));
  };
}

/** A diagnosis counts for the day on which its visit began: a stay is coded after it ends. */
function codedDays({ events, visits }: Timeline, indexes: ReadonlyMap<string, number>): CodedDay[] {
  const visitsById = new Map(visits.map((visit) => [visit.id, visit]));
  const days = new Map<number, CodedDay>();
  for (const event of events) {
    if (event.kind !== 'diagnosis' || event.undated) continue;
    const visit = event.visit === undefined ? undefined : visitsById.get(event.visit);
    const start = Math.min(event.time, visit?.start ?? Infinity);
    const key = utcDay(start);
    let day = days.get(key);
    if (!day) days.set(key, (day = { start: Infinity, labels: new Set(), diagnoses: [] }));
    day.diagnoses.push(event);
    const label = indexes.get(categoryOf(event.code));
    if (label === undefined) continue;
    if (start < day.start) Object.assign(day, { start, visit });
    day.labels.add(label);
  }
  return [...days.values()].filter(({ labels }) => labels.size > 0).sort((a, b) => a.start - b.start);
}

/** The same visit, once the `given` categories have been entered. Those are no longer positives. */
export function partlyEntered(
  example: NextVisitExample,
  labels: readonly string[],
  given: readonly string[],
): NextVisitExample {
  return {
    ...example,
    entered: example.diagnoses.filter(({ code }) => given.includes(categoryOf(code))),
    positives: example.positives.filter((label) => !given.includes(labels[label]!)),
  };
}

export function categoriesOf(diagnoses: readonly TimelineEvent[]): string[] {
  return [...new Set(diagnoses.map(({ code }) => categoryOf(code)))];
}
