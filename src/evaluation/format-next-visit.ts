import { formatCount } from '../platform/counts.js';
import { MIN_CATEGORIES, MIN_PEOPLE } from './breakdown.js';
import { bandTable } from './format-bands.js';
import type { ExtraFigures, Recalls } from './next-visit-extras.js';
import type { GroupFigures, NextVisitFigures } from './next-visit.js';
import type { RankingScores } from './ranking.js';
import { formatScore, formatTable } from './table.js';

const LEGEND =
  `In brackets: own history, then most common. A dash: fewer than ${MIN_PEOPLE} people, or ${MIN_CATEGORIES} categories, have the cases that the figure needs. ` +
  "Each group's median is over the categories that it has enough cases of, so compare it with its own baseline first.";

export function nextVisitTables(figures: NextVisitFigures & ExtraFigures): string[] {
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
    ...(labels <= 10 ? ['With ten categories or fewer, recall@10 is 1 for any ranking.'] : []),
    ...extraTables(figures),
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

function extraTables({ anyCategory, recommender, generated }: ExtraFigures): string[] {
  const row = (name: string, ...scores: (number | undefined)[]): string[] => [name, ...scores.map(formatScore)];
  const recalls = ({ recallAt3, recallAt10 }: Recalls): (number | undefined)[] => [recallAt3, recallAt10];
  const tables = [
    formatTable(
      [`any category (${Math.round(100 * (anyCategory.share ?? 0))}% are labels)`, 'recall@3', 'recall@10'],
      [
        row('this model', ...recalls(anyCategory.model)),
        row('own history, then most common', ...recalls(anyCategory.ownHistory)),
      ],
    ),
  ];
  if (recommender) {
    const { rows, model, withoutIt } = recommender;
    tables.push(
      formatTable(
        [`one code entered (${formatCount(rows)} visits have more)`, 'recall@3', 'recall@10', 'expected / observed'],
        [
          row('the recommender', ...recalls(model), model.expectedOverObserved),
          row('the ranking from before the visit', ...recalls(withoutIt), withoutIt.expectedOverObserved),
        ],
      ),
    );
  }
  if (generated) {
    const named = { 'the transformer': generated.model, 'the last visit again': generated.lastVisit };
    tables.push(
      formatTable(
        ['generated visit', 'precision', 'recall', 'exactly right'],
        Object.entries(named).map(([name, { precision, recall, exact }]) => row(name, precision, recall, exact)),
      ),
    );
  }
  return tables;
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
