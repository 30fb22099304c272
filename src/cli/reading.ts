import { relative } from 'node:path';
import { ignoredFilesIn } from '../sources/fhir/folder.js';
import type { Population } from '../sources/population/open.js';
import { formatTotals } from '../sources/population/tally.js';

const FILES_NAMED = 10;

/** Chart text must not steer the terminal. */
export const printable = (text: string): string => text.replace(/\p{C}/gu, ' ');

/** Says on standard error which files were passed over, and what anyone's chart may lack. */
export function reportUnread({ dir, format, gaps }: Pick<Population, 'dir' | 'format' | 'gaps'>): void {
  const ignored = format === 'FHIR' ? ignoredFilesIn(dir).map((file) => printable(relative(dir, file))) : [];
  const more = ignored.length > FILES_NAMED ? ` and ${ignored.length - FILES_NAMED} more` : '';
  if (ignored.length > 0)
    console.error(
      `Ignored, as not named .ndjson, .jsonl or .json: ${ignored.slice(0, FILES_NAMED).join(', ')}${more}.`,
    );
  for (const { description } of gaps)
    console.error(`Could not read ${description}. Any patient's chart may lack something.`);
}

/** That, after what was set aside. */
export function reportReading(population: Pick<Population, 'dir' | 'format' | 'gaps' | 'totals'>): void {
  if (population.totals.setAside > 0) console.error(formatTotals(population.totals));
  reportUnread(population);
}
