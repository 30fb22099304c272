import type { Model, Scores } from '../scoring/model.js';
import { type NextVisitExample, nextVisitReader } from '../tasks/next-visit.js';
import {
  type CategoryScores,
  countPeople,
  scoreCategoryGroups,
  scoreVisitGroups,
  type VisitScores,
} from './breakdown.js';
import { type Band, calibrationBands } from './metrics.js';
import { rankGrid, type RankingScores } from './ranking.js';
import type { Sample } from './sample.js';
import { allRows, casesByLabel, countIn, rowCount, type ScoreGrid, visitCells } from './score-grid.js';
import { recorder, type Scored, scoreSample } from './scored.js';
import { BY_HISTORY, categoryGroups, groupsOf } from './subgroups.js';

export interface GroupFigures<Scores> {
  readonly by: string;
  readonly name: string;
  readonly model: Scores;
  readonly ownHistory: Scores;
}

export interface NextVisitFigures {
  readonly task: 'next-visit';
  readonly rows: number;
  readonly labels: number;
  readonly model: RankingScores;
  readonly ownHistory: RankingScores;
  readonly mostCommon: RankingScores;
  readonly byCategory: readonly (GroupFigures<CategoryScores> & { readonly labels: number })[];
  readonly byVisit: readonly (GroupFigures<VisitScores> & { readonly rows: number; readonly people: number })[];
  readonly calibration: { readonly recurring: Band[]; readonly new: Band[] };
}

/** How often a label came in training: at any visit, and for the first time. */
export interface LabelRates {
  readonly prevalence: number;
  readonly newPrevalence?: number;
}

const RECURRING_EDGES = [0, 0.05, 0.1, 0.25, 0.35, 0.45, 0.55, 0.75, 0.85, 1];
const NEW_EDGES = [0, 0.001, 0.003, 0.01, 0.015, 0.025, 0.04, 0.06, 0.1, 1];

const VISITS_BY = [BY_HISTORY.by, 'age', 'sex', 'race', 'ethnicity'];

type Scorer = Pick<Model, 'labels' | 'score'> & Partial<Pick<Model, 'lookbackDays'>>;

/** Scores each visit through the path that serves it. `observe` sees each one too, and may add to its cells. */
export async function scoreVisits<Result extends { readonly before: Scores }>(
  { labels, lookbackDays }: Scorer,
  sample: Pick<Sample, 'batches'>,
  score: (example: NextVisitExample) => Promise<Result>,
  observe?: (example: NextVisitExample, result: Result, cells: Uint16Array) => void,
): Promise<{ grid: Scored; people: number }> {
  const rows = recorder({ labels: labels.length, lookbackDays }, [BY_HISTORY]);
  const examplesOf = nextVisitReader(labels);
  let people = 0;
  await scoreSample(
    sample,
    ({ timeline, takes }) => (people++, examplesOf(timeline).filter(({ at }) => takes(at))),
    score,
    (example, result) => {
      const cells = visitCells(example, labels.length);
      observe?.(example, result, cells);
      rows.add(example, result.before, (label) => cells[label]!);
    },
  );
  return { grid: rows.done(), people };
}

export const plainly =
  (model: Scorer) =>
  async (example: NextVisitExample): Promise<{ before: Scores }> => ({
    before: await model.score(example.timeline, example),
  });

/** The two rankings that need no model, by cell. In the first, ties go to what is more often new. */
export function baselinesOf(
  { cells, labels }: ScoreGrid,
  rates: readonly LabelRates[],
): Record<'ownHistory' | 'mostCommon', (cell: number) => number> {
  return {
    ownHistory: (cell) => countIn(cells[cell]!) + (rates[cell % labels]!.newPrevalence ?? 0),
    mostCommon: (cell) => rates[cell % labels]!.prevalence,
  };
}

/** The same visits, as another ranker scores them. */
export function rescored(grid: Scored, scoreOf: (cell: number) => number): Scored {
  return { ...grid, scores: grid.scores.map((_, cell) => scoreOf(cell)) };
}

/** `codes` and `rates` are by label. */
export function nextVisitFigures(
  grid: Scored,
  codes: readonly string[],
  rates: readonly LabelRates[],
): NextVisitFigures {
  const rows = allRows(grid);
  const ofCategories = categoryGroups(codes.map((code, label) => ({ code, prevalence: rates[label]!.prevalence })));
  const ofVisits = grid.partitions.filter(({ by }) => VISITS_BY.includes(by)).flatMap((one) => groupsOf(rows, one));
  const measure = (ranker: Scored): { whole: RankingScores; byCategory: CategoryScores[]; byVisit: VisitScores[] } => ({
    whole: rankGrid(ranker),
    byCategory: scoreCategoryGroups(ranker, ofCategories),
    byVisit: scoreVisitGroups(ranker, ofVisits),
  });
  const { ownHistory, mostCommon } = baselinesOf(grid, rates);
  const [ours, own] = [measure(grid), measure(rescored(grid, ownHistory))];
  return {
    task: 'next-visit',
    rows: rowCount(grid),
    labels: grid.labels,
    model: ours.whole,
    ownHistory: own.whole,
    mostCommon: rankGrid(rescored(grid, mostCommon)),
    byCategory: ofCategories.map(({ members, ...group }, i) => ({
      ...group,
      labels: members.length,
      model: ours.byCategory[i]!,
      ownHistory: own.byCategory[i]!,
    })),
    byVisit: ofVisits.map(({ members, ...group }, i) => ({
      ...group,
      rows: members.length,
      people: countPeople(grid, members),
      model: ours.byVisit[i]!,
      ownHistory: own.byVisit[i]!,
    })),
    calibration: {
      recurring: calibrationBands(casesByLabel(grid, rows, 'recurring'), RECURRING_EDGES),
      new: calibrationBands(casesByLabel(grid, rows, 'new'), NEW_EDGES),
    },
  };
}
