// What the training of every network shares: its settings in a recipe, and where it runs.

import { z } from 'zod';
import type { NextVisitBundle } from '../bundle/next-visit.js';
import type { Engine } from '../tensor/engine.js';
import type { Schedule, TrainingRun } from '../tensor/train.js';
import type { Progress } from './progress.js';

export interface NetworkRun {
  readonly engine: Engine;
  readonly progress: Progress;
  /** Begins the name of each file from which an interrupted training goes on. */
  readonly checkpoint?: string;
  /** A model whose networks are the starting point. */
  readonly from?: NextVisitBundle & { readonly version: string };
}

/** Each stage has a checkpoint of its own. */
export function stageRun(
  { engine, progress, checkpoint }: NetworkRun,
  name: string,
  threads: number | undefined,
): TrainingRun {
  let stage: string | undefined;
  return {
    device: engine.device,
    threads,
    checkpoint: checkpoint && `${checkpoint}-${name.toLowerCase().replaceAll(' ', '-')}`,
    progress: (done, total) => progress((stage ??= done > 1 ? `${name}, resumed` : name), done, total),
  };
}

export type ScheduleRecipe = Omit<Schedule, 'seed'> & { readonly dropout: number };

const count = z.int().positive();

export function scheduleFields(defaults: ScheduleRecipe): Record<keyof ScheduleRecipe, z.ZodDefault<z.ZodNumber>> {
  return {
    dropout: z.number().min(0).lt(1).default(defaults.dropout),
    learningRate: z.number().positive().default(defaults.learningRate),
    weightDecay: z.number().nonnegative().default(defaults.weightDecay),
    batchSize: count.default(defaults.batchSize),
    maxEpochs: count.default(defaults.maxEpochs),
    patience: count.default(defaults.patience),
  };
}

const MIN_BATCH_SIZE = 32;
const STEPS_AN_EPOCH = 100;

/** A small cohort gets smaller batches, and then more epochs, so that an epoch of the recipe's is about a hundred steps. */
export function scheduleFor(rows: number, recipe: ScheduleRecipe, seed: number): Schedule & ScheduleRecipe {
  const { dropout, learningRate, weightDecay } = recipe;
  const batchSize = Math.min(recipe.batchSize, Math.max(MIN_BATCH_SIZE, Math.floor(rows / STEPS_AN_EPOCH)));
  const passes = Math.max(1, Math.round(STEPS_AN_EPOCH / Math.ceil(rows / Math.max(batchSize, MIN_BATCH_SIZE))));
  const [maxEpochs, patience] = [recipe.maxEpochs * passes, recipe.patience * passes];
  return { dropout, learningRate, weightDecay, batchSize, maxEpochs, patience, seed };
}
