// Trains an MCLSTM under each penalty, chooses one on the tuning rows, and prunes it.

import { ForechartError } from '../../platform/errors.js';
import { bucketByLength } from '../../tensor/batches.js';
import { logOdds } from '../../tensor/labels.js';
import type { Placement } from '../../tensor/steps.js';
import { type Dataset, type Schedule, scheduleOf, type TrainingPlan, trainNetwork } from '../../tensor/train.js';
import { sample, seededRandom } from '../random.js';
import { inputFeeds, type Instance, type Mclstm } from './model.js';
import { type Architecture, mclstmNetwork, startingWeights, type Weights } from './network.js';
import { LOSS_TOLERANCE, widthOf, withoutFaintAttributes, withoutUselessAttributes } from './prune.js';

const RANKING_ROWS = 2000;
/** Of the epochs, for each training after pruning. */
const REFIT_SHARE = 1 / 3;

export interface MclstmSettings extends Architecture, Schedule {}

export interface Sparsity {
  readonly penalties: readonly number[];
  /** Of one component. */
  readonly maxAttributes: number;
}

export interface Trial {
  readonly penalty: number;
  /** The lowest mean log loss, without the penalty. */
  readonly tuningLoss: number;
  readonly epochs: number;
}

export interface FitRun extends Placement {
  readonly progress?: (stage: string, done: number, total: number) => void;
}

function datasetOf(instances: readonly Instance[], settings: MclstmSettings, penalty: number): Dataset {
  const lengths = instances.map(() => 1);
  const batches: Dataset['batches'] = (random) =>
    bucketByLength(lengths, { rows: settings.batchSize, tokens: Infinity }, random);
  // Every row weighs the same, whether its batch is full or not.
  const labelWeight = batches().length / instances.length;
  return {
    batches,
    feeds(rows) {
      const own = rows.map((row) => instances[row]!);
      const shape = [rows.length, 1];
      return {
        ...inputFeeds(settings, own),
        targets: { data: Float32Array.from(own, ({ occurred }) => Number(occurred)), shape },
        labelWeights: { data: new Float32Array(rows.length).fill(labelWeight), shape },
        penalty: { data: Float32Array.of(penalty), shape: [] },
      };
    },
  };
}

/** It keeps no checkpoint, so the plan has no identity. */
export function planMclstm(
  train: readonly Instance[],
  tuning: readonly Instance[],
  settings: MclstmSettings & { readonly penalty: number },
  start?: Weights,
): TrainingPlan {
  const positives = train.filter(({ occurred }) => occurred).length;
  const baseMargin = logOdds(positives, train.length - positives);
  return {
    network: mclstmNetwork(settings, start ?? startingWeights(settings, baseMargin, seededRandom(settings.seed))),
    train: datasetOf(train, settings, settings.penalty),
    tuning: datasetOf(tuning, settings, 0),
    ...scheduleOf(settings, seededRandom),
    identity: [],
  };
}

/** Of the penalties whose tuning loss is as good as the best, it takes the strongest. */
export async function fitMclstm(
  train: readonly Instance[],
  tuning: readonly Instance[],
  { penalties, maxAttributes, ...settings }: MclstmSettings & Sparsity,
  { progress, ...placement }: FitRun,
): Promise<{ model: Mclstm; penalty: number; trials: Trial[] }> {
  if (train.length === 0 || tuning.length === 0) {
    throw new ForechartError('cannot-train', 'The MCLSTM needs both training and tuning rows.');
  }
  const { streams, cells, statics, maxEpochs, seed } = settings;
  async function fit(stage: string, plan: TrainingPlan): Promise<{ model: Mclstm; losses: number[] }> {
    const run = { ...placement, progress: (done: number, total: number) => progress?.(stage, done, total) };
    const { weights, tuningLosses } = await trainNetwork(plan, run);
    return { model: { streams, cells, statics, weights }, losses: tuningLosses };
  }

  const tried = [];
  for (const penalty of [...new Set(penalties)].sort((a, b) => b - a)) {
    const { model, losses } = await fit(
      `MCLSTM, penalty ${penalty}`,
      planMclstm(train, tuning, { ...settings, penalty }),
    );
    tried.push({ model, trial: { penalty, tuningLoss: Math.min(...losses), epochs: losses.length } });
  }
  const trials = tried.map(({ trial }) => trial);
  const lowest = Math.min(...trials.map(({ tuningLoss }) => tuningLoss));
  const chosen = tried.find(({ trial }) => trial.tuningLoss <= lowest * (1 + LOSS_TOLERANCE))!;
  const { penalty } = chosen.trial;

  // Halving a component's attributes, with training between, lets the others take over what it loses.
  const briefly = { ...settings, penalty, maxEpochs: Math.ceil(maxEpochs * REFIT_SHARE) };
  const refit = async (stage: string, { weights }: Mclstm): Promise<Mclstm> =>
    (await fit(stage, planMclstm(train, tuning, briefly, weights))).model;
  let { model } = chosen;
  for (let width = widthOf(model); width > maxAttributes; width = widthOf(model)) {
    const most = Math.max(maxAttributes, Math.ceil(width / 2));
    model = await refit(`Narrowing to ${most}`, withoutFaintAttributes(model, most));
  }
  const ranking = sample(train, RANKING_ROWS, seededRandom(seed));
  model = await withoutUselessAttributes(withoutFaintAttributes(model, maxAttributes), ranking, tuning, placement);
  return { model: withoutFaintAttributes(await refit('MCLSTM, pruned', model), maxAttributes), penalty, trials };
}
