import { scoreEach } from '../scoring/batch.js';
import type { Model } from '../scoring/model.js';
import { type NextVisitExample, nextVisitExamples } from '../tasks/next-visit.js';
import type { Timeline } from '../timeline/timeline.js';
import {
  type CategoryScores,
  countPeople,
  scoreCategoryGroups,
  scoreVisitGroups,
  type VisitScores,
} from './breakdown.js';
import { type Band, calibrationBands } from './metrics.js';
import { rankGrid, type RankingScores } from './ranking.js';
import { casesByLabel, truthOf } from './score-grid.js';
import { categoryGroups, visitGroups } from './subgroups.js';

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

/** Scores the model through the path that serves it, beside two baselines that need no model. `rates` is by label. */
export async function evaluateNextVisit(
  model: Pick<Model, 'labels' | 'score'>,
  rates: readonly LabelRates[],
  people: readonly Timeline[],
): Promise<NextVisitFigures> {
  const labels = model.labels.length;
  const examples = nextVisitExamples(people, model.labels);
  const ofCategories = categoryGroups(
    model.labels.map((code, label) => ({ code, prevalence: rates[label]!.prevalence })),
  );
  const ofVisits = visitGroups(examples);
  // The three rankers take turns in one grid.
  const grid = { ...truthOf(examples, labels), scores: new Float32Array(examples.length * labels) };
  const measure = (): { whole: RankingScores; byCategory: CategoryScores[]; byVisit: VisitScores[] } => ({
    whole: rankGrid(grid),
    byCategory: scoreCategoryGroups(grid, ofCategories),
    byVisit: scoreVisitGroups(grid, examples, ofVisits),
  });

  await fillByModel(grid.scores, examples, model);
  const ours = measure();
  const rows = [...examples.keys()];
  const calibration = {
    recurring: calibrationBands(casesByLabel(grid, rows, 'recurring'), RECURRING_EDGES),
    new: calibrationBands(casesByLabel(grid, rows, 'new'), NEW_EDGES),
  };
  fillByOwnHistory(grid.scores, examples, rates);
  const own = measure();
  fillEveryRow(
    grid.scores,
    rates.map(({ prevalence }) => prevalence),
  );

  return {
    task: 'next-visit',
    rows: examples.length,
    labels,
    model: ours.whole,
    ownHistory: own.whole,
    mostCommon: rankGrid(grid),
    byCategory: ofCategories.map(({ members, ...group }, i) => ({
      ...group,
      labels: members.length,
      model: ours.byCategory[i]!,
      ownHistory: own.byCategory[i]!,
    })),
    byVisit: ofVisits.map(({ members, ...group }, i) => ({
      ...group,
      rows: members.length,
      people: countPeople(examples, members),
      model: ours.byVisit[i]!,
      ownHistory: own.byVisit[i]!,
    })),
    calibration,
  };
}

async function fillByModel(
  scores: Float32Array,
  examples: readonly NextVisitExample[],
  model: Pick<Model, 'labels' | 'score'>,
): Promise<void> {
  const { length } = model.labels;
  let cell = 0;
  for await (const some of scoreEach(examples, (example) => model.score(example.timeline, example))) {
    for (const [, { probabilities }] of some) {
      for (let label = 0; label < length; label++) scores[cell++] = probabilities[label]!;
    }
  }
}

/** A point for each earlier day with the label and two more for the last day. Ties go to what is more often new. */
function fillByOwnHistory(
  scores: Float32Array,
  examples: readonly NextVisitExample[],
  rates: readonly LabelRates[],
): void {
  scores.fill(0);
  examples.forEach((example, row) => {
    const start = row * rates.length;
    const earlier = example.earlier();
    for (const day of earlier) for (const label of day) scores[start + label]!++;
    for (const label of earlier.at(-1)!) scores[start + label]! += 2;
    rates.forEach(({ newPrevalence = 0 }, label) => (scores[start + label]! += newPrevalence));
  });
}

function fillEveryRow(scores: Float32Array, row: readonly number[]): void {
  for (let start = 0; start < scores.length; start += row.length) scores.set(row, start);
}
