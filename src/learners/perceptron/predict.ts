import type { Predictor } from '../predictor.js';
import type { SparseRow } from '../sparse.js';
import type { Layer, Perceptron } from './network.js';

const EMPTY: SparseRow = { indices: [], values: [] };
/** Below this, a difference quotient is rounding error, and the derivative stands in. */
const MIN_DIFFERENCE = 1e-7;

/** Each layer's sums, before its tanh. The last is the margin. */
function forward(layers: Perceptron, row: SparseRow): Float64Array[] {
  const sums: Float64Array[] = [];
  for (const { weights, bias } of layers) {
    const previous = sums.at(-1);
    const next = Float64Array.from(bias);
    for (let k = 0; k < (previous ?? row.indices).length; k++) {
      const value = previous ? Math.tanh(previous[k]!) : row.values[k]!;
      const offset = (previous ? k : row.indices[k]!) * next.length;
      for (let j = 0; j < next.length; j++) next[j]! += value * weights[offset + j]!;
    }
    sums.push(next);
  }
  return sums;
}

/** The margin's slope by column, where `slopeAt` gives that of each hidden unit's tanh. */
function backward(layers: Perceptron, slopeAt: (layer: number, unit: number) => number): Float64Array {
  return layers.reduceRight((upstream: Float64Array, { weights }: Layer, layer) => {
    const slopes = new Float64Array(weights.length / upstream.length);
    for (let i = 0; i < slopes.length; i++) {
      for (let j = 0; j < upstream.length; j++) slopes[i]! += weights[i * upstream.length + j]! * upstream[j]!;
      if (layer > 0) slopes[i]! *= slopeAt(layer - 1, i);
    }
    return slopes;
  }, Float64Array.of(1));
}

/** The product of the weight matrices, by column: the paper's heuristic for a feature's importance. */
export function weightProduct(layers: Perceptron): Float64Array {
  return backward(layers, () => 1);
}

/** Its shares are by DeepLIFT's rescale rule (Shrikumar et al. 2017), and add up to the margin less that of zeros. */
export function perceptronPredictor(perceptrons: readonly Perceptron[]): Predictor {
  const references = perceptrons.map((layers) => forward(layers, EMPTY));
  return {
    margins: (row) => Float64Array.from(perceptrons, (layers) => forward(layers, row).at(-1)![0]!),
    shap(row, output) {
      const sums = forward(perceptrons[output]!, row);
      const slopes = backward(perceptrons[output]!, (layer, unit) => {
        const [sum, reference] = [sums[layer]![unit]!, references[output]![layer]![unit]!];
        if (Math.abs(sum - reference) < MIN_DIFFERENCE) return 1 - Math.tanh(sum) ** 2;
        return (Math.tanh(sum) - Math.tanh(reference)) / (sum - reference);
      });
      const shares = new Float64Array(slopes.length);
      for (let k = 0; k < row.indices.length; k++) shares[row.indices[k]!] = slopes[row.indices[k]!]! * row.values[k]!;
      return shares;
    },
  };
}
