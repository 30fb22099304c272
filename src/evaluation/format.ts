import type { AuditFigures } from './code-audit.js';
import type { Coverage } from './coverage.js';
import type { Report } from './evaluate.js';
import { onsetTables } from './format-onset.js';
import type { Band } from './metrics.js';
import type { NextVisitFigures, RankingScores } from './next-visit.js';
import { formatCount, formatScore, formatTable } from './table.js';

const formatPercent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;

export function formatReport(report: Report): string {
  const heading = `${report.cohort}, ${report.split}: ${formatCount(report.rows)} ${report.task === 'onset' ? 'rows' : 'visits'}`;
  if (report.task === 'onset') return [heading, ...onsetTables(report)].join('\n\n');
  return [heading, ...(report.task === 'next-visit' ? nextVisitTables(report) : auditTables(report))].join('\n\n');
}

export function formatCoverage(cohort: string, coverage: readonly Coverage[]): string {
  return formatTable(
    [cohort, 'read', 'unknown code', 'unknown unit', 'unusable', 'most often left out'],
    coverage.map(({ kind, read, omitted, commonest }) => [
      kind,
      ...[read, omitted.code, omitted.unit, omitted.value + omitted.unreadable].map(formatCount),
      commonest.join(', '),
    ]),
  );
}

function nextVisitTables({ labels, model, ownHistory, mostCommon, calibration }: NextVisitFigures): string[] {
  const row = (name: string, s: RankingScores): string[] => [
    name,
    ...[s.recallAt3, s.recallAt10, s.newRecallAt10, s.medianAuroc, s.newMedianAuroc].map(formatScore),
  ];
  return [
    formatTable(
      [`${labels} categories`, 'recall@3', 'recall@10', 'new recall@10', 'median AUROC', 'new median AUROC'],
      [row('this model', model), row('own history, then most common', ownHistory), row('most common', mostCommon)],
    ),
    bandTable('recurring', calibration.recurring),
    bandTable('new', calibration.new),
  ];
}

function auditTables({ labels, calibration }: AuditFigures): string[] {
  return [
    formatTable(
      ['label', 'visits', 'positives', 'prevalence', 'mean prediction', 'AUROC', 'AUPRC'],
      labels.map((s) => [
        s.label,
        ...[s.rows, s.positives].map(formatCount),
        ...[s.prevalence, s.meanPrediction, s.auroc, s.auprc].map(formatScore),
      ]),
    ),
    bandTable('all labels', calibration),
  ];
}

function bandTable(title: string, bands: readonly Band[]): string {
  return formatTable(
    [`calibration, ${title}`, 'predictions', 'predicted', 'occurred'],
    bands.map(({ from, to, cases, predicted, observed }) => [
      `${formatPercent(from)} to ${formatPercent(to)}`,
      formatCount(cases),
      formatPercent(predicted),
      formatPercent(observed),
    ]),
  );
}
