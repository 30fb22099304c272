// The automatic choice of learner, feature selection, imbalance handling and settings, by cross-validation. It is a local
// search that races: a trial is given up as soon as its first folds put it behind the best of its learner.

import type { WarningLearner } from '../../bundle/warning.js';
import { mean } from '../../evaluation/metrics.js';
import { type Random, sample, seededRandom } from '../../learners/random.js';
import type { Progress } from '../progress.js';
import { aurocOf, type Fold } from './folds.js';
import type { WarningFile } from './recipe.js';
import { type Problem, rowsOf } from './table.js';
import { describeTrial, fitTrial, marginsOf, type Trial } from './trial.js';

/** By setting: where the search starts, and the values that it steps through. */
type Grid = Record<string, readonly [start: number, values: readonly number[]]>;

const KEPT: Grid = { kept: [0.25, [0.03, 0.1, 0.25, 0.5]] };
const GRIDS: Record<WarningLearner, Grid> = {
  logistic: { penalty: [30, [0.3, 1, 3, 10, 30, 100, 300, 1000]] },
  boosted: {
    trees: [300, [75, 150, 300, 450, 700, 1000]],
    leaves: [8, [2, 4, 8, 16, 32]],
    minLeafRows: [30, [10, 30, 60, 120]],
    columnShare: [0.2, [0.05, 0.1, 0.2, 0.4, 0.8]],
    l2: [10, [1, 10, 50]],
  },
  forest: { minLeafRows: [8, [2, 4, 8, 16, 32]], columnShare: [0.05, [0.02, 0.05, 0.1, 0.25]] },
};

/** A trial is given up when its AUROC, summed over its folds so far, is this far behind. */
const RACING_MARGIN = 0.008;
/** Most trials go to the learners that are within this of the best. */
const CONTENDING = 0.01;

export interface Validated {
  readonly trial: Trial;
  readonly aurocs: readonly number[];
  /** By row, from the model that was fitted without its fold. */
  readonly margins: Float64Array;
}

export interface SearchRecord {
  readonly seconds: number;
  readonly ranOutOfTime: boolean;
  /** In the order tried. One with fewer than all the folds was given up. */
  readonly trials: readonly { readonly trial: string; readonly folds: number; readonly auroc: number }[];
}

/** `goesOn` is asked after each fold but the last. */
export function crossValidate(
  trial: Trial,
  problem: Problem,
  folds: readonly Fold[],
  seed: number,
  goesOn: (aurocs: readonly number[]) => boolean = () => true,
): Validated {
  const margins = new Float64Array(problem.y.length);
  const aurocs: number[] = [];
  for (const { train, test } of folds) {
    if (aurocs.length > 0 && !goesOn(aurocs)) break;
    const own = marginsOf(fitTrial(trial, rowsOf(problem, train), seed), problem.x, test);
    test.forEach((row, index) => (margins[row] = own[index]!));
    aurocs.push(aurocOf(own, problem.y, test));
  }
  return { trial, aurocs, margins };
}

export const scoreOf = ({ aurocs }: Validated): number => mean(aurocs)!;

function firstTrial(learner: WarningLearner, { selection, imbalance }: WarningFile['search']): Trial {
  const starts = Object.entries({ ...GRIDS[learner], ...KEPT }).map(([name, [start]]) => [name, start] as const);
  return { learner, selection: selection[0]!, imbalance: imbalance[0]!, settings: Object.fromEntries(starts) };
}

/** The trials that differ from this one by one step. */
function neighboursOf(trial: Trial, options: WarningFile['search']): Trial[] {
  const grid = { ...GRIDS[trial.learner], ...(trial.selection !== 'none' && KEPT) };
  const steps = Object.entries(grid).flatMap(([name, [, values]]) => {
    const index = values.indexOf(trial.settings[name]!);
    return [values[index - 1], values[index + 1]].flatMap((value) =>
      value === undefined ? [] : { ...trial, settings: { ...trial.settings, [name]: value } },
    );
  });
  return [
    ...steps,
    ...options.selection.map((selection) => ({ ...trial, selection })),
    ...options.imbalance.map((imbalance) => ({ ...trial, imbalance })),
  ];
}

function nextTrial(
  best: readonly Validated[],
  options: WarningFile['search'],
  tried: ReadonlySet<string>,
  random: Random,
): Trial | undefined {
  const top = Math.max(...best.map(scoreOf));
  const untried = ({ trial }: Validated): Trial[] =>
    neighboursOf(trial, options).filter((neighbour) => !tried.has(describeTrial(neighbour)));
  const contenders = best.filter((validated) => scoreOf(validated) > top - CONTENDING).flatMap(untried);
  return sample(contenders.length > 0 && random() < 0.8 ? contenders : best.flatMap(untried), 1, random)[0];
}

/** The best trial of each learner, best first. The very first trial is finished whatever the budget. */
export function search(
  problem: Problem,
  folds: readonly Fold[],
  { search: options, seed }: Pick<WarningFile, 'search' | 'seed'>,
  progress: Progress,
): { best: Validated[]; record: SearchRecord } {
  const started = performance.now();
  const seconds = (): number => (performance.now() - started) / 1000;
  const best = new Map<WarningLearner, Validated>();
  const hasTime = (): boolean => best.size === 0 || seconds() < options.budgetSeconds;
  const random = seededRandom(seed);
  const firsts = [...new Set(options.learners)].map((learner) => firstTrial(learner, options));
  const trials: SearchRecord['trials'][number][] = [];

  while (trials.length < options.trials && hasTime()) {
    progress('Choosing the model', trials.length, options.trials);
    const tried = new Set(trials.map(({ trial }) => trial));
    const trial = firsts.shift() ?? nextTrial([...best.values()], options, tried, random);
    if (!trial) break;
    const rival = best.get(trial.learner);
    const lead = (aurocs: readonly number[]): number =>
      rival ? aurocs.reduce((sum, auroc, fold) => sum + auroc - rival.aurocs[fold]!, 0) : Infinity;
    const validated = crossValidate(
      trial,
      problem,
      folds,
      seed,
      (aurocs) => hasTime() && lead(aurocs) > -RACING_MARGIN,
    );
    const { aurocs } = validated;
    trials.push({ trial: describeTrial(trial), folds: aurocs.length, auroc: scoreOf(validated) });
    if (aurocs.length === folds.length && lead(aurocs) > 0) best.set(trial.learner, validated);
  }
  progress('Choosing the model', options.trials, options.trials);
  return {
    best: [...best.values()].sort((a, b) => scoreOf(b) - scoreOf(a)),
    record: { seconds: Math.round(seconds()), ranOutOfTime: !hasTime(), trials },
  };
}
