import { ForechartError } from '../../platform/errors.js';
import type { Terminology } from '../../terminology/terminology.js';
import { faultOf } from '../codes.js';
import type { Definition } from './definition.js';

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
