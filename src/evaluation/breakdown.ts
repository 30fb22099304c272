// One ranker's figures within groups. A figure that rests on too little is undefined.

import type { NextVisitExample } from '../tasks/next-visit.js';
import { type Areas, mean, median } from './metrics.js';
import { byLabel, byRow, type RankingScores, recallAt10 } from './ranking.js';
import type { ScoreGrid } from './score-grid.js';
import type { Group } from './subgroups.js';

export type CategoryScores = Pick<RankingScores, 'medianAuroc' | 'newMedianAuroc'> & {
  readonly recurringMedianAuroc?: number;
};
export type VisitScores = Pick<RankingScores, 'recallAt10' | 'newRecallAt10' | 'medianAuroc'>;

/** One person's visits are much alike, so it is people who are counted. */
export const MIN_PEOPLE = 30;
export const MIN_CATEGORIES = 3;

function medianAuroc(areas: readonly Areas[]): number | undefined {
  const aurocs = areas.flatMap(({ auroc }) => auroc ?? []);
  return aurocs.length >= MIN_CATEGORIES ? median(aurocs) : undefined;
}

export function countPeople(examples: readonly NextVisitExample[], rows: readonly number[]): number {
  return new Set(rows.map((row) => examples[row]!.timeline)).size;
}

export function scoreCategoryGroups(grid: ScoreGrid, groups: readonly Group[]): CategoryScores[] {
  const [all, firstTime, recurring] = [byLabel(grid, 'all'), byLabel(grid, 'new'), byLabel(grid, 'recurring')];
  return groups.map(({ members }) => {
    const within = (areas: readonly Areas[]): number | undefined => medianAuroc(members.map((label) => areas[label]!));
    return { medianAuroc: within(all), newMedianAuroc: within(firstTime), recurringMedianAuroc: within(recurring) };
  });
}

export function scoreVisitGroups(
  grid: ScoreGrid,
  examples: readonly NextVisitExample[],
  groups: readonly Group[],
): VisitScores[] {
  const [all, firstTime] = [byRow(grid, recallAt10, 'all'), byRow(grid, recallAt10, 'new')];
  const areEnough = (rows: readonly number[]): boolean => countPeople(examples, rows) >= MIN_PEOPLE;
  return groups.map(({ members }) => {
    if (!areEnough(members)) return {};
    const within = (recalls: readonly (number | undefined)[]): number | undefined => {
      const rows = members.filter((row) => recalls[row] !== undefined);
      return areEnough(rows) ? mean(rows.map((row) => recalls[row]!)) : undefined;
    };
    return {
      recallAt10: within(all),
      newRecallAt10: within(firstTime),
      medianAuroc: medianAuroc(byLabel(grid, 'all', members)),
    };
  });
}
