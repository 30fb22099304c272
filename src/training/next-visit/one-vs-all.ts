// SCOPE's binary relevance: one model for each label, over the same matrix.

import { SEASON, WHOLE_CHART } from '../../features/next-visit.js';
import { fitForest } from '../../learners/forest.js';
import { fitLogistic } from '../../learners/logistic.js';
import type { Weights } from '../../learners/predictor.js';
import { seededRandom } from '../../learners/random.js';
import { type Dataset, rowOf, type SparseRow, stackRows, submatrix, transpose } from '../../learners/sparse.js';
import { LEAF, type Tree } from '../../learners/tree.js';
import { categoryOf } from '../../timeline/timeline.js';
import type { Design, DesignColumn } from '../design.js';
import type { NextVisitRecipe } from './recipe.js';
import { sampleRows } from './sampling.js';

export interface Target {
  readonly category: string;
  /** The rows that have it. */
  readonly positives: readonly number[];
}

/** What a column is to one label. It decides the column's prior. */
type Role = keyof NextVisitRecipe['logistic']['penalties'];

interface Input {
  readonly column: number;
  readonly role: Role;
  readonly aspect?: string;
}

/** These are in most of a label's rows and overlap one another. */
const COUPLED_ROLES: readonly Role[] = ['demographics', 'spline', 'chart', 'own'];
/** Weights that are alike from label to label. How age, sex or a given drug bears on a disease is not. */
const SHARED_ROLES: readonly Role[] = ['chart', 'own', 'related', 'diagnosis'];
/** About how many of the labels fitted last make up a shared prior. */
const PRIOR_MEMORY = 30;
/** In nats: far less than sampling the negatives moves the loss. */
const TOLERANCE = 0.05;

export function fitOneVsAll(
  design: Design,
  targets: readonly Target[],
  recipe: NextVisitRecipe,
  onLabel: (done: number) => void,
): Weights {
  const random = seededRandom(recipe.seed);
  const rowsByColumn = transpose(design.x);
  const columns = design.columns.length;

  /** Commonest first, so that a rare label starts from what the better-known ones have shown. */
  function fitEach<Fit>(fit: (data: Dataset, inputs: readonly Input[]) => Fit): Fit[] {
    const fits = new Array<Fit>(targets.length);
    const order = [...targets.keys()].sort((a, b) => targets[b]!.positives.length - targets[a]!.positives.length);
    order.forEach((label, done) => {
      const { category, positives } = targets[label]!;
      const inputs = inputsOf(category, design.columns, recipe);
      const own = inputs.find(({ role }) => role === 'own');
      const hard = own ? rowOf(rowsByColumn, own.column).indices : [];
      const { rows, y, weights } = sampleRows(recipe.sampling, design.x.rows, { positives, hard }, random);
      const inputColumns = inputs.map(({ column }) => column);
      fits[label] = fit({ x: submatrix(design.x, rows, inputColumns), y, weights }, inputs);
      onLabel(done + 1);
    });
    return fits;
  }

  if (recipe.learner.includes('forest')) {
    const forests = fitEach((data, inputs) => fitForest(data, recipe.forest, random).map((t) => renumber(t, inputs)));
    return { kind: 'trees', columns, forests };
  }
  const fits = fitEach(logisticFitter(recipe.logistic));
  return {
    kind: 'linear',
    coefficients: stackRows(targets.length, columns, (label) => fits[label]!),
    intercepts: Float32Array.from(fits, ({ intercept }) => intercept),
  };
}

/** The columns that a label's model reads, the coupled ones first. */
function inputsOf(label: string, columns: readonly DesignColumn[], recipe: NextVisitRecipe): Input[] {
  const aspectsOfOthers: readonly (string | undefined)[] = recipe.features.diagnosis.aspects;
  const [coupled, rest]: [Input[], Input[]] = [[], []];
  columns.forEach((candidate, column) => {
    const role = roleOf(candidate, label);
    if ((role === 'related' || role === 'diagnosis') && !aspectsOfOthers.includes(candidate.aspect)) return;
    (COUPLED_ROLES.includes(role) ? coupled : rest).push({ column, role, aspect: candidate.aspect });
  });
  return [...coupled, ...rest];
}

function roleOf({ name, aspect, kind }: DesignColumn, label: string): Role {
  if (name === WHOLE_CHART) return 'chart';
  if (kind === undefined) return name === SEASON || aspect?.startsWith('near') ? 'spline' : 'demographics';
  if (kind !== 'diagnosis') return kind;
  const category = categoryOf(name);
  if (category === label) return 'own';
  return category[0] === label[0] && category[1] === label[1] ? 'related' : 'diagnosis';
}

/** With `sharedPriors`, each fit pulls a weight towards the running mean of its like in the fits before it. */
function logisticFitter({
  penalties,
  sharedPriors,
  pruneBelow,
}: NextVisitRecipe['logistic']): (data: Dataset, inputs: readonly Input[]) => SparseRow & { intercept: number } {
  const priors = new Map<string, { sum: number; count: number }>();
  return (data, inputs) => {
    const shared = inputs.map(({ role, aspect }) => {
      if (!sharedPriors || !SHARED_ROLES.includes(role)) return undefined;
      const key = `${role} ${aspect}`;
      if (!priors.has(key)) priors.set(key, { sum: 0, count: 0 });
      return priors.get(key);
    });
    const { intercept, weights } = fitLogistic(data, {
      penalties: inputs.map(({ role, aspect }) =>
        // How much likelier a disease is once it has been seen varies by orders of magnitude.
        role === 'own' && aspect === 'present' ? Math.min(penalties.own, 0.3) : penalties[role],
      ),
      priorMeans: shared.map((prior) => (prior?.count ? prior.sum / prior.count : 0)),
      coupledColumns: inputs.filter(({ role }) => COUPLED_ROLES.includes(role)).length,
      tolerance: TOLERANCE,
    });

    for (const prior of priors.values()) {
      prior.sum *= 1 - 1 / PRIOR_MEMORY;
      prior.count *= 1 - 1 / PRIOR_MEMORY;
    }
    shared.forEach((prior, j) => {
      if (!prior) return;
      prior.sum += weights[j]!;
      prior.count++;
    });

    const kept = [...inputs.keys()].filter((j) => Math.abs(weights[j]!) > pruneBelow);
    kept.sort((a, b) => inputs[a]!.column - inputs[b]!.column);
    return { intercept, indices: kept.map((j) => inputs[j]!.column), values: kept.map((j) => weights[j]!) };
  };
}

function renumber(tree: Tree, inputs: readonly Input[]): Tree {
  return { ...tree, column: tree.column.map((j) => (j === LEAF ? LEAF : inputs[j]!.column)) };
}
