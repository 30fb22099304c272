import { ForechartError } from '../../platform/errors.js';
import { assertEnvironment } from '../../scoring/warning/scorer.js';
import type { Environment } from '../../sources/environment/environment.js';
import { faultOf } from '../../tasks/codes.js';
import type { Terminology } from '../../terminology/terminology.js';
import type { WarningRecipe } from './recipe.js';

/** A criterion or an attribute that no chart could ever have would pass unnoticed, so it is refused. */
export function checkWarningRecipe(
  { warning, library }: WarningRecipe,
  terminology: Terminology,
  environment: Environment,
): void {
  if (environment.variables.length === 0) assertEnvironment(library, environment, 'The task');
  function check(place: string, tokens: readonly string[] = [], needsNumbers = false): void {
    for (const token of tokens) {
      const fault = faultOf(token, needsNumbers && token.startsWith('LOINC/'), terminology);
      if (fault) throw new ForechartError('invalid-config', `In the task's ${place}, ${token} ${fault}`);
    }
  }
  for (const { name, codes, except, unless, withSecondary = [], withDrug } of warning.cohort.anyOf) {
    check(`criterion "${name}"`, [...codes, ...except, ...unless, ...withSecondary, ...(withDrug?.codes ?? [])]);
  }
  check('outcome', warning.outcome.primary);
  for (const [key, { codes, answers, unit }] of Object.entries(library.attributes)) {
    check(`attribute ${key}`, codes, !answers);
    const other = codes?.find((token) => unit && (terminology.unit(token) ?? unit) !== unit);
    if (other) {
      throw new ForechartError(
        'invalid-config',
        `In the task's attribute ${key}, ${other} is read in ${terminology.unit(other)}, not ${unit}`,
      );
    }
  }
}
