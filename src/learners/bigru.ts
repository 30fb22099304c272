// Trains the bidirectional GRU on token sequences with several yes-or-no outputs, any of which may be unknown.

import { ForechartError } from '../platform/errors.js';
import { bucketByLength, padRows } from '../tensor/batches.js';
import { logOdds } from '../tensor/labels.js';
import {
  type Dataset,
  type Schedule,
  scheduleOf,
  type TrainedNetwork,
  type TrainingPlan,
  type TrainingRun,
  trainNetwork,
} from '../tensor/train.js';
import { type BiGruArchitecture, biGruNetwork } from './bigru-network.js';
import { seededRandom } from './random.js';

const UNKNOWN = -1;

/** Batches of long rows are cut short, to bound the memory that the backward pass keeps. */
const MAX_BATCH_TOKENS = 32_768;

export interface Sequences {
  /** Ids from 1, at least one a row. */
  tokens: readonly Int32Array[];
  /** Rows × outputs: 1, 0, or -1 for unknown, which is left out of the loss. */
  labels: Int8Array;
}

export interface BiGruSettings extends BiGruArchitecture, Schedule {}

/**
 * `onnx` maps `tokens`, int32 [batch, length] with 0 after each row's end, to the logits `margins` [batch, outputs].
 * A tuning loss is the mean log loss over the known labels.
 */
export async function trainBiGru(
  train: Sequences,
  tuning: Sequences,
  settings: BiGruSettings,
  run: TrainingRun,
): Promise<TrainedNetwork> {
  return trainNetwork(planBiGru(train, tuning, settings), run);
}

export function planBiGru(train: Sequences, tuning: Sequences, settings: BiGruSettings): TrainingPlan {
  const { embeddings, seed } = settings;
  if (embeddings && embeddings.length !== settings.vocabularySize * settings.embeddingSize) {
    throw new TypeError('The embeddings must have vocabularySize × embeddingSize numbers.');
  }
  const scalars = Object.entries(settings).filter(([, value]) => typeof value === 'number');
  return {
    train: datasetOf(train, 'training', settings),
    tuning: datasetOf(tuning, 'tuning', settings),
    network: biGruNetwork(settings, baseMarginsOf(train, settings.outputs), seededRandom(seed)),
    ...scheduleOf(settings, seededRandom),
    identity: [
      JSON.stringify([scalars.sort(), Boolean(settings.frozen)]),
      ...[train, tuning].flatMap(({ tokens, labels }) => [labels, ...tokens]),
    ],
  };
}

function datasetOf({ tokens, labels }: Sequences, name: string, settings: BiGruSettings): Dataset {
  const { outputs, vocabularySize, batchSize } = settings;
  if (labels.length !== tokens.length * outputs) throw new TypeError(`The ${name} labels must be rows × outputs.`);
  if (!tokens.every((row) => row.length > 0 && row.every((id) => id > 0 && id < vocabularySize))) {
    throw new TypeError(`Every ${name} row needs at least one token, and ids from 1 to ${vocabularySize - 1}.`);
  }
  const known = labels.filter((label) => label !== UNKNOWN).length;
  if (known === 0)
    throw new ForechartError('cannot-train', `The BiGRU cannot train: no ${name} row has a known label.`);

  const lengths = tokens.map((row) => row.length);
  const batches: Dataset['batches'] = (random) =>
    bucketByLength(lengths, { rows: batchSize, tokens: MAX_BATCH_TOKENS }, random);
  // Every known label weighs the same, whether its batch is full or not.
  const labelWeight = batches().length / known;
  return {
    batches,
    feeds(rows) {
      const shape = [rows.length, outputs];
      const own = new Float32Array(rows.length * outputs);
      rows.forEach((row, i) => own.set(labels.subarray(row * outputs, (row + 1) * outputs), i * outputs));
      return {
        tokens: padRows(rows.map((row) => tokens[row]!)),
        targets: { data: own, shape },
        labelWeights: { data: own.map((label) => (label === UNKNOWN ? 0 : labelWeight)), shape },
      };
    },
  };
}

function baseMarginsOf({ labels }: Sequences, outputs: number): Float32Array {
  return new Float32Array(outputs).map((_, output) => {
    const count = (wanted: number): number =>
      labels.filter((label, i) => i % outputs === output && label === wanted).length;
    return logOdds(count(1), count(0));
  });
}

/** A narrower network's steps are too small for a second thread to pay. */
const WIDE = 128;

/** How many threads to train on, given these cores. Undefined leaves it to the runtime, which takes them all. */
export function threadsFor(hiddenSize: number, cores?: number): number | undefined {
  return hiddenSize < WIDE ? 1 : cores;
}
