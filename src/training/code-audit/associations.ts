// Sparse logistic models of which drugs and diagnoses go with a label.

import { PERSON_FEATURE_NAMES } from '../../features/stay/companions.js';
import { DRUGS } from '../../features/stay/concepts.js';
import { fitLogistic } from '../../learners/logistic.js';
import type { Random } from '../../learners/random.js';
import { type SparseMatrix, submatrix } from '../../learners/sparse.js';
import type { Design } from '../design.js';
import type { SparseFit } from './learner.js';

const MIN_ROWS_TOGETHER = 5;
/** A log-likelihood ratio that chance reaches about once in ten thousand tries. */
const MIN_EVIDENCE = 7.5;
/** More rows without the label are sampled, and weighted to stand for the rest. */
const MAX_NEGATIVES = 20_000;
const PENALTY = 1;
/** A smaller weight is not worth its place in the bundle. */
const MIN_WEIGHT = 0.2;
/** A treatment has this many takers, of whom this share have the label, at this many times the odds of similar people. */
const TREATMENT = { takers: 30, share: 0.6, odds: 8 };

export interface Association extends SparseFit {
  readonly treatedBy: Record<string, number>;
}

/** By column, how many of the rows have it. */
export function countRows(x: SparseMatrix, rows: Iterable<number>): Int32Array {
  const counts = new Int32Array(x.columns);
  for (const row of rows) for (let k = x.starts[row]!; k < x.starts[row + 1]!; k++) counts[x.indices[k]!]!++;
  return counts;
}

export interface AssociationTask {
  readonly positives: readonly number[];
  readonly negatives: readonly number[];
  /** `countRows` of both. */
  readonly totals: Int32Array;
  readonly mayRead: (name: string) => boolean;
  readonly maxFeatures: number;
}

/** Age, sex, and the tokens that are most surely commoner with the label than without. */
export function fitAssociation({ x, columns }: Design, task: AssociationTask, random: Random): Association {
  const { positives, negatives, totals } = task;
  const together = countRows(x, positives);
  const prevalence = positives.length / (positives.length + negatives.length);
  const evidence = columns.map(({ name }, column) => {
    const [cases, rows] = [together[column]!, totals[column]!];
    if (PERSON_FEATURE_NAMES.includes(name)) return Infinity;
    if (cases < MIN_ROWS_TOGETHER || cases <= rows * prevalence || !task.mayRead(name)) return 0;
    const term = (count: number, share: number): number => (count > 0 ? count * Math.log(count / (rows * share)) : 0);
    return term(cases, prevalence) + term(rows - cases, 1 - prevalence);
  });
  const candidates = [...columns.keys()]
    .filter((column) => evidence[column]! >= MIN_EVIDENCE)
    .sort((a, b) => evidence[b]! - evidence[a]! || a - b)
    .slice(0, PERSON_FEATURE_NAMES.length + task.maxFeatures)
    .sort((a, b) => a - b);

  const chance = Math.min(1, Math.max(MAX_NEGATIVES, 2 * positives.length) / negatives.length);
  const rows = positives.concat(negatives.filter(() => random() < chance));
  const y = new Uint8Array(rows.length).fill(1, 0, positives.length);
  const weights = Float64Array.from(y, (value) => (value ? 1 : 1 / chance));
  const fit = (indices: readonly number[]): ReturnType<typeof fitLogistic> =>
    fitLogistic(
      { x: submatrix(x, rows, indices), y, weights },
      { penalties: indices.map(() => PENALTY), coupledColumns: indices.length, tolerance: 1e-3 },
    );
  const first = fit(candidates);
  const indices = candidates.filter((column, i) => evidence[column] === Infinity || first.weights[i]! >= MIN_WEIGHT);
  const { intercept, weights: values } = fit(indices);

  const treatments = indices.flatMap((column, i) => {
    const [{ name, kind }, takers] = [columns[column]!, totals[column]!];
    const share = together[column]! / takers;
    const isClear = takers >= TREATMENT.takers && share >= TREATMENT.share && values[i]! >= Math.log(TREATMENT.odds);
    // On a ward, short-acting insulin is often a sliding scale.
    return kind === 'drug' && isClear && !DRUGS.shortActingInsulin(name)
      ? [[name, Number(share.toFixed(2))] as const]
      : [];
  });
  return { intercept, indices, values, treatedBy: Object.fromEntries(treatments) };
}
