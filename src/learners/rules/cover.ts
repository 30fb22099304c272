import { forEachRow, type RowSet } from './rows.js';

/** What a row is still worth to the next rule, each time that one explains it. */
const WORTH_LEFT = 0.3;

/**
 * Chooses few rules that between them explain the rows that matter, several times over: each in turn is the one that adds
 * the most. `worth` is by row. A rule's gain only falls, so it is worked out again only while it could be the best.
 */
export function chooseCover<Rule>(
  rules: readonly Rule[],
  { rowsOf, meritOf }: { rowsOf(this: void, rule: Rule): RowSet; meritOf(this: void, rule: Rule): number },
  worth: ArrayLike<number>,
  { maxRules, minGain }: { readonly maxRules: number; readonly minGain: number },
): Rule[] {
  const left = Float64Array.from(worth);
  const bounds = new Float64Array(rules.length).fill(Infinity);
  const chosen: Rule[] = [];
  while (chosen.length < maxRules) {
    let [best, bestGain] = [-1, minGain];
    for (const index of Array.from(bounds.keys()).sort((a, b) => bounds[b]! - bounds[a]! || a - b)) {
      if (bounds[index]! <= bestGain) break;
      let gain = 0;
      forEachRow(rowsOf(rules[index]!), (row) => (gain += left[row]!));
      bounds[index] = gain * meritOf(rules[index]!);
      if (bounds[index] > bestGain) [best, bestGain] = [index, bounds[index]];
    }
    if (best < 0) break;
    chosen.push(rules[best]!);
    bounds[best] = 0;
    forEachRow(rowsOf(rules[best]!), (row) => (left[row]! *= WORTH_LEFT));
  }
  return chosen;
}
