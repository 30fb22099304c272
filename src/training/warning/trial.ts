// One way to fit a model: a learner, its settings, a feature selection and a treatment of the class imbalance.

import type { WarningLearner, WarningMember } from '../../bundle/warning.js';
import { fitBoosted } from '../../learners/boosting.js';
import { fitForest } from '../../learners/forest.js';
import { fitLogistic } from '../../learners/logistic.js';
import type { Weights } from '../../learners/predictor.js';
import { sample, seededRandom } from '../../learners/random.js';
import { columnMeans, rowOf, type SparseMatrix, stackRows } from '../../learners/sparse.js';
import { LEAF, type Tree } from '../../learners/tree.js';
import { judgeOf } from '../../scoring/warning/members.js';
import type { IMBALANCE_METHODS, SELECTIONS } from './recipe.js';
import { indexesTo, type Problem, rowsOf } from './table.js';

export interface Trial {
  readonly learner: WarningLearner;
  readonly selection: (typeof SELECTIONS)[number];
  readonly imbalance: (typeof IMBALANCE_METHODS)[number];
  /** The learner's, and `kept`: the share of the columns that a selection keeps. */
  readonly settings: Readonly<Record<string, number>>;
}

const RIDGE_PENALTY = 30;
const FOREST_TREES = 200;
/** Over-sampling repeats a positive row no more often than this, which bounds its cost. */
const MAX_COPIES = 3;

function ridge({ x, y }: Problem, penalty: number): ReturnType<typeof fitLogistic> {
  const weights = new Float64Array(y.length).fill(1);
  return fitLogistic({ x, y, weights }, { penalties: new Float64Array(x.columns).fill(penalty), tolerance: 1e-2 });
}

/** By column, its correlation with the label or its standardised ridge weight, up to a common factor. */
function merits(problem: Problem, selection: Trial['selection']): Float64Array {
  const { x, y } = problem;
  const rate = y.reduce((sum, label) => sum + label, 0) / y.length;
  const [squares, covariances] = [new Float64Array(x.columns), new Float64Array(x.columns)];
  for (let row = 0; row < x.rows; row++) {
    for (let k = x.starts[row]!; k < x.starts[row + 1]!; k++) {
      squares[x.indices[k]!]! += x.values[k]! ** 2 / x.rows;
      covariances[x.indices[k]!]! += x.values[k]! * (y[row]! - rate);
    }
  }
  const deviations = columnMeans(x).map((mean, column) => Math.sqrt(Math.max(0, squares[column]! - mean ** 2)));
  const weights = selection === 'ridge' ? ridge(problem, RIDGE_PENALTY).weights : undefined;
  return deviations.map((deviation, column) =>
    Math.abs(weights ? weights[column]! * deviation : deviation && covariances[column]! / deviation),
  );
}

function selectColumns(problem: Problem, { selection, settings }: Trial): number[] {
  const columns = indexesTo(problem.x.columns);
  if (selection === 'none') return columns;
  const merit = merits(problem, selection);
  const varying = columns.filter((column) => merit[column]! > 0).sort((a, b) => merit[b]! - merit[a]!);
  return varying.slice(0, Math.ceil(settings.kept! * varying.length)).sort((a, b) => a - b);
}

/** Either method shifts every log-odds alike, which calibration takes back. */
function balanceRows(y: Uint8Array, { imbalance }: Trial, seed: number): number[] {
  const rows = indexesTo(y.length);
  if (imbalance === 'none') return rows;
  const [positives, negatives] = [rows.filter((row) => y[row]), rows.filter((row) => !y[row])];
  if (imbalance === 'under-sample') return [...positives, ...sample(negatives, positives.length, seededRandom(seed))];
  const copies = Math.min(MAX_COPIES, Math.ceil(negatives.length / positives.length));
  return [...negatives, ...positives.flatMap((row) => new Array<number>(copies).fill(row))];
}

function fitTrees(problem: Problem, { learner, settings }: Trial, seed: number): Tree[] {
  const { trees, leaves, minLeafRows, columnShare, l2 } = settings;
  const shared = { minLeafRows: minLeafRows!, columnShare: columnShare! };
  if (learner === 'forest') {
    const weights = new Float64Array(problem.y.length).fill(1);
    return fitForest({ ...problem, weights }, { ...shared, trees: FOREST_TREES, maxDepth: 24 }, seededRandom(seed));
  }
  const fixed = { learningRate: 0.03, rowShare: 0.6, minLeafWeight: 0.5, patience: Infinity, seed };
  return fitBoosted(problem, undefined, { ...shared, ...fixed, trees: trees!, leaves: leaves!, l2: l2! });
}

/** Its weights are over all of the problem's columns, whichever it selected. */
export function fitTrial(trial: Trial, problem: Problem, seed: number): WarningMember {
  const columns = selectColumns(problem, trial);
  const part = rowsOf(problem, balanceRows(problem.y, trial, seed), columns);
  let weights: Weights;
  if (trial.learner === 'logistic') {
    const fit = ridge(part, trial.settings.penalty!);
    const coefficients = stackRows(1, problem.x.columns, () => ({ indices: columns, values: fit.weights }));
    weights = { kind: 'linear', coefficients, intercepts: Float32Array.of(fit.intercept) };
  } else {
    const trees = fitTrees(part, trial, seed).map((tree) => ({
      ...tree,
      column: tree.column.map((column) => (column === LEAF ? LEAF : columns[column]!)),
    }));
    weights = { kind: 'trees', columns: problem.x.columns, forests: [trees] };
  }
  return { name: trial.learner, weights };
}

export function marginsOf(
  member: WarningMember,
  x: SparseMatrix,
  rows: readonly number[] = indexesTo(x.rows),
): number[] {
  const { margin } = judgeOf([member]);
  return rows.map((row) => margin(rowOf(x, row)));
}

export function describeTrial({ learner, selection, imbalance, settings: { kept, ...settings } }: Trial): string {
  return [
    `${learner} (${Object.entries(settings)
      .map(([name, value]) => `${name} ${value}`)
      .join(', ')})`,
    selection !== 'none' && `the best ${100 * kept!}% of columns by ${selection}`,
    imbalance !== 'none' && `${imbalance}d`,
  ]
    .filter(Boolean)
    .join(', ');
}
