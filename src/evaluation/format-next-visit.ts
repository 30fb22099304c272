import { MIN_CATEGORIES, MIN_PEOPLE } from './breakdown.js';
import { bandTable } from './format-bands.js';
import type { GroupFigures, NextVisitFigures } from './next-visit.js';
import type { RankingScores } from './ranking.js';
import { formatCount, formatScore, formatTable } from './table.js';

const LEGEND =
  `In brackets: own history, then most common. A dash: fewer than ${MIN_PEOPLE} people, or than ${MIN_CATEGORIES} categories with enough cases. ` +
  "Each group's median is over the categories that it has enough cases of, so compare it with its own baseline first.";

export function nextVisitTables(figures: NextVisitFigures): string[] {
  const { labels, byCategory, byVisit, calibration } = figures;
  const rankers: [string, RankingScores][] = [
    ['this model', figures.model],
    ['own history, then most common', figures.ownHistory],
    ['most common', figures.mostCommon],
  ];
  return [
    formatTable(
      [`${labels} categories`, 'recall@3', 'recall@10', 'new recall@10', 'median AUROC', 'new median AUROC'],
      rankers.map(([name, s]) => [
        name,
        ...[s.recallAt3, s.recallAt10, s.newRecallAt10, s.medianAuroc, s.newMedianAuroc].map(formatScore),
      ]),
    ),
    formatTable(
      [`${labels} categories`, 'median AUPRC', 'new median AUPRC', 'coverage error', 'new coverage error'],
      rankers.map(([name, s]) => [
        name,
        ...[s.medianAuprc, s.newMedianAuprc].map((area) => area?.toFixed(4) ?? '-'),
        ...[s.coverageError, s.newCoverageError].map((depth) => depth?.toFixed(1) ?? '-'),
      ]),
    ),
    formatTable(
      ['by', 'group', 'categories', 'median AUROC', 'new', 'recurring'],
      byCategory.map((group) =>
        groupRow(group, [group.labels], ['medianAuroc', 'newMedianAuroc', 'recurringMedianAuroc']),
      ),
    ),
    formatTable(
      ['by', 'group', 'visits', 'people', 'recall@10', 'new recall@10', 'median AUROC'],
      byVisit.map((group) =>
        groupRow(group, [group.rows, group.people], ['recallAt10', 'newRecallAt10', 'medianAuroc']),
      ),
    ),
    LEGEND,
    bandTable('recurring', calibration.recurring),
    bandTable('new', calibration.new),
  ];
}

function groupRow<Figure extends string>(
  { by, name, model, ownHistory }: GroupFigures<Partial<Record<Figure, number>>>,
  counts: readonly number[],
  figures: readonly Figure[],
): string[] {
  const cell = (figure: Figure): string =>
    model[figure] === undefined ? '-' : `${formatScore(model[figure])} (${formatScore(ownHistory[figure])})`;
  return [by, name, ...counts.map(formatCount), ...figures.map(cell)];
}
