import { bucketByLength, type Feeds } from '../../tensor/batches.js';
import type { HostTensor } from '../../tensor/graph.js';
import { logOdds } from '../../tensor/labels.js';
import {
  type Dataset,
  type Schedule,
  scheduleOf,
  type TrainedNetwork,
  type TrainingRun,
  trainNetwork,
} from '../../tensor/train.js';
import { type RowMap, transferred } from '../../tensor/transfer.js';
import { type Random, seededRandom } from '../random.js';
import type { SparseMatrix } from '../sparse.js';
import { freshParameters, sharedNetwork, type SharedSizes } from './network.js';

/** What a row has seen before. */
export interface Seen {
  /** The number of labels stands for one that the network does not know. */
  readonly labels: readonly number[];
  /** `labels` × aspects. */
  readonly aspects: Float32Array;
}

export interface Answer extends Seen {
  /** For each that was seen: 1 if it came again, 0 if not, and -1 to leave it out of the loss. */
  readonly repeated: readonly number[];
  /** The labels that came. */
  readonly positives: readonly number[];
  /** The labels to leave out of the loss. */
  readonly unknown: readonly number[];
}

export interface SharedRows {
  readonly x: SparseMatrix;
  readonly answers: readonly Answer[];
}

export interface SharedSettings extends SharedSizes, Schedule {
  readonly dropout: number;
  /** By column, the chance that a step leaves out its value in a row. */
  readonly inputDropout: readonly number[];
  /** Another network of the same widths, and which of its columns and labels these are. */
  readonly start?: { parameters: Readonly<Record<string, HostTensor>>; columns: RowMap; labels: RowMap } | undefined;
}

/** How often training hides which label was seen, so that the head learns to do without. */
const DISGUISED_SHARE = 0.1;

/** A tuning loss is in nats a row. */
export function trainSharedNetwork(
  train: SharedRows,
  tuning: SharedRows,
  { start, ...settings }: SharedSettings,
  run: TrainingRun,
): Promise<TrainedNetwork> {
  const fresh = freshParameters(settings, baseMarginsOf(train.answers, settings.labels), seededRandom(settings.seed));
  const parameters = start
    ? transferred(fresh, start.parameters, {
        columns: start.columns,
        labels: [...start.labels, start.parameters['labels.bias']!.data.length - 1],
      })
    : fresh;

  function* identity(): Generator<string | NodeJS.ArrayBufferView> {
    yield JSON.stringify(settings);
    for (const { x, answers } of [train, tuning]) {
      yield* [x.starts, x.indices, x.values];
      yield answers.map(({ repeated, positives, unknown }) => [repeated, positives, unknown].join(';')).join('\n');
    }
  }
  const plan = {
    ...scheduleOf(settings, seededRandom),
    network: sharedNetwork(settings, parameters, settings.dropout),
    train: datasetOf(train, settings),
    tuning: datasetOf(tuning, settings),
    identity: { [Symbol.iterator]: identity },
  };
  return trainNetwork(plan, run);
}

function datasetOf(data: SharedRows, settings: SharedSettings): Dataset {
  const lengths = data.answers.map(() => 1);
  const batches: Dataset['batches'] = (random) =>
    bucketByLength(lengths, { rows: settings.batchSize, tokens: Infinity }, random);
  const weight = batches().length / lengths.length;
  return { batches, feeds: (rows, random) => sharedFeeds(data, rows, settings, weight, random) };
}

/** `weight` multiplies each row's loss. */
export function sharedFeeds(
  { x, answers }: SharedRows,
  rows: readonly number[],
  { columns, labels, aspects, inputDropout }: SharedSizes & Pick<SharedSettings, 'inputDropout'>,
  weight: number,
  random?: Random,
): Feeds {
  const outputs = labels + 1;
  // One more, of no weight, keeps the tensors from being empty.
  const count = rows.reduce((sum, row) => sum + answers[row]!.labels.length, 1);
  const features = new Float32Array(rows.length * columns);
  const targets = new Float32Array(rows.length * outputs);
  const labelWeights = new Float32Array(targets.length).fill(weight);
  const [seenRows, seenLabels] = [new Int32Array(count), new Int32Array(count)];
  const [seenTargets, seenWeights] = [new Float32Array(count), new Float32Array(count)];
  const seenAspects = new Float32Array(count * aspects);
  let n = 0;
  rows.forEach((row, i) => {
    for (let k = x.starts[row]!; k < x.starts[row + 1]!; k++) {
      const rate = random ? inputDropout[x.indices[k]!]! : 0;
      if (rate === 0 || random!() >= rate) features[i * columns + x.indices[k]!] = x.values[k]! / (1 - rate);
    }
    const answer = answers[row]!;
    for (const label of answer.positives) targets[i * outputs + label] = 1;
    for (const label of [labels, ...answer.labels, ...answer.unknown]) labelWeights[i * outputs + label] = 0;
    seenAspects.set(answer.aspects, n * aspects);
    answer.labels.forEach((label, j) => {
      seenRows[n] = i;
      seenLabels[n] = random && random() < DISGUISED_SHARE ? labels : label;
      seenTargets[n] = Number(answer.repeated[j] === 1);
      seenWeights[n++] = answer.repeated[j] === -1 ? 0 : weight;
    });
  });
  return {
    features: { data: features, shape: [rows.length, columns] },
    targets: { data: targets, shape: [rows.length, outputs] },
    labelWeights: { data: labelWeights, shape: [rows.length, outputs] },
    seenRows: { data: seenRows, shape: [count] },
    seenLabels: { data: seenLabels, shape: [count] },
    seenAspects: { data: seenAspects, shape: [count, aspects] },
    seenTargets: { data: seenTargets, shape: [count, 1] },
    seenWeights: { data: seenWeights, shape: [count, 1] },
  };
}

/** Each label's log-odds of coming unseen. */
function baseMarginsOf(answers: readonly Answer[], labels: number): Float32Array {
  const counts = new Float32Array(labels + 1);
  for (const { positives, labels: seen } of answers) {
    for (const label of positives) if (!seen.includes(label)) counts[label]!++;
  }
  return counts.map((count) => logOdds(count, answers.length - count));
}
