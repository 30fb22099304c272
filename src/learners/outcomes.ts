/** Scores, apart by whether the event came. */
export interface Outcomes {
  readonly positives: number[];
  readonly negatives: number[];
}

export const noOutcomes = (): Outcomes => ({ positives: [], negatives: [] });

export function addOutcome(outcomes: Outcomes, score: number, occurred: boolean): void {
  (occurred ? outcomes.positives : outcomes.negatives).push(score);
}

/** Calls `visit` once for each distinct score, lowest first, with how many cases of each class have it. */
export function forEachScore(
  outcomes: Outcomes,
  visit: (score: number, positives: number, negatives: number) => void,
): void {
  const positives = new Float64Array(outcomes.positives).sort();
  const negatives = new Float64Array(outcomes.negatives).sort();
  if (Number.isNaN(positives.at(-1)) || Number.isNaN(negatives.at(-1))) throw new TypeError('A score is NaN');
  for (let p = 0, n = 0; p < positives.length || n < negatives.length;) {
    const score = Math.min(positives[p] ?? Infinity, negatives[n] ?? Infinity);
    const firstPositive = p;
    const firstNegative = n;
    while (positives[p] === score) p++;
    while (negatives[n] === score) n++;
    visit(score, p - firstPositive, n - firstNegative);
  }
}
