import { type CohortOptions, readCohort } from '../../src/sources/population/cohort.js';

/** The Timelines of an input, or of one of its splits. */
export async function readMeds(dir: string, options?: CohortOptions) {
  return [...(await readCohort(dir, options)).splits.values()].flat();
}
