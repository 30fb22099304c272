// Backward elimination: which few features are essential to the model's accuracy.

import type { WarningMember } from '../../bundle/warning.js';
import { mean } from '../../evaluation/metrics.js';
import { COLUMNS_PER_FEATURE } from '../../features/temporal/scales.js';
import { sample, seededRandom } from '../../learners/random.js';
import { columnMeans, rowOf } from '../../learners/sparse.js';
import { judgeOf } from '../../scoring/warning/members.js';
import type { Progress } from '../progress.js';
import { aurocOf, type Fold } from './folds.js';
import { columnsOf, indexesTo, type Problem, rowsOf } from './table.js';
import { fitTrial, marginsOf, type Trial } from './trial.js';

const ROWS_EXPLAINED = 200;

/** By feature, the mean size of its SHAP value. */
export function importanceOf(members: readonly WarningMember[], { x }: Problem, seed: number): Float64Array {
  const { shap } = judgeOf(members, columnMeans(x));
  const rows = sample(indexesTo(x.rows), ROWS_EXPLAINED, seededRandom(seed));
  const importance = new Float64Array(x.columns / COLUMNS_PER_FEATURE);
  for (const row of rows) {
    shap(rowOf(x, row)).forEach((phi, column) => {
      importance[Math.floor(column / COLUMNS_PER_FEATURE)]! += Math.abs(phi) / rows.length;
    });
  }
  return importance;
}

/** Many features go at a step while there are many, and one at a time at the end. */
const sizeAfter = (size: number): number => Math.floor(size * (size > 100 ? 0.35 : size > 24 ? 0.6 : 0.8));

export interface Elimination {
  /** The cross-validated AUROC at each size, the last one tried among them. */
  readonly path: readonly { readonly features: number; readonly auroc: number }[];
  /** Indexes of features, the most important first. */
  readonly essential: readonly number[];
}

/**
 * Each fold eliminates on its own training rows, so that the rows that judge a size had no say in its features. All the rows
 * together then give the features of the least size that lost no more than `tolerance`.
 */
export function eliminate(
  chosen: Trial,
  problem: Problem,
  folds: readonly Fold[],
  { tolerance, seed }: { readonly tolerance: number; readonly seed: number },
  progress: Progress,
): Elimination {
  const all = indexesTo(problem.x.columns / COLUMNS_PER_FEATURE);
  const sizes = [all.length];
  while (sizeAfter(sizes.at(-1)!) >= 1) sizes.push(sizeAfter(sizes.at(-1)!));

  function step(features: readonly number[], { train, test }: Fold): { ranked: number[]; auroc: number } {
    const [fitted, tested] = [rowsOf(problem, train, columnsOf(features)), rowsOf(problem, test, columnsOf(features))];
    const member = fitTrial(withoutSelection(chosen, features.length), fitted, seed);
    const importance = importanceOf([member], fitted, seed);
    const order = indexesTo(features.length).sort((a, b) => importance[b]! - importance[a]!);
    return { ranked: order.map((index) => features[index]!), auroc: aurocOf(marginsOf(member, tested.x), tested.y) };
  }

  const path: Elimination['path'][number][] = [];
  let rankings = folds.map(() => all);
  let essential = all;
  for (const size of sizes) {
    progress('Backward elimination', path.length, sizes.length);
    const steps = folds.map((fold, index) => step(rankings[index]!.slice(0, size), fold));
    rankings = steps.map(({ ranked }) => ranked);
    path.push({ features: size, auroc: mean(steps.map(({ auroc }) => auroc))! });
    if (path.at(-1)!.auroc < path[0]!.auroc - tolerance) break;
    essential = step(essential.slice(0, size), { train: indexesTo(problem.y.length), test: [] }).ranked;
  }
  progress('Backward elimination', sizes.length, sizes.length);
  return { path, essential };
}

/** A tree must have a few columns to choose from, however few are left. */
const MIN_FEATURES_OFFERED = 6;

/** The trial, for features that have been selected already. */
export function withoutSelection(trial: Trial, features: number): Trial {
  const { columnShare } = trial.settings;
  const offered = columnShare && { columnShare: Math.min(1, Math.max(columnShare, MIN_FEATURES_OFFERED / features)) };
  return { ...trial, selection: 'none', settings: { ...trial.settings, ...(offered || {}) } };
}
