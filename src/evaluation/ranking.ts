// How well a grid of next-visit scores ranks: a visit's categories against each other, and a category's visits.

import { type Areas, areasOf, coverageError, mean, median, recallAt } from './metrics.js';
import {
  allRows,
  casesByLabel,
  type Occurrence,
  rowCount,
  rowOf,
  type ScoreGrid,
  visitCells,
  type Visited,
} from './score-grid.js';

/** "New" ranks and scores only the categories that the person never had. A figure with no cases is undefined. */
export interface RankingScores {
  readonly recallAt3?: number;
  readonly recallAt10?: number;
  readonly newRecallAt10?: number;
  /** How far down the list one must read, on average, to find all of a visit's categories. Lower is better. */
  readonly coverageError?: number;
  readonly newCoverageError?: number;
  readonly medianAuroc?: number;
  readonly newMedianAuroc?: number;
  readonly medianAuprc?: number;
  readonly newMedianAuprc?: number;
}

/** A figure of one visit, from its scores, the categories that it had, and those that may be ranked. */
type RowMetric = typeof coverageError;

const MIN_POSITIVES = 5;

export const recallAt3: RowMetric = (...row) => recallAt(3, ...row);
export const recallAt10: RowMetric = (...row) => recallAt(10, ...row);

/** The metric in each row. Undefined where the visit had no such category. */
export function byRow(grid: ScoreGrid, metric: RowMetric, occurrence: 'all' | 'new'): (number | undefined)[] {
  return Array.from({ length: rowCount(grid) }, (_, row) => {
    const { scores, positives, isNew } = rowOf(grid, row);
    const eligible = occurrence === 'new' ? isNew : undefined;
    const targets = eligible ? positives.filter(eligible) : positives;
    return targets.length > 0 ? metric(scores, targets, eligible) : undefined;
  });
}

/** Each label's areas over these rows; none for a label with too few positives. */
export function byLabel(grid: ScoreGrid, occurrence: Occurrence, rows = allRows(grid)): Areas[] {
  return Array.from(casesByLabel(grid, rows, occurrence), (cases) =>
    cases.positives.length >= MIN_POSITIVES ? areasOf(cases) : {},
  );
}

export function rankGrid(grid: ScoreGrid): RankingScores {
  const meanOf = (metric: RowMetric, occurrence: 'all' | 'new'): number | undefined =>
    mean(byRow(grid, metric, occurrence).filter((value) => value !== undefined));
  const medianOf = (areas: readonly Areas[], area: keyof Areas): number | undefined =>
    median(areas.flatMap((label) => label[area] ?? []));
  const [all, firstTime] = [byLabel(grid, 'all'), byLabel(grid, 'new')];
  return {
    recallAt3: meanOf(recallAt3, 'all'),
    recallAt10: meanOf(recallAt10, 'all'),
    newRecallAt10: meanOf(recallAt10, 'new'),
    coverageError: meanOf(coverageError, 'all'),
    newCoverageError: meanOf(coverageError, 'new'),
    medianAuroc: medianOf(all, 'auroc'),
    newMedianAuroc: medianOf(firstTime, 'auroc'),
    medianAuprc: medianOf(all, 'auprc'),
    newMedianAuprc: medianOf(firstTime, 'auprc'),
  };
}

/** `scores` is rows × labels, a row for each example. Any rising function of the probabilities will do. */
export function rankingScores(scores: Float32Array, examples: readonly Visited[]): RankingScores {
  const labels = scores.length / Math.max(1, examples.length);
  if (!Number.isInteger(labels) || examples.some(({ positives }) => positives.some((label) => label >= labels))) {
    throw new TypeError(`${scores.length} scores are not a row of every label for each of ${examples.length} examples`);
  }
  const cells = new Uint16Array(scores.length);
  examples.forEach((example, row) => cells.set(visitCells(example, labels), row * labels));
  return rankGrid({ labels, cells, scores });
}
