import { type SparseMatrix, type SparseRow, transpose, withDense } from './sparse.js';
import { treeExplainer } from './tree-shap.js';
import { leafValue, type Tree } from './tree.js';

export interface LinearWeights {
  readonly kind: 'linear';
  /** outputs × columns */
  readonly coefficients: SparseMatrix;
  readonly intercepts: Float32Array;
}

export interface TreeWeights {
  readonly kind: 'trees';
  readonly columns: number;
  /** By output, the trees whose leaves add up to it. */
  readonly forests: readonly (readonly Tree[])[];
}

export type Weights = LinearWeights | TreeWeights;

/** Many outputs over one row of features. */
export interface Predictor {
  /** Uncalibrated: log-odds from a linear model, the mean vote from a forest. */
  margins(row: SparseRow): Float64Array;
  /** Exact SHAP values by column. They add up to the output's margin less its mean over the training rows. */
  shap(row: SparseRow, output: number): Float64Array;
}

export function shapeOf(weights: Weights): { outputs: number; columns: number } {
  return weights.kind === 'linear'
    ? { outputs: weights.coefficients.rows, columns: weights.coefficients.columns }
    : { outputs: weights.forests.length, columns: weights.columns };
}

/** `means` are the training means by column. Trees carry their own background, as each node's cover. */
export function createPredictor(weights: Weights, means: Float64Array): Predictor {
  return weights.kind === 'linear' ? linearPredictor(weights, means) : treePredictor(weights);
}

/** Two models over the same columns, whose margins add. */
export function sumOf(a: Predictor, b: Predictor): Predictor {
  const added = (x: Float64Array, y: Float64Array): Float64Array => x.map((value, i) => value + y[i]!);
  return {
    margins: (row) => added(a.margins(row), b.margins(row)),
    shap: (row, output) => added(a.shap(row, output), b.shap(row, output)),
  };
}

function linearPredictor({ coefficients, intercepts }: LinearWeights, means: Float64Array): Predictor {
  // By column, a row costs only the weights of the features that it has.
  const { starts, indices: outputs, values: weights } = transpose(coefficients);
  const scratch = new Float32Array(coefficients.columns);
  return {
    margins({ indices, values }) {
      const margins = new Float64Array(intercepts);
      for (let i = 0; i < indices.length; i++) {
        const value = values[i]!;
        for (let k = starts[indices[i]!]!, end = starts[indices[i]! + 1]!; k < end; k++) {
          margins[outputs[k]!]! += weights[k]! * value;
        }
      }
      return margins;
    },
    // φⱼ = wⱼ (xⱼ − E[xⱼ]): Lundberg and Lee 2017, corollary 1.
    shap: (row, output) =>
      withDense(row, scratch, (x) => {
        const phi = new Float64Array(coefficients.columns);
        for (let k = coefficients.starts[output]!, end = coefficients.starts[output + 1]!; k < end; k++) {
          const column = coefficients.indices[k]!;
          phi[column] = coefficients.values[k]! * (x[column]! - means[column]!);
        }
        return phi;
      }),
  };
}

function treePredictor({ columns, forests }: TreeWeights): Predictor {
  const scratch = new Float32Array(columns);
  const explainers: ReturnType<typeof treeExplainer>[][] = [];
  return {
    margins: (row) =>
      withDense(row, scratch, (x) =>
        Float64Array.from(forests, (trees) => trees.reduce((sum, tree) => sum + leafValue(tree, x), 0)),
      ),
    shap: (row, output) =>
      withDense(row, scratch, (x) => {
        const phi = new Float64Array(columns);
        for (const add of (explainers[output] ??= forests[output]!.map(treeExplainer))) add(x, phi);
        return phi;
      }),
  };
}
