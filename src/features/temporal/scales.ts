// Features as a model's columns. Each is put on a scale of its own quantiles, so that neither skew nor an outlier sways a
// linear model, and its median is zero, so that a row of rare codes stays sparse.

import { z } from 'zod';

export const scaleSchema = z.object({
  /** Rising values, each one step up the scale from the last. */
  knots: z.array(z.number()).min(1),
  /** The knot that is zero. */
  centre: z.int().nonnegative(),
});

export type Scale = z.output<typeof scaleSchema>;

/** About evenly spaced for a normal distribution. */
const QUANTILES = [0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1];
const STEP = 0.5;
/** A scale ends this many rows short of the extremes, which are often errors, and could point to a person. */
const ROWS_BEYOND = 9;

/** `known` are the values that are not NaN, and there must be one. */
export function fitScale(known: Float32Array): Scale {
  const sorted = known.slice().sort();
  const margin = Math.min(ROWS_BEYOND, (sorted.length - 1) >> 1);
  const at = (share: number): number => {
    const index = Math.round(share * (sorted.length - 1));
    return Number(sorted[Math.max(margin, Math.min(sorted.length - 1 - margin, index))]!.toPrecision(5));
  };
  const knots = [...new Set(QUANTILES.map(at))];
  return { knots, centre: knots.indexOf(at(0.5)) };
}

function scaled({ knots, centre }: Scale, value: number): number {
  if (value === knots[centre]) return 0;
  let above = 0;
  while (above < knots.length && knots[above]! < value) above++;
  if (above === 0) return -centre * STEP;
  if (above === knots.length) return (above - 1 - centre) * STEP;
  return (above - centre - (knots[above]! - value) / (knots[above]! - knots[above - 1]!)) * STEP;
}

/** Feature f has two columns: 2f for its value, and 2f + 1 to say that it is unknown. */
export const COLUMNS_PER_FEATURE = 2;

export function encodeValues(
  values: ArrayLike<number>,
  scales: readonly Scale[],
): { indices: number[]; values: number[] } {
  const row = { indices: [] as number[], values: [] as number[] };
  for (let feature = 0; feature < scales.length; feature++) {
    const isUnknown = Number.isNaN(values[feature]);
    const value = isUnknown ? STEP : scaled(scales[feature]!, values[feature]!);
    if (value === 0) continue;
    row.indices.push(COLUMNS_PER_FEATURE * feature + Number(isUnknown));
    row.values.push(Math.fround(value));
  }
  return row;
}
