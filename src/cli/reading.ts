import { formatTotals, type Population } from '../sources/population/open.js';

/** Says on standard error what was set aside, and what anyone's chart may lack. */
export function reportReading({ totals, gaps }: Pick<Population, 'totals' | 'gaps'>): void {
  if (totals.setAside > 0) console.error(formatTotals(totals));
  for (const { description } of gaps)
    console.error(`Could not read ${description}. Any patient's chart may lack something.`);
}
