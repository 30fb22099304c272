import { DAY_MS } from '../platform/time.js';
import { readLabels } from '../sources/meds/labels.js';
import type { Cohort } from '../sources/population/cohort.js';
import { lastRecordOf, type Timeline } from '../timeline/timeline.js';

/** An index time, and whether the outcome followed it. */
export interface Row {
  readonly at: number;
  readonly occurred: boolean;
}

/** Where people come from. */
export interface Source extends Pick<Cohort, 'name' | 'dir'> {
  /** Their charts were cut off here, so no label may speak of a later time. */
  readonly until?: number;
}

/** Whether a prediction at this time is wanted. */
export type Takes = (at: number) => boolean;
export const ANY_TIME: Takes = () => true;

/** Why someone has no row, where only some times are wanted. */
export const OUT_OF_PERIOD = 'with no index time in the period';

export function lastRecordAmong(people: readonly Timeline[], earlier = -Infinity): number {
  return people.reduce((end, timeline) => Math.max(end, lastRecordOf(timeline)), earlier);
}

/** By person, the rows of the label files under `tasks/FOLDER`. Undefined if there are none. */
export async function labelledRows(
  { dir, until = Infinity }: Source,
  folder: string | undefined,
  horizonDays = 0,
): Promise<Map<string, Row[]> | undefined> {
  const rows = new Map<string, Row[]>();
  for (const { patientId, at, value } of folder === undefined ? [] : await readLabels(dir, folder)) {
    if (!rows.has(patientId)) rows.set(patientId, []);
    if (at + horizonDays * DAY_MS < until) rows.get(patientId)!.push({ at, occurred: value });
  }
  return rows.size > 0 ? rows : undefined;
}
