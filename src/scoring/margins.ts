import type { StoredColumn } from '../bundle/format.js';
import { encodeWeights } from '../bundle/onnx.js';
import { servingPredictor } from '../learners/packed-trees.js';
import type { Predictor, Weights } from '../learners/predictor.js';
import type { SparseRow } from '../learners/sparse.js';
import type { Engine } from '../tensor/engine.js';
import type { Driver } from './drivers.js';

/** What one member of a blend says of one chart. */
export interface Opinion {
  readonly margins: ArrayLike<number>;
  explain(label: number): Driver[] | Promise<Driver[]>;
}

export function predictorOf(weights: Weights, columns: readonly StoredColumn[]): Predictor {
  const means = Float64Array.from(columns, (column) => column.background ?? 0);
  return servingPredictor(weights, means);
}

export type MarginsOf = (row: SparseRow) => ArrayLike<number> | Promise<ArrayLike<number>>;

/**
 * A linear model runs on the engine's GPU, if it has one. On the CPU a sparse row takes microseconds in place, which is
 * less than the trip to another thread. Trees always stay on the CPU.
 */
export async function marginsOn(engine: Engine, weights: Weights, predictor: Predictor): Promise<MarginsOf> {
  if (weights.kind !== 'linear' || engine.device === 'cpu') return (row) => predictor.margins(row);
  const graph = await engine.load(encodeWeights(weights));
  return (row) => graph.run([row]);
}
