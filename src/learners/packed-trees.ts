// Forests laid out for scoring many rows: all nodes in one array, and a walk in which only its end is a branch.

import { createPredictor, type Predictor, type TreeWeights, type Weights } from './predictor.js';
import { withDense } from './sparse.js';
import { LEAF } from './tree.js';

/** A node's column; its threshold, or a leaf's value; where its left child is; and its right. */
const CELLS = 4;

/** `createPredictor`, for a model that will score many rows. */
export function servingPredictor(weights: Weights, means: Float64Array): Predictor {
  const predictor = createPredictor(weights, means);
  return weights.kind === 'trees' ? { ...predictor, margins: packedMargins(weights) } : predictor;
}

/** The sums that `leafValue` gives, added in the same order. */
function packedMargins({ columns, forests }: TreeWeights): Predictor['margins'] {
  const trees = forests.flat();
  const nodes = new Int32Array(CELLS * trees.reduce((sum, { column }) => sum + column.length, 0));
  const numbers = new Float32Array(nodes.buffer);
  let next = 0;
  const roots = Int32Array.from(trees, ({ column, threshold, value, left, right }) => {
    const root = next;
    for (let node = 0; node < column.length; node++, next += CELLS) {
      nodes[next] = column[node]!;
      numbers[next + 1] = (column[node] === LEAF ? value : threshold)[node]!;
      nodes[next + 2] = root + CELLS * left[node]!;
      nodes[next + 3] = root + CELLS * right[node]!;
    }
    return root;
  });
  const scratch = new Float32Array(columns);

  function marginsOf(x: Float32Array): Float64Array {
    const margins = new Float64Array(forests.length);
    for (let output = 0, tree = 0; output < forests.length; output++) {
      let sum = 0;
      for (const end = tree + forests[output]!.length; tree < end; tree++) {
        let at = roots[tree]!;
        for (let column; (column = nodes[at]!) !== LEAF;) at = nodes[at + 3 - +(x[column]! <= numbers[at + 1]!)]!;
        sum += numbers[at + 1]!;
      }
      margins[output] = sum;
    }
    return margins;
  }
  return (row) => withDense(row, scratch, marginsOf);
}
