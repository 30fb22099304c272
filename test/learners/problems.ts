import type { BoostingSettings } from '../../src/learners/boosting.js';
import { sigmoid } from '../../src/learners/logistic.js';
import { addOutcome, noOutcomes, type Outcomes } from '../../src/learners/outcomes.js';
import { seededRandom } from '../../src/learners/random.js';
import { type Dataset, type SparseRow, stackRows } from '../../src/learners/sparse.js';
import { leafValue, type Tree } from '../../src/learners/tree.js';

export const BOOSTING: BoostingSettings = {
  trees: 60,
  learningRate: 0.1,
  leaves: 7,
  minLeafRows: 10,
  minLeafWeight: 0,
  l2: 1,
  columnShare: 1,
  rowShare: 1,
  patience: 15,
  seed: 1,
};

export const sparse = (dense: readonly number[]): SparseRow => ({
  indices: [...dense.keys()].filter((j) => dense[j] !== 0),
  values: dense.filter((value) => value !== 0),
});

/** Half of the entries are zero. Column 0 raises the odds, 1 lowers them, 2 and 3 act together, and the rest are noise. */
export function problem(seed: number, rows: number, columns: number): Dataset & { dense: number[][] } {
  const random = seededRandom(seed);
  const entry = () => (random() < 0.5 ? 0 : Math.fround(3 * random() - 1));
  const dense = Array.from({ length: rows }, () => Array.from({ length: columns }, entry));
  return {
    dense,
    x: stackRows(rows, columns, (r) => sparse(dense[r])),
    y: Uint8Array.from(dense, (x) => Number(random() < sigmoid(2 * x[0] - 1.5 * x[1] + x[2] * x[3] - 1))),
    weights: Float64Array.from(dense, () => 1 + Math.floor(3 * random())),
  };
}

export function marginsOf(trees: readonly Tree[], dense: readonly number[][]): number[] {
  return dense
    .map((row) => Float32Array.from(row))
    .map((x) => trees.reduce((sum, tree) => sum + leafValue(tree, x), 0));
}

export function outcomesOf(scores: ArrayLike<number>, y: ArrayLike<number | boolean>): Outcomes {
  const outcomes = noOutcomes();
  for (let i = 0; i < scores.length; i++) addOutcome(outcomes, scores[i], Boolean(y[i]));
  return outcomes;
}

export function largestGap(a: ArrayLike<number>, b: ArrayLike<number>): number {
  if (a.length !== b.length || a.length === 0) return Infinity;
  return Array.from(a).reduce((gap, value, i) => Math.max(gap, Math.abs(value - b[i])), 0);
}
