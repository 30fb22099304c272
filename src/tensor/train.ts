// The training loop that every network shares.

import { setImmediate } from 'node:timers/promises';
import { ForechartError } from '../platform/errors.js';
import { type AdamSettings, freshState } from './adamw.js';
import type { Feeds, Random } from './batches.js';
import { type Checkpoint, digestOf, readCheckpoint, writeCheckpoint } from './checkpoint.js';
import type { HostTensor } from './graph.js';
import { inferenceModel, initialWeights, namedWeights, type Network } from './network.js';
import { lossesOf, openStepper, type Placement } from './steps.js';

const CHECKPOINT_INTERVAL_MS = 5_000;
/** A large network is saved less often, so that training takes at least this many times as long as saving. */
const WORK_PER_SAVE = 20;
const MAX_GRADIENT_NORM = 1;

/** The settings that every network's training takes. */
export interface Schedule {
  readonly learningRate: number;
  readonly weightDecay: number;
  readonly batchSize: number;
  readonly maxEpochs: number;
  readonly patience: number;
  readonly seed: number;
}

export interface Dataset {
  /** The row numbers of each batch, mixed by `random` if it is given. There must be as many batches every time. */
  readonly batches: (random?: Random) => readonly (readonly number[])[];
  /**
   * A batch as the network's inputs. The mean of the batches' losses must be the dataset's loss.
   * Only a training step gives `random`, which is the same whenever that step is taken, for augmenting the rows.
   */
  readonly feeds: (rows: readonly number[], random?: Random) => Feeds;
}

export interface TrainingPlan extends AdamSettings {
  readonly network: Network;
  readonly train: Dataset;
  readonly tuning: Dataset;
  readonly maxEpochs: number;
  /** Training stops after this many epochs in a row that set no new low in the tuning loss. */
  readonly patience: number;
  /** A fresh generator for each integer, the same every time. A resumed run thus needs no generator's state. */
  readonly random: (stream: number) => Random;
  /** The data, the settings and the seed. A checkpoint is resumed only if they and the network are the same. */
  readonly identity: Iterable<string | NodeJS.ArrayBufferView>;
}

export interface TrainingRun extends Placement {
  /** A file to save progress in and to resume from. The caller deletes it. */
  readonly checkpoint?: string | undefined;
  /** Saves the checkpoint, and throws the signal's reason. */
  readonly signal?: AbortSignal | undefined;
  /** Counts steps. When training stops early, `done` jumps to `total`. */
  readonly progress?: ((done: number, total: number) => void) | undefined;
}

export interface TrainedNetwork {
  /** The inference graph, with the weights of the epoch whose tuning loss was lowest. */
  onnx: Uint8Array;
  /** The same weights, by parameter name. */
  weights: Record<string, HostTensor>;
  /** One for each epoch. */
  tuningLosses: number[];
  resumed: boolean;
}

/** Steps draw from the streams 0 and up, so the other uses take the negative ones. */
const NOISE_STREAM = -1;
const epochStream = (epoch: number): number => -2 - epoch;

/** A plan's `random`, from a seed and a maker of generators. */
function randomStreams(seed: number, generator: (seed: number) => Random): TrainingPlan['random'] {
  // Large odd factors keep the streams of one seed apart from each other, and from those of the next seed.
  return (stream) => generator(Math.imul(seed + 1, 0x85ebca6b) ^ Math.imul(stream, 0x9e3779b1));
}

/** The part of a plan that follows from a schedule. */
export function scheduleOf(
  { learningRate, weightDecay, maxEpochs, patience, seed }: Schedule,
  generator: (seed: number) => Random,
): Omit<TrainingPlan, 'network' | 'train' | 'tuning' | 'identity'> {
  const random = randomStreams(seed, generator);
  return { learningRate, weightDecay, maxGradientNorm: MAX_GRADIENT_NORM, maxEpochs, patience, random };
}

