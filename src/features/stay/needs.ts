import { z } from 'zod';
import { LABS } from './concepts.js';
import type { Stay } from './stay.js';

const count = z.int().nonnegative();

/** What a visit must have before a low score says anything: so many results of these tests (or of any), and drugs. */
export const needsSchema = z.strictObject({
  tests: z.array(z.string().startsWith('LOINC/')).optional(),
  results: count.default(1),
  drugs: count.default(0),
});
export type Needs = z.output<typeof needsSchema>;

const NEEDS: Partial<Record<string, Needs>> = {
  E11: { tests: [LABS.glucose, LABS.fastingGlucose, LABS.hba1c], results: 1, drugs: 1 },
  N18: { tests: [LABS.creatinine], results: 1, drugs: 0 },
  N17: { tests: [LABS.creatinine], results: 2, drugs: 0 },
  I10: { results: 0, drugs: 1 },
  I50: { results: 0, drugs: 1 },
};

/** For a label whose recipe does not say. */
export function usualNeeds(code: string): Needs {
  return NEEDS[code] ?? { results: 1, drugs: 1 };
}

export function meetsNeeds(stay: Stay, { tests = [...stay.tests], results, drugs }: Needs): boolean {
  const measured = tests.reduce((sum, test) => sum + stay.results(test).during.length, 0);
  return measured >= results && stay.drugs.during.length >= drugs;
}
