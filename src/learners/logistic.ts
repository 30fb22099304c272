import { choleskySolver } from './cholesky.js';
import { minimise, type Objective } from './lbfgs.js';
import type { Dataset } from './sparse.js';

export interface LogisticOptions {
  /** By column: the precision of the weight's Gaussian prior, which is 1/C in scikit-learn's terms. */
  readonly penalties: ArrayLike<number>;
  /** By column: the mean of that prior, and where the search starts. Zero by default. */
  readonly priorMeans?: ArrayLike<number>;
  /** How many leading columns are correlated enough to be worth their exact Hessian. It changes only the speed. */
  readonly coupledColumns?: number;
  /** The search ends when it is about this near the least loss, in nats over the whole dataset. */
  readonly tolerance?: number;
}

export interface LogisticFit {
  readonly intercept: number;
  readonly weights: Float64Array;
}

export const sigmoid = (margin: number): number => 1 / (1 + Math.exp(-margin));
export const logit = (probability: number): number => Math.log(probability / (1 - probability));

/** Minimises Σᵢ weightᵢ · logloss(yᵢ, b + w·xᵢ) + ½ Σⱼ penaltyⱼ (wⱼ − meanⱼ)². The intercept b is free. */
export function fitLogistic(data: Dataset, options: LogisticOptions): LogisticFit {
  // The intercept is entry 0 and column j is entry j + 1.
  const point = new Float64Array(data.x.columns + 1);
  if (options.priorMeans) point.set(options.priorMeans, 1);
  const objective = logisticObjective(data, options, point.slice());
  let [positive, total] = [0.5, 1];
  data.weights.forEach((weight, r) => {
    positive += weight * data.y[r]!;
    total += weight;
  });
  point[0] = logit(positive / total);
  minimise(objective, point, options.tolerance ?? 1e-6);
  return { intercept: point[0], weights: point.subarray(1) };
}

function logisticObjective(data: Dataset, options: LogisticOptions, means: Float64Array): Objective {
  const { rows, columns, starts, indices, values } = data.x;
  const { y, weights } = data;
  const penalties = new Float64Array(columns + 1);
  penalties.set(options.penalties, 1);
  const curvatures = new Float64Array(rows);

  function evaluate(point: Float64Array, gradient: Float64Array): number {
    let loss = 0;
    for (let j = 0; j <= columns; j++) {
      const offset = point[j]! - means[j]!;
      gradient[j] = penalties[j]! * offset;
      loss += 0.5 * gradient[j]! * offset;
    }
    for (let r = 0; r < rows; r++) {
      const start = starts[r]!;
      const end = starts[r + 1]!;
      let margin = point[0]!;
      for (let k = start; k < end; k++) margin += point[indices[k]! + 1]! * values[k]!;
      const tail = Math.exp(-Math.abs(margin));
      const probability = (margin > 0 ? 1 : tail) / (1 + tail);
      loss += weights[r]! * (Math.log(1 + tail) + Math.max(margin, 0) - y[r]! * margin);
      curvatures[r] = weights[r]! * probability * (1 - probability);
      const residual = weights[r]! * (probability - y[r]!);
      gradient[0]! += residual;
      for (let k = start; k < end; k++) gradient[indices[k]! + 1]! += residual * values[k]!;
    }
    return loss;
  }

  return { evaluate, preconditioner: () => blockPreconditioner(data, curvatures, penalties, options.coupledColumns) };
}

/** Inverts the exact Hessian over the intercept and the coupled columns, and its diagonal over the rest. */
function blockPreconditioner(
  { x: { rows, starts, indices, values } }: Dataset,
  curvatures: Float64Array,
  penalties: Float64Array,
  coupledColumns = 0,
): (vector: Float64Array) => void {
  const size = coupledColumns + 1;
  const block = new Float64Array(size * size);
  const diagonal = penalties.slice();
  const entries = new Int32Array(size);
  const entryValues = new Float64Array(size).fill(1);
  for (let r = 0; r < rows; r++) {
    const curvature = curvatures[r]!;
    let count = 1;
    for (let k = starts[r]!, end = starts[r + 1]!; k < end; k++) {
      const j = indices[k]! + 1;
      if (j < size) {
        entries[count] = j;
        entryValues[count++] = values[k]!;
      } else diagonal[j]! += curvature * values[k]! * values[k]!;
    }
    for (let a = 0; a < count; a++) {
      const offset = entries[a]! * size;
      const scaled = curvature * entryValues[a]!;
      for (let b = 0; b <= a; b++) block[offset + entries[b]!]! += scaled * entryValues[b]!;
    }
  }
  // A row's entries come in any order, so each product landed on one side of the diagonal or the other.
  for (let i = 0; i < size; i++) {
    for (let j = 0; j < i; j++) block[i * size + j]! += block[j * size + i]!;
    block[i * size + i]! += penalties[i]!;
  }
  const solveBlock = choleskySolver(block, size);
  return (vector) => {
    solveBlock(vector);
    for (let j = size; j < vector.length; j++) vector[j]! /= diagonal[j]! || 1;
  };
}
