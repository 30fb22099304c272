// 95% intervals for the shares that a blinded review estimates.

const TAIL = 0.025;
const CELLS = 20_000;

export interface Share {
  readonly hits: number;
  readonly cases: number;
  /** Null with no cases. */
  readonly rate: number | null;
  readonly low: number;
  readonly high: number;
}

export type Estimate = Omit<Share, 'hits' | 'cases'>;

/**
 * Quantiles of Beta(hits + ½, misses + ½). With p = sin²θ its density is proportional to sin^(2·hits)θ · cos^(2·misses)θ,
 * which has no pole at either end, so the midpoint rule integrates it well.
 */
function jeffreysQuantile(hits: number, misses: number): (probability: number) => number {
  const step = Math.PI / 2 / CELLS;
  const logs = Float64Array.from({ length: CELLS }, (_, cell) => {
    const angle = (cell + 0.5) * step;
    return 2 * (hits * Math.log(Math.sin(angle)) + misses * Math.log(Math.cos(angle)));
  });
  const peak = logs.reduce((a, b) => Math.max(a, b));
  const masses = logs.map((log) => Math.exp(log - peak));
  const total = masses.reduce((a, b) => a + b);
  return (probability) => {
    let [cell, left] = [0, probability * total];
    while (left > masses[cell]!) left -= masses[cell++]!;
    return Math.sin((cell + left / masses[cell]!) * step) ** 2;
  };
}

/** A share with its Jeffreys interval, which is stretched to 0 or 1 when the share is 0 or 1. */
export function shareOf(hits: number, cases: number): Share {
  if (cases === 0) return { hits, cases, rate: null, low: 0, high: 1 };
  const quantile = jeffreysQuantile(hits, cases - hits);
  const [low, high] = [hits === 0 ? 0 : quantile(TAIL), hits === cases ? 1 : quantile(1 - TAIL)];
  return { hits, cases, rate: hits / cases, low, high };
}

/**
 * The share in a population of `size` from samples of its strata, with the interval that the method of variance estimates
 * recovery (MOVER) makes of theirs. A stratum with no case could hold anything: it leaves no rate, and widens the bounds.
 */
export function stratifiedShare(strata: readonly { size: number; share: Share }[], size: number): Estimate {
  if (size === 0) return { rate: null, low: 0, high: 1 };
  let [rate, below, above, unknown] = [0, 0, 0, 0];
  for (const { share, size: members } of strata) {
    const weight = members / size;
    if (share.rate === null) {
      unknown += weight;
      continue;
    }
    rate += weight * share.rate;
    below += (weight * (share.rate - share.low)) ** 2;
    above += (weight * (share.high - share.rate)) ** 2;
  }
  return {
    rate: unknown > 0 ? null : rate,
    low: Math.max(0, rate - Math.sqrt(below)),
    high: Math.min(1, rate + Math.sqrt(above) + unknown),
  };
}
