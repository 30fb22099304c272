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

/** A column, and where its bins lie in a histogram, which holds one column's after another's. */
export interface BinnedColumn {
  readonly column: number;
  readonly cuts: readonly number[];
  readonly first: number;
  /** Zero's bin stays empty: its sums are what the others leave of the total. */
  readonly zero: number;
  readonly end: number;
}

/** Compressed sparse rows whose entries are their bins' places in a histogram. */
export interface BinnedMatrix {
  readonly columns: readonly BinnedColumn[];
  readonly starts: Int32Array;
  readonly places: Int32Array;
}

export const histogramLength = (columns: readonly BinnedColumn[]): number => columns.at(-1)?.end ?? 0;

/** Leaves out the columns that have too few entries to fill a leaf. */
export function binMatrix(x: SparseMatrix, byColumn: SparseMatrix, minLeafRows: number): BinnedMatrix {
  let end = 0;
  const all = columnCuts(byColumn, QUANTILES).map((cuts, column) => {
    if (byColumn.starts[column + 1]! - byColumn.starts[column]! < minLeafRows) return undefined;
    const first = end;
    end += (cuts.length + 1) * SUMS;
    return { column, cuts, first, zero: first + binOf(cuts, 0) * SUMS, end };
  });
  const starts = new Int32Array(x.rows + 1);
  const places = new Int32Array(x.indices.length);
  for (let r = 0, size = 0; r < x.rows; r++) {
    for (let k = x.starts[r]!; k < x.starts[r + 1]!; k++) {
      const column = all[x.indices[k]!];
      if (column && x.values[k] !== 0) places[size++] = column.first + binOf(column.cuts, x.values[k]!) * SUMS;
    }
    starts[r + 1] = size;
  }
  return { columns: all.filter((column) => column !== undefined), starts, places };
}

/**
 * The function returned gives the matrix with only some of its columns, good until the next call. Copying them costs
 * less than reading the others at every depth of a tree.
 */
export function columnSelector(whole: BinnedMatrix): (chosen: readonly BinnedColumn[]) => BinnedMatrix {
  const starts = new Int32Array(whole.starts.length);
  const places = new Int32Array(whole.places.length);
  const moved = new Int32Array(histogramLength(whole.columns));
  return (chosen) => {
    if (chosen.length === whole.columns.length) return whole;
    moved.fill(-1);
    let next = 0;
    const columns = chosen.map(({ column, cuts, first, zero, end }) => {
      const shift = next - first;
      for (let at = first; at < end; at += SUMS) moved[at] = at + shift;
      next = end + shift;
      return { column, cuts, first: first + shift, zero: zero + shift, end: next };
    });
    copyMoved(whole, moved, starts, places);
    return { columns, starts, places };
  };
}

/** Copies the entries whose bins have a new place in `moved`. */
function copyMoved(from: BinnedMatrix, moved: Int32Array, starts: Int32Array, places: Int32Array): void {
  const { starts: oldStarts, places: oldPlaces } = from;
  for (let r = 1, k = 0, size = 0; r < starts.length; r++) {
    const last = oldStarts[r]!;
    // Reading four entries before writing any lets the reads overlap.
    for (; k + 3 < last; k += 4) {
      const a = moved[oldPlaces[k]!]!;
      const b = moved[oldPlaces[k + 1]!]!;
      const c = moved[oldPlaces[k + 2]!]!;
      const d = moved[oldPlaces[k + 3]!]!;
      size = append(places, append(places, append(places, append(places, size, a), b), c), d);
    }
    for (; k < last; k++) size = append(places, size, moved[oldPlaces[k]!]!);
    starts[r] = size;
  }
}

/** Gives the new size. A negative place is left to be overwritten, which spares a branch that cannot be predicted. */
function append(places: Int32Array, size: number, place: number): number {
  places[size] = place;
  return size + (~place >>> 31);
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
  columns: readonly BinnedColumn[],
  total: Sums,
  limits: SplitLimits,
): Split | undefined {
  const { gradient, hessian, rows } = total;
  const { l2, minLeafRows } = limits;
  const minWeight = Math.max(limits.minLeafWeight, MIN_HESSIAN);
  const unsplit = -gradient * newtonStep(total, l2);
  let bestScore = unsplit + MIN_GAIN;
  let best: Split | undefined;
  for (const { column, cuts, first, zero, end } of columns) {
    // Summing inwards from each end never needs zero's own bin.
    for (let step = -SUMS; step <= SUMS; step += 2 * SUMS) {
      let g = 0;
      let h = 0;
      let count = 0;
      for (let at = step > 0 ? first : end - SUMS; at !== zero; at += step) {
        g += histogram[at]!;
        h += histogram[at + 1]!;
        count += histogram[at + 2]!;
        if (count < minLeafRows || h < minWeight) continue;
        if (rows - count < minLeafRows || hessian - h < minWeight) break;
        const score = (g * g) / (h + l2) + ((gradient - g) * (gradient - g)) / (hessian - h + l2);
        if (score <= bestScore) continue;
        bestScore = score;
        const side = { gradient: g, hessian: h, rows: count };
        const threshold = cuts[(at - first) / SUMS - (step > 0 ? 0 : 1)]!;
        best = { column, threshold, gain: score - unsplit, left: step > 0 ? side : subtractSums(total, side) };
      }
    }
  }
  return best;
}
