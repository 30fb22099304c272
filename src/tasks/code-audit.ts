import { ForechartError } from '../platform/errors.js';
import { type Cohort, readLabels } from '../sources/meds/meds.js';
import type { Timeline, Visit } from '../timeline/timeline.js';
import type { Example } from './task.js';

export interface AuditExample extends Example {
  readonly cohort: string;
  readonly split: string;
  /** By label. A cohort need not have every label for every visit. */
  readonly truth: (boolean | undefined)[];
}

/** The visit that ends at `at`, or else the last to begin of those that hold it. */
export function auditedVisit({ visits }: Timeline, at: number): Visit | undefined {
  return (
    visits.find(({ end }) => end === at) ?? visits.findLast(({ start, end }) => start <= at && at <= (end ?? start))
  );
}

/** Joins a cohort's people to its label files, which are named by label under `tasks/`. */
export async function readAuditExamples(cohort: Cohort, labelFolders: readonly string[]): Promise<AuditExample[]> {
  const people = new Map(
    [...cohort.splits].flatMap(([split, timelines]) =>
      timelines.map((timeline) => [timeline.patientId, { split, timeline }] as const),
    ),
  );
  const examples = new Map<string, AuditExample>();
  for (const [label, folder] of labelFolders.entries()) {
    for (const { patientId, at, value } of await readLabels(cohort.dir, folder)) {
      const person = people.get(patientId);
      if (!person) continue;
      const key = `${patientId} ${at}`;
      if (!examples.has(key)) {
        examples.set(key, { ...person, cohort: cohort.name, at, visit: auditedVisit(person.timeline, at), truth: [] });
      }
      examples.get(key)!.truth[label] = value;
    }
  }
  if (examples.size === 0) {
    const folders = labelFolders.map((folder) => `tasks/${folder}`).join(', ');
    throw new ForechartError('invalid-input', `${cohort.dir} has no labels for its people in ${folders}`);
  }
  return [...examples.values()];
}
