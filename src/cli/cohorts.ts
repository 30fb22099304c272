import { coverageOf } from '../evaluation/coverage.js';
import { formatCoverage } from '../evaluation/format.js';
import { type Cohort, cohortOf, type ReadOptions } from '../sources/meds/meds.js';
import { withPopulation } from '../sources/population/open.js';
import { reportReading } from './reading.js';

export { reportReading };

/** Reads inputs of any format into memory, and prints how much of each could be mapped. */
export async function readCohorts(inputs: readonly string[], { split, terminology }: ReadOptions): Promise<Cohort[]> {
  const cohorts: Cohort[] = [];
  for (const input of inputs) {
    await withPopulation(input, { terminology }, async (population) => {
      const cohort = await cohortOf(population, split);
      reportReading(population);
      console.log(`${formatCoverage(cohort.name, coverageOf(cohort))}\n`);
      cohorts.push(cohort);
    });
  }
  return cohorts;
}
