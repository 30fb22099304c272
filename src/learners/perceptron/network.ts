// A multilayer perceptron with one output: h ← dropout(tanh(h W + b)) for each hidden layer, then a linear one.

import { input, type Value } from '../../tensor/graph.js';
import { concat, sumTo } from '../../tensor/layout.js';
import { add, matmul, multiply, subtract, tanh } from '../../tensor/math.js';
import {
  constantsOf,
  type Network,
  readParameters,
  type Scope,
  scopeOf,
  uniformParameter,
} from '../../tensor/network.js';
import type { HostTensor } from '../../tensor/graph.js';
import { serialize } from '../../tensor/serialize.js';
import type { Random } from '../random.js';

export interface Layer {
  /** inputs × outputs */
  readonly weights: Float32Array;
  readonly bias: Float32Array;
}

/** The hidden layers, then the output's. */
export type Perceptron = readonly Layer[];

export interface PerceptronShape {
  readonly hiddenLayers: number;
  readonly width: number;
  readonly dropout: number;
}

/** [B, columns] → [B, 1] */
function marginsOf(features: Value, layers: number, { weight, dropout }: Scope, rate: number, prefix = ''): Value {
  let units = features;
  for (let layer = 0; layer < layers; layer++) {
    units = matmul(units, weight(`${prefix}${layer}.weights`), { plus: weight(`${prefix}${layer}.bias`) });
    if (layer < layers - 1) units = dropout(tanh(units), rate);
  }
  return units;
}

/** Its loss is Σ rowWeights × (σ(margin) − targets)². It starts as Keras's dense layers do (Glorot and Bengio 2010). */
export function perceptronNetwork(columns: number, shape: PerceptronShape, random: Random): Network {
  const sizes = [columns, ...Array<number>(shape.hiddenLayers).fill(shape.width), 1];
  const parameters = sizes.slice(1).flatMap((outputs, layer) => {
    const inputs = sizes[layer]!;
    return [
      [`${layer}.weights`, uniformParameter([inputs, outputs], Math.sqrt(6 / (inputs + outputs)), random)] as const,
      [`${layer}.bias`, uniformParameter([outputs], 0, random)] as const,
    ];
  });
  return {
    name: 'perceptron',
    parameters: Object.fromEntries(parameters),
    build(scope) {
      const margins = marginsOf(
        input('features', 'float32', ['batch', columns]),
        sizes.length - 1,
        scope,
        shape.dropout,
      );
      // σ(m) = (1 + tanh(m / 2)) / 2
      const probabilities = multiply(add(tanh(multiply(margins, 0.5)), 1), 0.5);
      const errors = subtract(probabilities, input('targets', 'float32', margins.shape));
      const losses = multiply(multiply(errors, errors), input('rowWeights', 'float32', margins.shape));
      return { outputs: { margins }, loss: sumTo(losses, []) };
    },
  };
}

/** Throws unless the parameters that begin with `prefix` are a whole perceptron over so many columns. */
export function perceptronOf(
  parameters: Readonly<Record<string, HostTensor>>,
  columns: number,
  prefix = '',
): Perceptron {
  const layers: Layer[] = [];
  let inputs = columns;
  for (let name; (name = `${prefix}${layers.length}`) && parameters[`${name}.weights`];) {
    const [weights, bias] = [parameters[`${name}.weights`]!.data, parameters[`${name}.bias`]?.data] as Float32Array[];
    if (!bias || weights!.length !== inputs * bias.length) throw new Error('its layers do not fit together');
    if (!weights!.every(Number.isFinite) || !bias.every(Number.isFinite)) throw new Error('a weight is not a number');
    layers.push({ weights: weights!, bias });
    inputs = bias.length;
  }
  if (layers.length === 0 || inputs !== 1) throw new Error('a label has no output');
  return layers;
}

/** One ONNX model, from `features` [rows, columns] to `margins` [rows, perceptrons]. */
export function encodePerceptrons(perceptrons: readonly Perceptron[]): Uint8Array {
  const tensors: Record<string, HostTensor> = {};
  perceptrons.forEach((layers, output) =>
    layers.forEach(({ weights, bias }, layer) => {
      tensors[`${output}.${layer}.weights`] = { data: weights, shape: [weights.length / bias.length, bias.length] };
      tensors[`${output}.${layer}.bias`] = { data: bias, shape: [bias.length] };
    }),
  );
  const parameters = constantsOf(tensors);
  const features = input('features', 'float32', ['rows', tensors['0.0.weights']!.shape[0]!]);
  const scope = scopeOf('perceptrons', parameters);
  const margins = perceptrons.map((layers, output) => marginsOf(features, layers.length, scope, 0, `${output}.`));
  return serialize('perceptrons', { margins: concat(margins, 1) }, parameters);
}

export function readPerceptrons(onnx: Uint8Array, outputs: number, columns: number): Perceptron[] {
  const parameters = readParameters(onnx);
  return Array.from({ length: outputs }, (_, output) => perceptronOf(parameters, columns, `${output}.`));
}
