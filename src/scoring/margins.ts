import { encodeWeights } from '../bundle/onnx.js';
import type { Predictor, Weights } from '../learners/predictor.js';
import type { SparseRow } from '../learners/sparse.js';
import type { Engine } from '../tensor/engine.js';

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
