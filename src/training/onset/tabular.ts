import type { Member, OnsetDescription } from '../../bundle/onset.js';
import type { Feature } from '../../features/feature.js';
import { WHOLE_CHART } from '../../features/next-visit.js';
import { onsetFeatures } from '../../features/onset/tabular.js';
import { createEncoder } from '../../features/vocabulary.js';
import { fitBoosted } from '../../learners/boosting.js';
import { fitLogistic, type LogisticFit } from '../../learners/logistic.js';
import { servingPredictor } from '../../learners/packed-trees.js';
import type { Weights } from '../../learners/predictor.js';
import { columnMeans, rowOf, type SparseMatrix, stackRows, submatrix } from '../../learners/sparse.js';
import type { Example } from '../../tasks/task.js';
import { valueSetOf } from '../../terminology/value-sets.js';
import { buildDesign, type DesignColumn, rounded } from '../design.js';
import type { Progress } from '../progress.js';
import { type OnsetData, type Rows, rowsWith } from './data.js';
import type { OnsetRecipe } from './recipe.js';

/** A fitted member, with its margins on each split as rows × outcomes. */
export interface Fitted {
  readonly member: Member;
  readonly train: Float32Array;
  readonly tuning: Float32Array;
}

export interface Table {
  readonly columns: readonly (DesignColumn & OnsetDescription['columns'][number])[];
  readonly train: SparseMatrix;
  readonly tuning: SparseMatrix;
}

export function buildTable({ train, tuning, isKnown }: OnsetData, recipe: OnsetRecipe): Table {
  const charts = new Map<Example, Rows['charts'][number]>(
    train.examples.map((example, row) => [example, train.charts[row]!]),
  );
  const view = (example: Example): { features: Feature[] } => ({
    features: onsetFeatures(charts.get(example)!, isKnown),
  });
  const { columns, x } = buildDesign(train.examples, {
    view,
    isWanted: () => true,
    minPeople: recipe.minPeoplePerFeature,
  });
  const encoder = createEncoder(columns);
  const means = columnMeans(x);
  return {
    columns: columns.map((column, index) => ({ ...column, background: rounded(means[index]!) })),
    train: x,
    tuning: stackRows(tuning.charts.length, columns.length, (row) =>
      encoder.encode(onsetFeatures(tuning.charts[row]!, isKnown)),
    ),
  };
}

/** One outcome's rows of a split, as they are fitted on. */
function problemOf(
  x: SparseMatrix,
  { sampled }: Rows,
  outcomes: number,
  outcome: number,
): { x: SparseMatrix; y: Uint8Array } {
  const rows = rowsWith(sampled, outcomes, outcome);
  const columns = Array.from({ length: x.columns }, (_, column) => column);
  return { x: submatrix(x, rows, columns), y: Uint8Array.from(rows, (row) => sampled[row * outcomes + outcome]!) };
}

function withMargins(learner: 'logistic' | 'boosted', weights: Weights, table: Table, outcomes: number): Fitted {
  const predictor = servingPredictor(weights, new Float64Array(table.columns.length));
  const marginsOn = (x: SparseMatrix): Float32Array => {
    const margins = new Float32Array(x.rows * outcomes);
    for (let row = 0; row < x.rows; row++) margins.set(predictor.margins(rowOf(x, row)), row * outcomes);
    return margins;
  };
  return { member: { learner, weights }, train: marginsOn(table.train), tuning: marginsOn(table.tuning) };
}

/** The few dense columns are known to matter, and are held back less than the thousands of codes. */
function penaltyOf({ name, aspect }: DesignColumn, codePenalty: number): number {
  if (name === 'age') return aspect?.startsWith('near') ? 10 : 0.3;
  return name === 'sex' || name === WHOLE_CHART || aspect === 'value' ? Math.min(3, codePenalty) : codePenalty;
}

/** The prior of a known risk factor's weight: it about triples the odds, give or take a factor of 1.4. */
const KNOWN_RISK = { mean: 1.1, penalty: 10 };

function logLoss({ intercept, weights }: LogisticFit, { x, y }: { x: SparseMatrix; y: Uint8Array }): number {
  let loss = 0;
  for (let row = 0; row < x.rows; row++) {
    let margin = intercept;
    for (let k = x.starts[row]!; k < x.starts[row + 1]!; k++) margin += weights[x.indices[k]!]! * x.values[k]!;
    loss += Math.log1p(Math.exp(y[row] ? -margin : margin));
  }
  return loss;
}

/** Rare outcomes cannot each choose a penalty, so the one with the least tuning loss over all of them serves all. */
export function fitLogisticMember(table: Table, data: OnsetData, recipe: OnsetRecipe, progress: Progress): Fitted {
  const { length } = data.outcomes;
  const trials = recipe.logistic.penalties.map((penalty) => ({ penalty, loss: 0, fits: [] as LogisticFit[] }));
  for (let outcome = 0; outcome < length; outcome++) {
    const train = problemOf(table.train, data.train, length, outcome);
    const tuning = problemOf(table.tuning, data.tuning, length, outcome);
    const weights = new Float64Array(train.y.length).fill(1);
    const isKnownRisk = valueSetOf(Object.values(recipe.onset.outcomes)[outcome]!.raisedBy);
    const priorMeans = table.columns.map(({ name, aspect }) =>
      aspect === 'present' && isKnownRisk(name) ? KNOWN_RISK.mean : 0,
    );
    for (const [index, trial] of trials.entries()) {
      const penalties = table.columns.map((column, j) =>
        priorMeans[j] ? KNOWN_RISK.penalty : penaltyOf(column, trial.penalty),
      );
      const fit = fitLogistic({ ...train, weights }, { penalties, priorMeans, tolerance: 1e-3 });
      trial.fits.push(fit);
      trial.loss += logLoss(fit, tuning);
      progress('Logistic', outcome * trials.length + index + 1, length * trials.length);
    }
  }
  const { fits } = trials.reduce((best, trial) => (trial.loss < best.loss ? trial : best));
  const indices = table.columns.map((_, column) => column);
  const coefficients = stackRows(length, indices.length, (outcome) => ({ indices, values: fits[outcome]!.weights }));
  const intercepts = Float32Array.from(fits, ({ intercept }) => intercept);
  return withMargins('logistic', { kind: 'linear', coefficients, intercepts }, table, length);
}

export function fitBoostedMember(table: Table, data: OnsetData, recipe: OnsetRecipe, progress: Progress): Fitted {
  const { length } = data.outcomes;
  const forests = data.outcomes.map((_, outcome) => {
    progress('Boosted trees', outcome, length);
    const train = problemOf(table.train, data.train, length, outcome);
    return fitBoosted(train, problemOf(table.tuning, data.tuning, length, outcome), {
      ...recipe.boosted,
      seed: recipe.seed,
    });
  });
  progress('Boosted trees', length, length);
  return withMargins('boosted', { kind: 'trees', columns: table.columns.length, forests }, table, length);
}
