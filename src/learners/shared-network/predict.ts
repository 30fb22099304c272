// The shared network on one sparse row, in place: that takes less time than the trip to the inference thread.
// network.ts has the formulas.

import type { HostTensor } from '../../tensor/graph.js';
import { formatShape, isSameShape } from '../../tensor/shapes.js';
import type { SparseRow } from '../sparse.js';
import { layoutOf, type SharedSizes } from './network.js';
import type { Seen } from './train.js';

type Parameters = Readonly<Record<string, HostTensor>>;

/** Log-odds credited to a row's inputs. With those of the other columns, they add up to the margin less the background's. */
export interface Credit {
  readonly ofGroups: readonly number[];
  /** What it adds that the label was seen, and how. */
  readonly ofSeen: number;
}

export interface Explainer {
  unseen(label: number): Credit;
  seen(position: number): Credit;
}

export interface SharedPrediction {
  /** By label, had it not been seen. */
  readonly margins: Float64Array;
  /** In the order of `seen`. */
  readonly seenMargins: readonly number[];
  /** DeepLIFT's rescale rule (Shrikumar et al. 2017) against the background row, for each group of columns. */
  explainer(this: void, groups: readonly (readonly number[])[]): Explainer;
}

export type SharedPredictor = (row: SparseRow, seen: Seen) => SharedPrediction;

/** Throws unless the parameters are a whole network of these sizes. */
export function checkParameters(parameters: Parameters, given: Omit<SharedSizes, 'hiddenSize' | 'headSize'>): void {
  const [hiddenSize = 1, headSize = 1] = parameters['head.hidden']?.shape ?? [];
  const sizes = { ...given, hiddenSize, headSize };
  for (const [name, [shape]] of Object.entries(layoutOf(sizes))) {
    if (!isSameShape(parameters[name]?.shape ?? [], shape)) throw new Error(`its ${name} is not ${formatShape(shape)}`);
    if (!isFiniteThroughout(parameters[name]!.data)) throw new Error('a weight is not a number');
  }
}

/** `every` takes ten times as long. */
function isFiniteThroughout(values: HostTensor['data']): boolean {
  for (let i = 0; i < values.length; i++) if (!Number.isFinite(values[i])) return false;
  return true;
}

/** A row's hidden layer before the rectifier, and that layer's share of the head's units. */
interface Layer {
  readonly sums: Float64Array;
  readonly head: Float64Array;
  /** The hidden units that are above 0. */
  readonly active: SparseRow;
}

