import { formatCount } from '../platform/counts.js';
import type { Coverage } from './coverage.js';
import type { Report } from './evaluate.js';
import { auditTables } from './format-code-audit.js';
import { nextVisitTables } from './format-next-visit.js';
import { onsetTables } from './format-onset.js';
import { formatTable } from './table.js';
import { warningTables } from './warning/format.js';

export function formatReport(report: Report): string {
  const unit = report.task === 'onset' || report.task === 'warning' ? 'rows' : 'visits';
  const heading = `${report.cohort}, ${report.split}: ${formatCount(report.rows)} ${unit}`;
  if (report.task === 'warning') return [heading, ...(report.rows > 0 ? warningTables(report) : [])].join('\n\n');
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
