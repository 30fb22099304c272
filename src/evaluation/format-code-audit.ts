import { formatCount } from '../platform/counts.js';
import type { AuditFigures, CompanionFigures } from './code-audit.js';
import { bandTable } from './format-bands.js';
import { formatScore, formatTable } from './table.js';

export function auditTables({ labels, calibration, companions }: AuditFigures): string[] {
  const main = [
    formatTable(
      [
        'label',
        'visits',
        'positives',
        'prevalence',
        'mean prediction',
        'AUROC',
        'AUPRC',
        'F1',
        'F1 of all',
        'precision',
        'recall',
      ],
      labels.map((s) => [
        s.label,
        ...[s.rows, s.positives].map(formatCount),
        ...[s.prevalence, s.meanPrediction, s.auroc, s.auprc, s.f1, s.f1OfAll, s.precision, s.recall].map(formatScore),
      ]),
    ),
    'F1 is at a probability of one half, beside that of calling all visits cases. Precision and recall are at the threshold for a missing code.',
    bandTable('all labels', calibration),
  ];
  return [...(labels.length > 0 ? main : []), ...(companions ? companionTables(companions) : [])];
}

function companionTables({ labels, medianAuroc, medianAurocOfAge, atThresholds }: CompanionFigures): string[] {
  return [
    `Companions: median AUROC ${formatScore(medianAuroc)} over the ${labels} with five or more cases, against ${formatScore(medianAurocOfAge)} for age alone.`,
    formatTable(
      ['at the thresholds for', 'labels', 'flagged', 'precision', 'by chance'],
      atThresholds.map(({ labels, flagged, precision, byChance }, setting) => [
        setting ? 'stays' : 'outpatient visits',
        ...[labels, flagged].map(formatCount),
        ...[precision, byChance].map(formatScore),
      ]),
    ),
  ];
}