export async function trainNetwork(plan: TrainingPlan, run: TrainingRun): Promise<TrainedNetwork> {
  const { network } = plan;
  checkInitialWeights(network);
  const weights = initialWeights(network);
  const path = run.checkpoint;
  const identity = path ? digestOf([inferenceModel(network, weights), digestOf(plan.identity)]) : Buffer.alloc(0);
  const saved = path ? await readCheckpoint(path, identity, weights.length) : undefined;
  const save = async (checkpoint: Checkpoint): Promise<void> => {
    if (path) await writeCheckpoint(path, identity, checkpoint);
  };

  const start = saved ?? { step: 0, tuningLosses: [], best: weights, ...freshState(weights) };
  const stepsPerEpoch = plan.train.batches().length;
  const totalSteps = stepsPerEpoch * plan.maxEpochs;
  const { best, tuningLosses } = isFinished(start.tuningLosses, plan)
    ? start
    : await runEpochs(plan, run, start, stepsPerEpoch, save);
  run.progress?.(totalSteps, totalSteps);
  return {
    onnx: inferenceModel(network, best),
    weights: namedWeights(network, best),
    tuningLosses: [...tuningLosses],
    resumed: saved !== undefined,
  };
}

async function runEpochs(
  plan: TrainingPlan,
  run: TrainingRun,
  start: Checkpoint,
  stepsPerEpoch: number,
  save: (checkpoint: Checkpoint) => Promise<void>,
): Promise<Pick<Checkpoint, 'best' | 'tuningLosses'>> {
  const { network, train, tuning, random } = plan;
  const placement = { device: run.device, threads: run.threads };
  const totalSteps = stepsPerEpoch * plan.maxEpochs;
  const stepper = await openStepper(network, start, { ...plan, totalSteps, random: random(NOISE_STREAM) }, placement);
  const tuningLosses = [...start.tuningLosses];
  let { step, best } = start;
  let saveAt = performance.now() + CHECKPOINT_INTERVAL_MS;

  async function saveNow(): Promise<void> {
    const began = performance.now();
    if (run.checkpoint) await save({ step, tuningLosses, best, ...(await stepper.read()) });
    const now = performance.now();
    saveAt = now + Math.max(CHECKPOINT_INTERVAL_MS, WORK_PER_SAVE * (now - began));
  }

  /** A run blocks the event loop, so signals and timers get their turn here. */
  async function pause(): Promise<void> {
    await setImmediate();
    const aborted = run.signal?.aborted;
    if (aborted || performance.now() >= saveAt) await saveNow();
    if (aborted) throw run.signal.reason;
  }

  try {
    while (!isFinished(tuningLosses, plan)) {
      const epoch = tuningLosses.length;
      for (const rows of train.batches(random(epochStream(epoch))).slice(step - epoch * stepsPerEpoch)) {
        await pause();
        const stepRandom = random(step);
        const { loss, gradientNorm } = await stepper.step(step, train.feeds(rows, stepRandom), stepRandom);
        checkFinite(loss, 'training loss', step, plan);
        checkFinite(gradientNorm, "gradient's norm", step, plan);
        step++;
        run.progress?.(step, totalSteps);
      }
      const { weights } = await stepper.read();
      const batches = tuning.batches();
      let tuningLoss = 0;
      for await (const loss of lossesOf(network, weights, feedsOf(tuning, batches), placement)) {
        tuningLoss += loss / batches.length;
        await pause();
      }
      checkFinite(tuningLoss, 'tuning loss', step, plan);
      if (tuningLoss < Math.min(...tuningLosses)) best = weights;
      tuningLosses.push(tuningLoss);
    }
    await saveNow();
    return { best, tuningLosses };
  } finally {
    await stepper.close();
  }
}

function* feedsOf(dataset: Dataset, batches: readonly (readonly number[])[]): Generator<Feeds> {
  for (const rows of batches) yield dataset.feeds(rows);
}

function isFinished(tuningLosses: readonly number[], { maxEpochs, patience }: TrainingPlan): boolean {
  const epochsSinceBest = tuningLosses.length - 1 - tuningLosses.indexOf(Math.min(...tuningLosses));
  return tuningLosses.length >= maxEpochs || epochsSinceBest >= Math.max(patience, 1);
}

function checkInitialWeights({ name, parameters }: Network): void {
  const [broken] = Object.entries(parameters).find(([, { initial }]) => !initial.every(Number.isFinite)) ?? [];
  if (broken === undefined) return;
  throw new ForechartError('cannot-train', `The ${name} cannot train: its starting ${broken} hold NaN or infinity.`);
}

function checkFinite(value: number, what: string, step: number, { network, learningRate }: TrainingPlan): void {
  if (Number.isFinite(value)) return;
  const cause =
    step === 0
      ? 'No weight had changed yet, so the inputs or the starting weights are too large or not numbers.'
      : `The weights have diverged: lower the learning rate, which is ${learningRate}.`;
  throw new ForechartError(
    'cannot-train',
    `The ${network.name}'s ${what} became ${value} at step ${step + 1}. ${cause}`,
  );
}
