// The shared network on one sparse row, in place: that takes less time than the trip to the inference thread.
// network.ts has the formulas.

import type { HostTensor } from '../../tensor/graph.js';
import { formatShape, isSameShape } from '../../tensor/shapes.js';
import type { SparseRow } from '../sparse.js';
import { freshParameters, type SharedSizes } from './network.js';
import type { Seen } from './train.js';

type Parameters = Readonly<Record<string, HostTensor>>;

/** Log-odds credited to a row's inputs. With those of the other columns, they add up to the margin less the background's. */
export interface Credit {
  ofColumn(this: void, column: number): number;
  /** What it adds that the label was seen, and how. */
  readonly ofSeen: number;
}

export interface SharedPrediction {
  /** By label, had it not been seen. */
  readonly margins: Float64Array;
  /** In the order of `seen`. */
  readonly seenMargins: Float64Array;
  /** DeepLIFT's rescale rule (Shrikumar et al. 2017), against the background row. */
  credit(label: number): Credit;
  creditSeen(position: number): Credit;
}

export type SharedPredictor = (row: SparseRow, seen: Seen) => SharedPrediction;

/** Throws unless the parameters are a whole network of these sizes. */
export function checkParameters(parameters: Parameters, given: Omit<SharedSizes, 'hiddenSize' | 'headSize'>): void {
  const [hiddenSize = 1, headSize = 1] = parameters['head.hidden']?.shape ?? [];
  const sizes = { ...given, hiddenSize, headSize };
  for (const [name, { shape }] of Object.entries(freshParameters(sizes, new Float32Array(), () => 0))) {
    if (!isSameShape(parameters[name]?.shape ?? [], shape)) throw new Error(`its ${name} is not ${formatShape(shape)}`);
    if (!parameters[name]!.data.every(Number.isFinite)) throw new Error('a weight is not a number');
  }
}

/** `background` is a dense row, such as the training means. */
export function sharedPredictor(parameters: Parameters, background: readonly number[]): SharedPredictor {
  const of = (name: string): Float32Array => parameters[name]!.data as Float32Array;
  const [W, U, c, E] = [of('columns.weights'), of('labels.weights'), of('labels.bias'), of('labels.embeddings')];
  const [A, P, v] = [of('head.aspects'), of('head.hidden'), of('head.out')];
  const [k, e] = [of('head.context')[0]!, of('head.level')[0]!];
  const [H, S] = [of('hidden.bias').length, v.length];
  const aspects = A.length / S;

  function layerOf({ indices, values }: SparseRow): { sums: Float64Array; hidden: Float64Array; head: Float64Array } {
    const sums = new Float64Array(of('hidden.bias'));
    for (let i = 0; i < indices.length; i++) addRow(sums, W, indices[i]!, values[i]!);
    const hidden = sums.map(rectify);
    const head = new Float64Array(of('head.bias'));
    for (let unit = 0; unit < H; unit++) if (hidden[unit]! > 0) addRow(head, P, unit, hidden[unit]!);
    return { sums, hidden, head };
  }
  type Layer = ReturnType<typeof layerOf>;
  const usual = layerOf({ indices: [...background.keys()], values: background });

  function unitsOf({ head }: Layer, seen: Seen, position: number): Float64Array {
    const units = head.slice();
    addRow(units, E, seen.labels[position]!, 1);
    for (let a = 0; a < aspects; a++) addRow(units, A, a, seen.aspects[position * aspects + a]!);
    return units;
  }
  const unseenMargin = ({ hidden }: Layer, label: number): number => dotRow(hidden, U, label) + c[label]!;
  function seenMargin(layer: Layer, seen: Seen, position: number): number {
    const units = unitsOf(layer, seen, position);
    let margin = k * dotRow(layer.hidden, U, seen.labels[position]!) + e;
    for (let s = 0; s < S; s++) margin += v[s]! * rectify(units[s]!);
    return margin;
  }

  return (row, seen) => {
    const layer = layerOf(row);
    let dense: Map<number, number> | undefined;

    /** `slopes` is how far the margin moves with each hidden unit. */
    function creditOf(slopes: Float64Array, ofSeen: number): Credit {
      const bySum = slopes.map((slope, unit) => slope * secant(usual.sums[unit]!, layer.sums[unit]!));
      const values = (dense ??= new Map(Array.from(row.indices, (column, i) => [column, row.values[i]!])));
      return { ofColumn: (j) => ((values.get(j) ?? 0) - background[j]!) * dotRow(bySum, W, j), ofSeen };
    }
    const weightsOf = (label: number): Float64Array => new Float64Array(U.subarray(label * H, (label + 1) * H));

    return {
      margins: new Float64Array(c.length - 1).map((_, label) => unseenMargin(layer, label)),
      seenMargins: new Float64Array(seen.labels.length).map((_, position) => seenMargin(layer, seen, position)),
      credit: (label) => creditOf(weightsOf(label), 0),
      creditSeen(position) {
        const label = seen.labels[position]!;
        const from = unitsOf(usual, seen, position);
        const byUnit = unitsOf(layer, seen, position).map((to, s) => v[s]! * secant(from[s]!, to));
        const slopes = weightsOf(label).map((weight, unit) => k * weight + dotRow(byUnit, P, unit));
        return creditOf(slopes, seenMargin(usual, seen, position) - unseenMargin(usual, label));
      },
    };
  };
}

const rectify = (x: number): number => (x > 0 ? x : 0);

/** The rectifier's mean slope between two points. */
function secant(from: number, to: number): number {
  return from === to ? Number(to > 0) : (rectify(to) - rectify(from)) / (to - from);
}

/** The matrix's rows are as long as the vector. */
function addRow(vector: Float64Array, matrix: Float32Array, row: number, times: number): void {
  for (let i = 0, at = row * vector.length; i < vector.length; i++) vector[i]! += times * matrix[at + i]!;
}

/** Two running sums, so that each addition need not wait for the last. */
function dotRow(vector: Float64Array, matrix: Float32Array, row: number): number {
  const { length } = vector;
  const at = row * length;
  let [even, odd] = [length % 2 ? vector[length - 1]! * matrix[at + length - 1]! : 0, 0];
  for (let i = 1; i < length; i += 2) {
    even += vector[i - 1]! * matrix[at + i - 1]!;
    odd += vector[i]! * matrix[at + i]!;
  }
  return even + odd;
}