/** `background` is a dense row, such as the training means. */
export function sharedPredictor(parameters: Parameters, background: readonly number[]): SharedPredictor {
  const of = (name: string): Float32Array => parameters[name]!.data as Float32Array;
  const [W, U, E] = [of('columns.weights'), of('labels.weights'), of('labels.embeddings')];
  const [A, P, v] = [of('head.aspects'), of('head.hidden'), of('head.out')];
  const [b, c, d] = [of('hidden.bias'), of('labels.bias'), of('head.bias')];
  const [k, e] = [of('head.context')[0]!, of('head.level')[0]!];
  const [H, S, L] = [b.length, d.length, c.length];
  const aspectRows = [...Array(A.length / S).keys()];
  // By hidden unit, so that the many at 0 cost nothing.
  const byUnit = U.map((_, cell) => U[(cell % L) * H + Math.floor(cell / L)]!);
  // Allocating a typed array takes longer than most of what is done with one here.
  const [units, usualUnits, slopes] = [new Float64Array(S), new Float64Array(S), new Float64Array(H)];

  function layerOf(row: SparseRow): Layer {
    const sums = addRows(new Float64Array(b), W, row);
    const active = { indices: [] as number[], values: [] as number[] };
    for (let unit = 0; unit < H; unit++) {
      if (sums[unit]! <= 0) continue;
      active.indices.push(unit);
      active.values.push(sums[unit]!);
    }
    return { sums, active, head: addRows(new Float64Array(d), P, active) };
  }
  const marginsOf = ({ active }: Layer): Float64Array => addRows(new Float64Array(c), byUnit, active);
  const usual = layerOf({ indices: [...background.keys()], values: background });
  const usualMargins = marginsOf(usual);

  /** Leaves the head's units in `into`. */
  function seenMargin(layer: Layer, margins: Float64Array, seen: Seen, position: number, into: Float64Array): number {
    const label = seen.labels[position]!;
    for (let s = 0; s < S; s++) into[s] = layer.head[s]! + E[label * S + s]!;
    const { length } = aspectRows;
    addRows(into, A, {
      indices: aspectRows,
      values: seen.aspects.subarray(position * length, (position + 1) * length),
    });
    let margin = k * (margins[label]! - c[label]!) + e;
    for (let s = 0; s < S; s++) margin += v[s]! * rectify(into[s]!);
    return margin;
  }

  function explainerOf(
    row: SparseRow,
    seen: Seen,
    layer: Layer,
    margins: Float64Array,
    groups: readonly (readonly number[])[],
  ): Explainer {
    const values = new Map<number, number>();
    for (let i = 0; i < row.indices.length; i++) values.set(row.indices[i]!, row.values[i]!);
    // How far each group moves each hidden unit from the background's.
    const moves = new Float64Array(groups.length * H);
    groups.forEach((indices, group) => {
      const shifts = indices.map((column) => (values.get(column) ?? 0) - background[column]!);
      addRows(moves.subarray(group * H, (group + 1) * H), W, { indices, values: shifts });
    });
    const secants = layer.sums.map((sum, unit) => secant(usual.sums[unit]!, sum));
    const creditOf = (ofSeen: number): Credit => ({
      ofGroups: groups.map((_, group) => dotRow(slopes, moves, group)),
      ofSeen,
    });
    return {
      unseen(label) {
        for (let unit = 0; unit < H; unit++) slopes[unit] = secants[unit]! * U[label * H + unit]!;
        return creditOf(0);
      },
      seen(position) {
        const label = seen.labels[position]!;
        const ofSeen = seenMargin(usual, usualMargins, seen, position, usualUnits) - usualMargins[label]!;
        seenMargin(layer, margins, seen, position, units);
        for (let s = 0; s < S; s++) units[s] = v[s]! * secant(usualUnits[s]!, units[s]!);
        for (let unit = 0; unit < H; unit++) {
          slopes[unit] = secants[unit]! && secants[unit]! * (k * U[label * H + unit]! + dotRow(units, P, unit));
        }
        return creditOf(ofSeen);
      },
    };
  }

  return (row, seen) => {
    const layer = layerOf(row);
    const margins = marginsOf(layer);
    return {
      margins: margins.slice(0, -1),
      seenMargins: seen.labels.map((_, position) => seenMargin(layer, margins, seen, position, units)),
      explainer: (groups) => explainerOf(row, seen, layer, margins, groups),
    };
  };
}

const rectify = (x: number): number => (x > 0 ? x : 0);

/** The rectifier's mean slope between two points. */
function secant(from: number, to: number): number {
  return from === to ? Number(to > 0) : (rectify(to) - rectify(from)) / (to - from);
}

/** Adds some of the matrix's rows, each times its value, four to a pass. They are as long as the vector. */
function addRows(vector: Float64Array, matrix: Float32Array, { indices, values }: SparseRow): Float64Array {
  const { length } = vector;
  const last = indices.length - 1;
  for (let i = 0; i <= last; i += 4) {
    const at0 = indices[i]! * length;
    const at1 = indices[Math.min(i + 1, last)]! * length;
    const at2 = indices[Math.min(i + 2, last)]! * length;
    const at3 = indices[Math.min(i + 3, last)]! * length;
    const x0 = values[i]!;
    const x1 = i + 1 <= last ? values[i + 1]! : 0;
    const x2 = i + 2 <= last ? values[i + 2]! : 0;
    const x3 = i + 3 <= last ? values[i + 3]! : 0;
    for (let j = 0; j < length; j++) {
      vector[j]! += x0 * matrix[at0 + j]! + x1 * matrix[at1 + j]! + (x2 * matrix[at2 + j]! + x3 * matrix[at3 + j]!);
    }
  }
  return vector;
}

/** Two running sums, so that each addition need not wait for the last. */
function dotRow(vector: Float64Array, matrix: Float32Array | Float64Array, row: number): number {
  const { length } = vector;
  const at = row * length;
  let even = length % 2 ? vector[length - 1]! * matrix[at + length - 1]! : 0;
  let odd = 0;
  for (let i = 1; i < length; i += 2) {
    even += vector[i - 1]! * matrix[at + i - 1]!;
    odd += vector[i]! * matrix[at + i]!;
  }
  return even + odd;
}
