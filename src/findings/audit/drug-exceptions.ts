// Reads mappings/value-sets/drug-exceptions.json.

import { z } from 'zod';
import { shippedPath } from '../../platform/paths.js';
import { readJsonFile } from '../../platform/validate.js';
import { someCodes } from '../../tasks/codes.js';
import { valueSetOf } from '../../terminology/value-sets.js';
import type { TimelineEvent } from '../../timeline/timeline.js';

const valueSet = someCodes.transform(valueSetOf);
const drugRule = z.enum(['still-treated', 'drug-model']);

const { notBeside, notOnRenewal } = readJsonFile(
  z.object({
    notBeside: z.array(z.object({ conditions: valueSet, diagnoses: valueSet, rules: z.array(drugRule) })),
    notOnRenewal: z.array(z.object({ conditions: valueSet })),
  }),
  shippedPath('mappings', 'value-sets', 'drug-exceptions.json'),
  'invalid-config',
);

/** Whether one of the visit's diagnoses keeps the rule from raising the category. */
export function isExcepted(
  rule: z.output<typeof drugRule>,
  category: string,
  stated: readonly TimelineEvent[],
): boolean {
  return notBeside.some(
    ({ conditions, diagnoses, rules }) =>
      rules.includes(rule) && conditions(`ICD10CM/${category}`) && stated.some(({ code }) => diagnoses(code)),
  );
}

/** Whether renewing the category's drug outside a stay is worth a query each year. */
export const isRaisedOnRenewal = (category: string): boolean =>
  !notOnRenewal.some(({ conditions }) => conditions(`ICD10CM/${category}`));
