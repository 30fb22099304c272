// A trained MCLSTM: running it, and reading which attributes its cells use.

import type { Feeds } from '../../tensor/batches.js';
import type { HostTensor } from '../../tensor/graph.js';
import { inferenceModel, initialWeights } from '../../tensor/network.js';
import { openSession } from '../../tensor/runtime.js';
import { type Placement, toTensors } from '../../tensor/steps.js';
import {
  type Architecture,
  COLUMNS,
  GATES,
  inputName,
  keptName,
  mclstmNetwork,
  seriesName,
  type Weights,
} from './network.js';

const BATCH_SIZE = 256;

/** Every column should have a mean of zero at every step, so that zeroing it or its weights stands for not knowing it. */
export interface Inputs {
  /** By stream: [steps, attributes, 2], oldest first. */
  readonly series: readonly Float32Array[];
  readonly statics: Float32Array;
}

export interface Instance extends Inputs {
  readonly occurred: boolean;
}

export interface Mclstm extends Architecture {
  readonly weights: Weights;
}

/** `states` and `cells` are rows × `cellsOf(model)`, after the last step. */
export type Outputs = Record<'margins' | 'states' | 'cells', Float32Array>;

export interface Cell {
  readonly stream: number;
  /** Within the stream. */
  readonly component: number;
  /** By attribute: the norm of its weights into this cell's gates. */
  readonly norms: readonly number[];
}

export function inputFeeds({ streams, statics }: Architecture, rows: readonly Inputs[]): Feeds {
  const feeds: Record<string, HostTensor> = {};
  streams.forEach(({ steps, attributes }, stream) => {
    const width = COLUMNS * attributes;
    const data = new Float32Array(steps * rows.length * width);
    rows.forEach(({ series }, row) => {
      const own = series[stream]!;
      for (let step = 0; step < steps; step++) {
        const to = (step * rows.length + row) * width;
        for (let column = 0; column < width; column++) data[to + column] = own[step * width + column]!;
      }
    });
    feeds[seriesName(stream)] = { data, shape: [steps, rows.length, width] };
  });
  if (statics > 0) {
    const data = new Float32Array(rows.length * statics);
    rows.forEach((row, index) => data.set(row.statics, index * statics));
    feeds.statics = { data, shape: [rows.length, statics] };
  }
  return feeds;
}

export async function runMclstm(model: Mclstm, rows: readonly Inputs[], placement: Placement): Promise<Outputs> {
  const network = mclstmNetwork(model, model.weights);
  const session = await openSession(inferenceModel(network, initialWeights(network)), placement);
  const size = rows.length * model.streams.reduce((cells, { components }) => cells + components * model.cells, 0);
  const outputs = {
    margins: new Float32Array(rows.length),
    states: new Float32Array(size),
    cells: new Float32Array(size),
  };
  try {
    for (let start = 0; start < rows.length; start += BATCH_SIZE) {
      const results = await session.run(await toTensors(inputFeeds(model, rows.slice(start, start + BATCH_SIZE))));
      for (const [name, all] of Object.entries(outputs)) {
        all.set(results[name]!.data as Float32Array, start * (all.length / rows.length));
      }
    }
    return outputs;
  } finally {
    await session.release();
  }
}

/** In the order of the outputs. An attribute that the component has lost has the norm 0. */
export function cellsOf({ streams, cells: H, weights }: Mclstm): Cell[] {
  return streams.flatMap(({ attributes: A, components: K }, stream) => {
    const [input, kept] = [inputName, keptName].map((name) => weights[name(stream)]!.data as Float32Array);
    return Array.from({ length: K * H }, (_, cell) => {
      const component = Math.floor(cell / H);
      const norms = Array.from({ length: A }, (_, attribute) => {
        const starts = Array.from({ length: GATES }, (_, gate) => ((gate * K * H + cell) * A + attribute) * COLUMNS);
        const own = starts.flatMap((start) => [...input!.subarray(start, start + COLUMNS)]);
        return kept![component * A + attribute]! * Math.hypot(...own);
      });
      return { stream, component, norms };
    });
  });
}

/** By stream, component and attribute: the norms that the penalty adds up. */
export function groupNorms(model: Mclstm): number[][][] {
  const cells = cellsOf(model);
  return model.streams.map(({ attributes, components }, stream) =>
    Array.from({ length: components }, (_, component) => {
      const own = cells.filter((cell) => cell.stream === stream && cell.component === component);
      return Array.from({ length: attributes }, (_, attribute) =>
        Math.hypot(...own.map(({ norms }) => norms[attribute]!)),
      );
    }),
  );
}

/** The model in which a component has lost every attribute that `keeps` refuses. */
export function keeping(
  model: Mclstm,
  keeps: (stream: number, component: number, attribute: number) => boolean,
): Mclstm {
  const weights = { ...model.weights };
  model.streams.forEach(({ attributes: A }, stream) => {
    const { data, shape } = weights[keptName(stream)]!;
    const kept = (data as Float32Array).map((was, at) => was * Number(keeps(stream, Math.floor(at / A), at % A)));
    weights[keptName(stream)] = { data: kept, shape };
  });
  return { ...model, weights };
}
