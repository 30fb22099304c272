import { coverageOf } from '../evaluation/coverage.js';
import { formatCoverage } from '../evaluation/format.js';
import { type Cohort, readCohort, type ReadOptions } from '../sources/meds/meds.js';

/** Reads MEDS folders, and prints how much of each could be mapped. */
export async function readCohorts(dirs: readonly string[], options: ReadOptions): Promise<Cohort[]> {
  const cohorts: Cohort[] = [];
  for (const dir of dirs) {
    const cohort = await readCohort(dir, options);
    console.log(`${formatCoverage(cohort.name, coverageOf(cohort))}\n`);
    cohorts.push(cohort);
  }
  return cohorts;
}
