// The thresholds that the tree learners may split at.

import { rowOf, type SparseMatrix } from './sparse.js';

/**
 * By column, ascending: up to `quantiles` values that divide its entries evenly, and two more that give zero, which
 * the matrix leaves out, a bin of its own. `byColumn` is the matrix transposed.
 */
export function columnCuts(byColumn: SparseMatrix, quantiles: number): number[][] {
  return Array.from({ length: byColumn.rows }, (_, column) => {
    const sorted = rowOf(byColumn, column).values.toSorted();
    const cuts = new Set([0, sorted[binOf(sorted, 0) - 1] ?? 0]);
    const count = Math.min(quantiles, sorted.length);
    for (let i = 0; i < count; i++) cuts.add(sorted[Math.floor((i * sorted.length) / count)]!);
    return [...cuts].sort((a, b) => a - b);
  });
}

/** A value is in the first bin whose cut it does not exceed, or else in one more bin after them. */
export function binOf(cuts: ArrayLike<number>, value: number): number {
  let low = 0;
  for (let high = cuts.length; low < high;) {
    const middle = (low + high) >> 1;
    if (value > cuts[middle]!) low = middle + 1;
    else high = middle;
  }
  return low;
}
