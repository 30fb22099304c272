// Sums of gradients by bin, and the best split among them: Chen and Guestrin 2016, equation 7.

import { binOf, columnCuts } from './bins.js';
import type { Range } from './boosting-partition.js';
import type { SparseMatrix } from './sparse.js';

export interface SplitLimits {
  readonly minLeafRows: number;
  /** The least sum of hessians, p (1 − p), in a leaf. */
  readonly minLeafWeight: number;
  /** The penalty on a leaf's squared value. */
  readonly l2: number;
}

export interface Sums {
  readonly gradient: number;
  readonly hessian: number;
  readonly rows: number;
}

export interface Split {
  readonly column: number;
  readonly threshold: number;
  readonly gain: number;
  readonly left: Sums;
}

/** With the two cuts around zero, a column has at most 255 bins, as in LightGBM. */
const QUANTILES = 252;
/** A bin holds the three `Sums`. */
const SUMS = 3;
/** Keeps a leaf of rows that are all but certain from dividing by zero. */
const MIN_HESSIAN = 1e-9;
/** Less than this is rounding. */
const MIN_GAIN = 1e-10;

/** A matrix whose entries are their bins' places in a histogram, which holds one column's bins after another's. */
export interface BinnedMatrix {
  /** The columns with enough entries to fill a leaf. */
  readonly usable: readonly number[];
  readonly cuts: readonly (readonly number[])[];
  /** By column, where its bins begin. One more gives the histogram's length. */
  readonly firsts: Int32Array;
  /** By column, the place of zero's bin. No entry is there: it is what the other bins leave of the total. */
  readonly zeros: Int32Array;
  readonly starts: Int32Array;
  readonly places: Int32Array;
}

export function binMatrix(x: SparseMatrix, byColumn: SparseMatrix, minLeafRows: number): BinnedMatrix {
  const entries = (column: number): number => byColumn.starts[column + 1]! - byColumn.starts[column]!;
  const cuts = columnCuts(byColumn, QUANTILES).map((all, column) => (entries(column) < minLeafRows ? [] : all));
  const usable = [...cuts.keys()].filter((column) => cuts[column]!.length > 0);
  const firsts = new Int32Array(x.columns + 1);
  cuts.forEach(({ length }, column) => (firsts[column + 1] = firsts[column]! + (length && length + 1) * SUMS));
  const placeOf = (column: number, value: number): number => firsts[column]! + binOf(cuts[column]!, value) * SUMS;
  const zeros = Int32Array.from(cuts, (_, column) => placeOf(column, 0));
  const starts = new Int32Array(x.rows + 1);
  const places = new Int32Array(x.indices.length);
  for (let r = 0, size = 0; r < x.rows; r++) {
    for (let k = x.starts[r]!; k < x.starts[r + 1]!; k++) {
      const place = placeOf(x.indices[k]!, x.values[k]!);
      if (place !== zeros[x.indices[k]!]) places[size++] = place;
    }
    starts[r + 1] = size;
  }
  return { usable, cuts, firsts, zeros, starts, places };
}

/** `derivatives` holds each row's gradient and then its hessian. */
export function fillHistogram(
  histogram: Float64Array,
  { starts, places }: BinnedMatrix,
  derivatives: Float64Array,
  order: Int32Array,
  { start, end }: Range,
): Sums {
  histogram.fill(0);
  let gradient = 0;
  let hessian = 0;
  for (let i = start; i < end; i++) {
    const row = order[i]!;
    const g = derivatives[2 * row]!;
    const h = derivatives[2 * row + 1]!;
    gradient += g;
    hessian += h;
    for (let k = starts[row]!, last = starts[row + 1]!; k < last; k++) {
      const at = places[k]!;
      histogram[at]! += g;
      histogram[at + 1]! += h;
      histogram[at + 2]! += 1;
    }
  }
  return { gradient, hessian, rows: end - start };
}

export function subtractHistogram(histogram: Float64Array, part: Float64Array): void {
  for (let at = 0; at < histogram.length; at++) histogram[at]! -= part[at]!;
}

export function subtractSums(whole: Sums, part: Sums): Sums {
  return {
    gradient: whole.gradient - part.gradient,
    hessian: whole.hessian - part.hessian,
    rows: whole.rows - part.rows,
  };
}

/** The value that a leaf's second-order loss is least at. */
export function newtonStep({ gradient, hessian }: Sums, l2: number): number {
  return -gradient / Math.max(hessian + l2, MIN_HESSIAN);
}

export function bestSplit(
  histogram: Float64Array,
  { cuts, firsts, zeros }: BinnedMatrix,
  columns: Int32Array,
  total: Sums,
  limits: SplitLimits,
): Split | undefined {
  const { gradient, hessian, rows } = total;
  const { l2, minLeafRows } = limits;
  const minWeight = Math.max(limits.minLeafWeight, MIN_HESSIAN);
  const unsplit = -gradient * newtonStep(total, l2);
  let bestScore = unsplit + MIN_GAIN;
  let best: Split | undefined;
  for (let i = 0; i < columns.length; i++) {
    const column = columns[i]!;
    const first = firsts[column]!;
    const zero = zeros[column]!;
    // Summing inwards from each end never needs zero's own bin.
    for (let step = -SUMS; step <= SUMS; step += 2 * SUMS) {
      let g = 0;
      let h = 0;
      let count = 0;
      for (let at = step > 0 ? first : firsts[column + 1]! - SUMS; at !== zero; at += step) {
        if (histogram[at + 2] === 0) continue;
        g += histogram[at]!;
        h += histogram[at + 1]!;
        count += histogram[at + 2]!;
        if (count < minLeafRows || h < minWeight) continue;
        if (rows - count < minLeafRows || hessian - h < minWeight) break;
        const score = (g * g) / (h + l2) + ((gradient - g) * (gradient - g)) / (hessian - h + l2);
        if (score <= bestScore) continue;
        bestScore = score;
        const side = { gradient: g, hessian: h, rows: count };
        const threshold = cuts[column]![(at - first) / SUMS - (step > 0 ? 0 : 1)]!;
        best = { column, threshold, gain: score - unsplit, left: step > 0 ? side : subtractSums(total, side) };
      }
    }
  }
  return best;
}
