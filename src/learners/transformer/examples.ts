// What the networks over visits learn from, and how it is batched.

import { ForechartError } from '../../platform/errors.js';
import { bucketByLength, type Feeds } from '../../tensor/batches.js';
import { logOdds } from '../../tensor/labels.js';
import { type Dataset, type Schedule, scheduleOf, type TrainingPlan } from '../../tensor/train.js';
import { type Random, seededRandom } from '../random.js';
import { FIELDS, FIRST_CODE_ID, packVisits, type Visits } from './visits.js';

export interface Example {
  readonly history: Visits;
  /** The next visit's tokens, in order of priority. Without it, the example teaches no generation. */
  readonly next?: readonly number[] | undefined;
  /** The outputs that are true, by their positions. */
  readonly positives?: readonly number[] | undefined;
  /** The outputs that are left out of the loss. All the rest are false. */
  readonly unknown?: readonly number[] | undefined;
}

export interface ExampleSizes {
  readonly vocabularySize: number;
  readonly outputs: number;
  readonly maxTokens: number;
  /** The most tokens in a batch. */
  readonly batchTokens: number;
}

/** Some examples, as a network is fed them. */
export interface Batch {
  readonly examples: readonly Example[];
  /** Their packed histories, which must not be changed. */
  readonly rows: readonly Int32Array[];
  /** What each example's loss is multiplied by, so that the dataset's loss is the mean over its examples. */
  readonly weight: number;
}

/** Everything of a plan but its network. All of `settings` goes into its identity, so it must be plain data. */
export function planOver(
  { train, tuning }: Readonly<Record<'train' | 'tuning', readonly Example[]>>,
  sizes: ExampleSizes,
  settings: Schedule,
  feedsOf: (batch: Batch, random?: Random) => Feeds,
): Omit<TrainingPlan, 'network'> {
  function datasetOf(examples: readonly Example[], name: string): Dataset {
    if (examples.length === 0)
      throw new ForechartError('cannot-train', `The network cannot train: it has no ${name} rows.`);
    for (const example of examples) checkExample(example, name, sizes);
    const packed = examples.map(({ history }) => packVisits(history, sizes));
    const lengths = packed.map((row) => row.length / FIELDS);
    const batches: Dataset['batches'] = (random) =>
      bucketByLength(lengths, { rows: settings.batchSize, tokens: sizes.batchTokens }, random);
    const weight = batches().length / examples.length;
    return {
      batches,
      feeds: (rows, random) =>
        feedsOf({ examples: rows.map((row) => examples[row]!), rows: rows.map((row) => packed[row]!), weight }, random),
    };
  }

  function* identity(): Generator<string> {
    yield JSON.stringify([Object.entries(settings).sort(), train.length]);
    for (const example of [...train, ...tuning]) yield JSON.stringify(example);
  }

  return {
    ...scheduleOf(settings, seededRandom),
    train: datasetOf(train, 'training'),
    tuning: datasetOf(tuning, 'tuning'),
    identity: { [Symbol.iterator]: identity },
  };
}

function checkExample(
  { history, next = [], positives = [], unknown = [] }: Example,
  name: string,
  sizes: ExampleSizes,
): void {
  const within = (from: number, to: number) => (ids: readonly number[]) =>
    ids.every((id) => Number.isInteger(id) && id >= from && id < to);
  const tokens = [history.context, next, ...history.visits.map(({ codes }) => codes)];
  if (!tokens.every(within(FIRST_CODE_ID, sizes.vocabularySize))) {
    throw new TypeError(`Every ${name} token must have an id from ${FIRST_CODE_ID} to ${sizes.vocabularySize - 1}.`);
  }
  if (![positives, unknown].every(within(0, sizes.outputs))) {
    throw new TypeError(`Every ${name} label must be an output from 0 to ${sizes.outputs - 1}.`);
  }
}

/** What `labelLoss` reads. */
export function labelFeeds({ examples, weight }: Batch, outputs: number): Feeds {
  const shape = [examples.length, outputs];
  const targets = new Float32Array(examples.length * outputs);
  const weights = new Float32Array(targets.length).fill(weight);
  examples.forEach(({ positives = [], unknown = [] }, i) => {
    for (const output of positives) targets[i * outputs + output] = 1;
    for (const output of unknown) weights[i * outputs + output] = 0;
  });
  return { targets: { data: targets, shape }, labelWeights: { data: weights, shape } };
}

/** Each output's log-odds among the examples that know it. */
export function baseMarginsOf(examples: readonly Example[], outputs: number): Float32Array {
  const [cases, known] = [new Float32Array(outputs), new Int32Array(outputs).fill(examples.length)];
  for (const { positives = [], unknown } of examples) {
    const left = new Set(unknown);
    for (const output of left) known[output]!--;
    for (const output of new Set(positives)) if (!left.has(output)) cases[output]!++;
  }
  return cases.map((count, output) => logOdds(count, known[output]! - count));
}
