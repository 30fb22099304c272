import type { MclstmSettings } from '../../src/learners/mclstm/fit.js';
import type { Instance } from '../../src/learners/mclstm/model.js';
import { seededRandom } from '../../src/learners/random.js';

export const SMALL_MCLSTM: MclstmSettings = {
  streams: [
    { steps: 6, attributes: 3, components: 2 },
    { steps: 9, attributes: 2, components: 2 },
  ],
  cells: 2,
  statics: 1,
  learningRate: 0.02,
  weightDecay: 0.01,
  batchSize: 64,
  maxEpochs: 12,
  patience: 4,
  seed: 1,
};

/** Noise, in which the outcome is that the first stream's second attribute fell over the last three steps. */
export function trendRows(count: number, seed: number): Instance[] {
  const random = seededRandom(seed);
  const noise = (length: number) => new Float32Array(length).map(() => 2 * random() - 1);
  return Array.from({ length: count }, () => {
    const series = SMALL_MCLSTM.streams.map(({ steps, attributes }) => noise(steps * attributes * 2));
    const at = (step: number) => series[0][step * 6 + 2];
    return { series, statics: noise(1), occurred: at(3) - at(5) > 0.3 };
  });
}
