// One ranker's figures within groups. A figure that rests on too little is undefined.

import { type Areas, mean, median } from './metrics.js';
import { byLabel, byRow, type RankingScores, recallAt10 } from './ranking.js';
import type { ScoreGrid } from './score-grid.js';
import type { Scored } from './scored.js';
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

export function countPeople({ person }: Scored, rows: Uint32Array): number {
  return rows.reduce((count, row, i) => count + Number(i === 0 || person[row] !== person[rows[i - 1]!]), 0);
}

export function scoreCategoryGroups(grid: ScoreGrid, groups: readonly Group[]): CategoryScores[] {
  const [all, firstTime, recurring] = [byLabel(grid, 'all'), byLabel(grid, 'new'), byLabel(grid, 'recurring')];
  return groups.map(({ members }) => {
    const within = (areas: readonly Areas[]): number | undefined =>
      medianAuroc(Array.from(members, (label) => areas[label]!));
    return { medianAuroc: within(all), newMedianAuroc: within(firstTime), recurringMedianAuroc: within(recurring) };
  });
}

export function scoreVisitGroups(grid: Scored, groups: readonly Group[]): VisitScores[] {
  const [all, firstTime] = [byRow(grid, recallAt10, 'all'), byRow(grid, recallAt10, 'new')];
  const areEnough = (rows: Uint32Array): boolean => countPeople(grid, rows) >= MIN_PEOPLE;
  return groups.map(({ members }) => {
    if (!areEnough(members)) return {};
    const within = (recalls: readonly (number | undefined)[]): number | undefined => {
      const rows = members.filter((row) => recalls[row] !== undefined);
      return areEnough(rows) ? mean(Array.from(rows, (row) => recalls[row]!)) : undefined;
    };
    return {
      recallAt10: within(all),
      newRecallAt10: within(firstTime),
      medianAuroc: medianAuroc(byLabel(grid, 'all', members)),
    };
  });
}
