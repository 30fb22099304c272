// Comparing learners on the tuning rows, and calibrating there.

import { type RankingScores, rankingScores } from '../../evaluation/ranking.js';
import { type Curve, fitIsotonic } from '../../learners/calibration.js';
import { addOutcome, noOutcomes, type Outcomes } from '../../learners/outcomes.js';
import { scoreEach } from '../../scoring/batch.js';
import type { Judge } from '../../scoring/next-visit/judges.js';
import { strataOf } from '../../scoring/next-visit/scorer.js';
import { categoriesOf } from '../../tasks/next-visit.js';
import { type NextVisitData, viewOf } from './data.js';
import type { Learner } from './recipe.js';

/** Tuning rows × labels. */
export type Grid = Float32Array;

type TuningData = Pick<NextVisitData, 'labels' | 'tuning' | 'lookback'>;

export interface Candidate {
  readonly learners: readonly Learner[];
  /** In nats a visit, summed over the labels. The lowest wins: it is far less noisy than any of the rest. */
  readonly logLoss: number;
  readonly ranking: RankingScores;
}

/** Through the path that serves it. */
export async function tuningMargins(judge: Judge, data: TuningData): Promise<Grid> {
  const grid = new Float32Array(data.tuning.length * data.labels.length);
  let start = 0;
  for await (const some of scoreEach(data.tuning, async (example) => judge(viewOf(data, example)))) {
    for (const [, { margins }] of some) {
      grid.set(margins, start);
      start += margins.length;
    }
  }
  return grid;
}

export function meanOf(grids: readonly Grid[]): Grid {
  const mean = new Float32Array(grids[0]!.length);
  for (const grid of grids) for (let cell = 0; cell < mean.length; cell++) mean[cell]! += grid[cell]! / grids.length;
  return mean;
}

/** Every learner alone and every even blend, best first. The margins must be log-odds. */
export function compareBlends(grids: ReadonlyMap<Learner, Grid>, { tuning, labels }: NextVisitData): Candidate[] {
  const blends = [...grids.keys()].reduce<Learner[][]>(
    (all, one) => [...all, ...all.map((some) => [...some, one])],
    [[]],
  );
  return blends
    .slice(1)
    .map((learners) => {
      const grid = meanOf(learners.map((learner) => grids.get(learner)!));
      let loss = 0;
      for (const margin of grid) loss += Math.max(0, margin) + Math.log1p(Math.exp(-Math.abs(margin)));
      tuning.forEach(({ positives }, row) =>
        positives.forEach((label) => (loss -= grid[row * labels.length + label]!)),
      );
      return { learners, logLoss: loss / tuning.length, ranking: rankingScores(grid, tuning) };
    })
    .sort((a, b) => a.logLoss - b.logLoss);
}

/** Files each cell's margin in the group that `groupOf` names. What is already entered on a visit is left out. */
export function groupOutcomes(
  grid: Grid,
  data: TuningData,
  groups: number,
  groupOf: (label: number, stratum: number) => number,
): Outcomes[] {
  const { labels } = data;
  const indexes = new Map(labels.map((label, index) => [label, index]));
  const outcomes = Array.from({ length: groups }, noOutcomes);
  data.tuning.forEach((example, row) => {
    const entered = categoriesOf(example.entered ?? []).map((category) => indexes.get(category));
    strataOf(viewOf(data, example), indexes).forEach((stratum, label) => {
      if (entered.includes(label)) return;
      addOutcome(
        outcomes[groupOf(label, stratum)]!,
        grid[row * labels.length + label]!,
        example.positives.includes(label),
      );
    });
  });
  return outcomes;
}

/** One curve for new diagnoses, and one for recurring ones. */
export function pooledCurves(grid: Grid, data: NextVisitData): [Curve, Curve] {
  return curvesOf(groupOutcomes(grid, data, 2, (_, stratum) => stratum)) as [Curve, Curve];
}

export function perLabelCurves(grid: Grid, data: NextVisitData): Curve[] {
  return curvesOf(groupOutcomes(grid, data, data.labels.length, (label) => label));
}

/** Tuning people may have no recurring diagnosis at all, or no new one. */
function curvesOf(groups: readonly Outcomes[]): Curve[] {
  const hasCases = ({ positives, negatives }: Outcomes): boolean => positives.length + negatives.length > 0;
  return groups.map((group) => fitIsotonic(hasCases(group) ? group : groups.find(hasCases)!));
}
