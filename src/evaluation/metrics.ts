import { addOutcome, forEachScore, noOutcomes, type Outcomes } from '../learners/outcomes.js';

/** By example, then label. */
export type Predictions = readonly ArrayLike<number>[];

/** Each label's scores, split by the truth. An example that lacks the label is left out. */
export function outcomesByLabel(
  examples: readonly { readonly truth: readonly (boolean | undefined)[] }[],
  predictions: Predictions,
  labels: number,
): Outcomes[] {
  return Array.from({ length: labels }, (_, label) => {
    const outcomes = noOutcomes();
    examples.forEach(({ truth }, row) => {
      if (truth[label] !== undefined) addOutcome(outcomes, predictions[row]![label]!, truth[label]);
    });
    return outcomes;
  });
}

/** The chance that a positive outscores a negative, a tie counting half. Undefined with one class. */
export function auroc(outcomes: Outcomes): number | undefined {
  let [below, wins] = [0, 0];
  forEachScore(outcomes, (_, positives, negatives) => {
    wins += positives * (below + negatives / 2);
    below += negatives;
  });
  const pairs = outcomes.positives.length * outcomes.negatives.length;
  return pairs > 0 ? wins / pairs : undefined;
}

/** The area under the precision-recall steps. Undefined with no positives. */
export function averagePrecision(outcomes: Outcomes): number | undefined {
  const total = outcomes.positives.length;
  let [positivesLeft, casesLeft, sum] = [total, total + outcomes.negatives.length, 0];
  forEachScore(outcomes, (_, positives, negatives) => {
    sum += (positives * positivesLeft) / casesLeft;
    positivesLeft -= positives;
    casesLeft -= positives + negatives;
  });
  return total > 0 ? sum / total : undefined;
}

/** The share of `targets` among the k best of the `eligible` labels. A tie goes to the earlier label. */
export function recallAt(
  k: number,
  scores: ArrayLike<number>,
  targets: readonly number[],
  eligible: (label: number) => boolean = () => true,
): number {
  const found = targets.filter((target) => {
    let ahead = 0;
    for (let label = 0; label < scores.length && ahead < k; label++) {
      const isAhead = label < target ? scores[label]! >= scores[target]! : scores[label]! > scores[target]!;
      if (isAhead && eligible(label)) ahead++;
    }
    return ahead < k;
  });
  return found.length / targets.length;
}

export function mean(values: readonly number[]): number | undefined {
  return values.length > 0 ? values.reduce((sum, value) => sum + value, 0) / values.length : undefined;
}

export function median(values: readonly number[]): number | undefined {
  const sorted = values.toSorted((a, b) => a - b);
  return mean(sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1));
}

/** Predictions of about the same size, and how often they came true. */
export interface Band {
  readonly from: number;
  readonly to: number;
  readonly cases: number;
  readonly predicted: number;
  readonly observed: number;
}

/** `edges` rise from 0 to 1. An empty band is left out. */
export function calibrationBands(groups: readonly Outcomes[], edges: readonly number[]): Band[] {
  const sums = edges.slice(1).map((to, i) => ({ from: edges[i]!, to, cases: 0, predicted: 0, observed: 0 }));
  function add(probability: number, occurred: number): void {
    const band = sums.find(({ to }) => probability < to) ?? sums.at(-1)!;
    band.cases++;
    band.predicted += probability;
    band.observed += occurred;
  }
  for (const { positives, negatives } of groups) {
    for (const probability of positives) add(probability, 1);
    for (const probability of negatives) add(probability, 0);
  }
  return sums
    .filter(({ cases }) => cases > 0)
    .map((band) => ({ ...band, predicted: band.predicted / band.cases, observed: band.observed / band.cases }));
}
