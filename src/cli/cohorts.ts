import { coverageOf } from '../evaluation/coverage.js';
import { formatCoverage } from '../evaluation/format.js';
import { type Cohort, cohortOf, type ReadOptions } from '../sources/meds/meds.js';
import { formatTotals, type Population, withPopulation } from '../sources/population/open.js';

/** Says on standard error what was set aside, and what anyone's chart may lack. */
export function reportReading({ totals, gaps }: Pick<Population, 'totals' | 'gaps'>): void {
  if (totals.setAside > 0) console.error(formatTotals(totals));
  for (const { description } of gaps)
    console.error(`Could not read ${description}. Any patient's chart may lack something.`);
}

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
