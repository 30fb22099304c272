import { type Cohort, readLabels } from '../sources/meds/meds.js';

/** An index time, and whether the outcome followed it. */
export interface Row {
  readonly at: number;
  readonly occurred: boolean;
}

/** By person, the rows of a cohort's label files under `tasks/FOLDER`. Undefined if it has none. */
export async function labelledRows(
  cohort: Cohort,
  folder: string | undefined,
): Promise<Map<string, Row[]> | undefined> {
  const rows = new Map<string, Row[]>();
  for (const { patientId, at, value } of folder === undefined ? [] : await readLabels(cohort.dir, folder)) {
    if (!rows.has(patientId)) rows.set(patientId, []);
    rows.get(patientId)!.push({ at, occurred: value });
  }
  return rows.size > 0 ? rows : undefined;
}
