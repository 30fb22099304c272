// One hidden layer that all labels share, and two heads on it. A label that the row has not seen gets
//
//   h = relu(x W + b)          margin = U[label] · h + c[label]
//
// and one that it has seen gets its margin from a head whose weights are the same for every label:
//
//   margin = v · relu(a A + h P + E[label] + d) + k U[label] · h + e
//
// where a describes how it was seen. U and E have a last row for a label that the network does not know, so that head
// scores anything. B counts the rows and N what they have seen.

import { input } from '../../tensor/graph.js';
import { labelLoss } from '../../tensor/labels.js';
import { embed, sumTo } from '../../tensor/layout.js';
import { add, logisticLoss, matmul, multiply, relu } from '../../tensor/math.js';
import { type Network, type Parameter, uniformParameter } from '../../tensor/network.js';
import { product } from '../../tensor/shapes.js';
import type { Random } from '../random.js';

export interface SharedSizes {
  readonly columns: number;
  /** Without the unknown one. */
  readonly labels: number;
  readonly aspects: number;
  readonly hiddenSize: number;
  readonly headSize: number;
}

const INPUT_BOUND = 0.09;

type Start = number | { readonly bound: number };

/** Each parameter's shape, and its value at the start or the bound within which that is drawn. */
export function layoutOf(sizes: SharedSizes): Record<string, readonly [shape: number[], start: Start]> {
  const { columns, labels, aspects, hiddenSize: H, headSize: S } = sizes;
  return {
    'columns.weights': [[columns, H], { bound: INPUT_BOUND }], // W
    'hidden.bias': [[H], 0], // b
    'labels.weights': [[labels + 1, H], { bound: 0.3 / Math.sqrt(H) }], // U
    'labels.bias': [[labels + 1], 0], // c
    'labels.embeddings': [[labels + 1, S], 0], // E
    'head.aspects': [[aspects, S], { bound: 1 / Math.sqrt(aspects) }], // A
    'head.hidden': [[H, S], { bound: 1 / Math.sqrt(H) }], // P
    'head.bias': [[S], 0], // d
    'head.out': [[S, 1], { bound: 1 / Math.sqrt(S) }], // v
    'head.context': [[1], 0.3], // k
    'head.level': [[1], -1], // e
  };
}

/** `baseMargins` has an entry for the unknown label too. */
export function freshParameters(
  sizes: SharedSizes,
  baseMargins: Float32Array,
  random: Random,
): Record<string, Parameter> {
  const parameters = Object.fromEntries(
    Object.entries(layoutOf(sizes)).map(([name, [shape, start]]) => [
      name,
      typeof start === 'number'
        ? { shape, initial: new Float32Array(product(shape)).fill(start) }
        : uniformParameter(shape, start.bound, random),
    ]),
  );
  parameters['labels.bias']!.initial.set(baseMargins);
  return parameters;
}

/**
 * It maps `features` [B, columns] to `margins` [B, labels + 1], and with `seenRows`, `seenLabels` and `seenAspects` to
 * `seenMargins` [N, 1].
 */
export function sharedNetwork(sizes: SharedSizes, parameters: Network['parameters'], rate: number): Network {
  return {
    name: 'shared network',
    parameters,
    build({ weight, dropout }) {
      const features = input('features', 'float32', ['batch', sizes.columns]);
      const hidden = dropout(relu(matmul(features, weight('columns.weights'), { plus: weight('hidden.bias') })), rate);
      const margins = matmul(hidden, weight('labels.weights'), { transposeB: true, plus: weight('labels.bias') });

      const rows = input('seenRows', 'int32', ['seen']);
      const column = [rows.shape[0]!, 1];
      const labels = input('seenLabels', 'int32', rows.shape);
      const aspects = input('seenAspects', 'float32', [rows.shape[0]!, sizes.aspects]);
      const ofRow = embed(matmul(hidden, weight('head.hidden'), { plus: weight('head.bias') }), rows); // [N, S]
      const units = matmul(aspects, weight('head.aspects'), {
        plus: add(ofRow, embed(weight('labels.embeddings'), labels)),
      });
      const context = sumTo(multiply(embed(hidden, rows), embed(weight('labels.weights'), labels)), column);
      const seenMargins = matmul(relu(units), weight('head.out'), {
        plus: add(multiply(context, weight('head.context')), weight('head.level')),
      });

      const seenLosses = logisticLoss(seenMargins, input('seenTargets', 'float32', column));
      const seenLoss = sumTo(multiply(seenLosses, input('seenWeights', 'float32', column)), []);
      return { outputs: { margins, seenMargins }, loss: add(labelLoss(margins), seenLoss) };
    },
  };
}
