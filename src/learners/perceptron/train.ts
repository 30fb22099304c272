import { bucketByLength, type Feeds } from '../../tensor/batches.js';
import {
  type Dataset as Batches,
  type Schedule,
  scheduleOf,
  type TrainingRun,
  trainNetwork,
} from '../../tensor/train.js';
import { seededRandom } from '../random.js';
import type { Dataset } from '../sparse.js';
import { type Perceptron, perceptronNetwork, perceptronOf, type PerceptronShape } from './network.js';

/** Minimises the weighted mean squared error of the probability, and stops where that was least on `tuning`. */
export async function trainPerceptron(
  train: Dataset,
  tuning: Dataset,
  settings: PerceptronShape & Schedule,
  run: TrainingRun,
): Promise<Perceptron> {
  const { columns } = train.x;
  const plan = {
    ...scheduleOf(settings, seededRandom),
    network: perceptronNetwork(columns, settings, seededRandom(settings.seed)),
    train: batchesOf(train, settings.batchSize),
    tuning: batchesOf(tuning, settings.batchSize),
    identity: [JSON.stringify(settings), ...[train, tuning].flatMap(({ x, y }) => [x.starts, x.indices, x.values, y])],
  };
  return perceptronOf((await trainNetwork(plan, run)).weights, columns);
}

function batchesOf(data: Dataset, batchSize: number): Batches {
  const lengths = Array<number>(data.x.rows).fill(1);
  const batches: Batches['batches'] = (random) =>
    bucketByLength(lengths, { rows: batchSize, tokens: Infinity }, random);
  const scale = batches().length / lengths.length;
  return { batches, feeds: (rows) => perceptronFeeds(data, rows, scale) };
}

/** `scale` multiplies each row's weight. */
export function perceptronFeeds({ x, y, weights }: Dataset, rows: readonly number[], scale: number): Feeds {
  const features = new Float32Array(rows.length * x.columns);
  rows.forEach((row, i) => {
    for (let k = x.starts[row]!; k < x.starts[row + 1]!; k++) features[i * x.columns + x.indices[k]!] = x.values[k]!;
  });
  return {
    features: { data: features, shape: [rows.length, x.columns] },
    targets: { data: Float32Array.from(rows, (row) => y[row]!), shape: [rows.length, 1] },
    rowWeights: { data: Float32Array.from(rows, (row) => scale * weights[row]!), shape: [rows.length, 1] },
  };
}
