import { ForechartError } from '../../platform/errors.js';
import type { Terminology } from '../../terminology/terminology.js';
import type { Definition } from './definition.js';

/** Why no chart could ever have this token, if none could. `numeric` is for a rule that compares results. */
function faultOf(token: string, numeric: boolean, terminology: Terminology): string | undefined {
  const [system = '', code = ''] = token.split('/');
  const codings = [{ system, code }];
  if (system === 'LOINC') {
    const test = terminology.measurement(codings);
    if ('code' in test) return test.code === token ? undefined : `is read as ${test.code}: name that`;
    return numeric ? 'is not among the tests whose numbers are read (mappings/loinc.tsv)' : undefined;
  }
  if (numeric) return 'has no result for atLeast to compare';
  if (system === 'ICD10CM' && code.length >= 3 && !terminology.icd10cm.has(code)) return 'is no ICD-10-CM code';
  if (system === 'RxNorm' && !terminology.drug(codings).includes(token)) {
    return 'is not among the ingredients (mappings/rxnorm-ingredients.tsv)';
  }
  return undefined;
}

/** A rule that can never apply would pass unnoticed, so it is refused. */
export function checkCodes({ outcomes, requires }: Definition, terminology: Terminology): void {
  function check(place: string, { codes, atLeast }: { codes: readonly string[]; atLeast?: number }): void {
    for (const token of codes) {
      const fault = faultOf(token, atLeast !== undefined, terminology);
      if (fault) throw new ForechartError('invalid-config', `In the task's ${place}, ${token} ${fault}`);
    }
  }
  for (const criterion of requires) check(`requirement ${criterion.name}`, criterion);
  for (const [key, { codes, except, exclusions, riskFactors, raisedBy }] of Object.entries(outcomes)) {
    const others = [...codes, ...except, ...raisedBy, ...exclusions.flatMap(({ explainedBy }) => explainedBy)];
    for (const list of [{ codes: others }, ...exclusions, ...riskFactors]) check(`outcome ${key}`, list);
  }
}
