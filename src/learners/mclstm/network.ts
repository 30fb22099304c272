// The multi-component LSTM (Luo et al. 2019). Each stream of attributes has its own steps and its own K small LSTMs,
// whose last states are joined with the static attributes in one linear layer.
//
// A stream's components run as one LSTM whose recurrent weights are zero between components.
// T is a stream's length, A its attributes, H a component's cells and B the batch.

import { floats, type HostTensor, input, type Value } from '../../tensor/graph.js';
import { labelLoss } from '../../tensor/labels.js';
import { concat, reshape, sumTo } from '../../tensor/layout.js';
import { lstm } from '../../tensor/lstm.js';
import { add, exp, log, matmul, multiply } from '../../tensor/math.js';
import { type Network, type Parameter, type Scope, uniformParameter } from '../../tensor/network.js';
import type { Random } from '../random.js';

/** An attribute's value, and whether it was observed. The penalty takes the two as one group. */
export const COLUMNS = 2;
export const GATES = 4;
/** Under a group's square root, which would have no gradient at zero. */
const SMOOTHING = 1e-8;

export interface Stream {
  readonly steps: number;
  readonly attributes: number;
  readonly components: number;
}

export interface Architecture {
  readonly streams: readonly Stream[];
  /** Of one component. */
  readonly cells: number;
  readonly statics: number;
}

export type Weights = Readonly<Record<string, HostTensor>>;

/** `inputName` is [4, K, H, A, 2] as a matrix. `keptName` is [K, A], with 0 where a component has lost an attribute. */
export const inputName = (stream: number): string => `stream${stream}.input`;
export const keptName = (stream: number): string => `stream${stream}.kept`;
export const seriesName = (stream: number): string => `series${stream}`;

/**
 * It maps each stream's series [T, B, 2A] and `statics` [B, S] to `margins` [B, 1], and to the last `states` and memory
 * `cells` of all components, [B, Σ K × H]. Its loss is `labelLoss`, plus the input `penalty` times the exclusive group
 * lasso.
 */
export function mclstmNetwork(architecture: Architecture, weights: Weights): Network {
  const parameters = Object.entries(weights).map(([name, { data, shape }]): [string, Parameter] => [
    name,
    { shape, initial: data as Float32Array, frozen: name.endsWith('.kept') },
  ]);
  return {
    name: 'MCLSTM',
    parameters: Object.fromEntries(parameters),
    build({ weight }) {
      const streams = architecture.streams.map((_, stream) => readStream(architecture, stream, weight));
      const joined = (part: 'state' | 'cell'): Value =>
        concat(
          streams.map((stream) => stream[part]),
          1,
        );
      const [states, cells] = [joined('state'), joined('cell')];
      const statics = architecture.statics > 0 ? [input('statics', 'float32', ['batch', architecture.statics])] : [];
      const margins = matmul(concat([states, ...statics], 1), weight('output.weights'), {
        plus: weight('output.bias'),
      });
      const lasso = streams.map((stream) => stream.lasso).reduce((total, own) => add(total, own));
      const loss = add(labelLoss(margins), multiply(input('penalty', 'float32', []), lasso));
      return { outputs: { margins, states, cells }, loss };
    },
  };
}

function readStream(
  { streams, cells: H }: Architecture,
  stream: number,
  weight: Scope['weight'],
): Record<'state' | 'cell' | 'lasso', Value> {
  const { steps: T, attributes: A, components: K } = streams[stream]!;
  const kept = reshape(weight(keptName(stream)), [K, 1, A, 1]);
  const grouped = multiply(reshape(weight(inputName(stream)), [GATES, K, H, A, COLUMNS]), kept);
  const identity = Array.from({ length: K * K }, (_, at) => Number(at % (K + 1) === 0));
  const blocks = multiply(
    reshape(weight(`stream${stream}.recurrent`), [GATES, K, H, 1, H]),
    floats(identity, [K, 1, K, 1]),
  );
  const { state, cell } = lstm(input(seriesName(stream), 'float32', [T, 'batch', COLUMNS * A]), {
    input: reshape(grouped, [GATES * K * H, COLUMNS * A]),
    recurrent: reshape(blocks, [GATES * K * H, K * H]),
    bias: weight(`stream${stream}.bias`),
  });

  // Σ over components of (Σ over attributes of ‖the attribute's input weights‖₂)²
  const squares = sumTo(multiply(grouped, grouped), [K, 1, A, 1]);
  const sums = sumTo(exp(multiply(log(add(squares, SMOOTHING)), 0.5)), [K, 1, 1, 1]);
  return { state, cell, lasso: sumTo(multiply(sums, sums), []) };
}

export function startingWeights(
  { streams, cells: H, statics }: Architecture,
  baseMargin: number,
  random: Random,
): Weights {
  const uniform = (shape: number[], fanIn: number): HostTensor => ({
    shape,
    data: uniformParameter(shape, Math.sqrt(1 / fanIn), random).initial,
  });
  const weights: Record<string, HostTensor> = {};
  let width = statics;
  streams.forEach(({ steps: T, attributes: A, components: K }, stream) => {
    // Forget gates start with memories from two steps to half the series long.
    const bias = new Float32Array(GATES * K * H);
    for (let cell = 0; cell < K * H; cell++) bias[K * H + cell] = Math.log(1 + (random() * T) / 2);
    weights[inputName(stream)] = uniform([GATES * K * H, COLUMNS * A], COLUMNS * A * H);
    weights[`stream${stream}.recurrent`] = uniform([GATES * K * H, H], H);
    weights[`stream${stream}.bias`] = { shape: [bias.length], data: bias };
    weights[keptName(stream)] = { shape: [K, A], data: new Float32Array(K * A).fill(1) };
    width += K * H;
  });
  weights['output.weights'] = uniform([width, 1], width);
  weights['output.bias'] = { shape: [1], data: Float32Array.of(baseMargin) };
  return weights;
}
