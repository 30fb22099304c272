// The share of each group of people that a draw can afford.

/** What each group would take in full, in bytes. */
export interface Sizes {
  /** The people who have a row. */
  readonly active: number;
  /** Those who have none, and those of a cohort to pretrain on. */
  readonly idle: number;
  /** By outcome, those of the active who have it, with only the rows that do. */
  readonly cases: readonly number[];
}

/** Each is from 0 to 1, and no outcome's is below `active`. */
export type Rates = Sizes;

/** Beside the active people's 1, for all the outcomes together. */
const WEIGHT_OF_CASES = 0.5;
const HALVINGS = 60;

/** Shares the bytes out by weight. What a small group does not need goes to the others, so a rare outcome is kept whole. */
export function ratesWithin(bytes: number, sizes: Sizes, idleWeight: number): Rates {
  function ratesAt(level: number): Rates {
    const rateOf = (weight: number, size: number): number => (size > 0 ? Math.min(1, (level * weight) / size) : 1);
    const active = rateOf(1, sizes.active);
    return {
      active,
      idle: rateOf(idleWeight, sizes.idle),
      cases: sizes.cases.map((size) => Math.max(active, rateOf(WEIGHT_OF_CASES / sizes.cases.length, size))),
    };
  }
  const costOf = ({ active, idle, cases }: Rates): number =>
    cases.reduce((sum, rate, j) => sum + (rate - active) * sizes.cases[j]!, active * sizes.active + idle * sizes.idle);

  let [low, high] = [0, bytes / Math.min(idleWeight, WEIGHT_OF_CASES / (sizes.cases.length || 1), 1)];
  for (let step = 0; step < HALVINGS; step++) {
    const middle = (low + high) / 2;
    if (costOf(ratesAt(middle)) <= bytes) low = middle;
    else high = middle;
  }
  return ratesAt(low);
}
