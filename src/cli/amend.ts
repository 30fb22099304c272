// What `train --add-label` and `calibrate` share: the bundle that they write is the old one, with the change on record.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../bundle/format.js';
import { readMetrics } from '../bundle/read.js';
import { writeBundle } from '../bundle/write.js';
import type { Report } from '../evaluation/evaluate.js';
import { formatTable } from '../evaluation/table.js';
import type { Validation } from '../evaluation/validation/report.js';
import { changeTable, formatFairness, formatSummary, markdownTable } from '../evaluation/validation/tables.js';
import { formatCount } from '../platform/counts.js';
import { NOT_VALIDATED } from '../training/model-card.js';
import { type Amendment, type Level, MIN_CASES } from '../training/recalibrate/refit.js';
import { pageFor } from './reports.js';

/** The new model, and the old one, on people that neither learnt from. */
interface Judged {
  readonly report?: Report;
  readonly before?: Validation;
}

function levelsTable(levels: readonly Level[]): string {
  return formatTable(
    ['fitted on', '', 'rows', 'occurred', 'expected before', 'expected after'],
    levels.map(({ code, stratum, rows, observed, expectedBefore, expectedAfter }) => [
      code,
      stratum,
      ...[rows, observed].map(formatCount),
      expectedBefore.toFixed(1),
      expectedAfter?.toFixed(1) ?? `as before: it takes ${MIN_CASES} people with it and ${MIN_CASES} without`,
    ]),
  );
}

function comparison({ report, before }: Judged): string[] {
  const after = report?.validation;
  if (!after || !before)
    return ['Nobody is left whom the model has not learnt from, so the change has not been tested.'];
  const worse = after.outcomes.filter(
    ({ figures }, index) =>
      figures && figures.calibration.brier > 1.01 * before.outcomes[index]!.figures!.calibration.brier,
  );
  return [
    ...formatSummary(after),
    markdownTable(changeTable(before, after)),
    ...(worse.length > 0
      ? [`On these people its probabilities are worse than before for: ${worse.map(({ name }) => name).join('; ')}.`]
      : []),
  ];
}

/** `change` is a sentence for the model card, which keeps all that it said, a site's own additions too. */
export function writeAmended(
  source: { dir: string; version: string },
  out: string,
  { bundle, levels }: Amendment,
  change: string,
  judged?: Judged,
): void {
  const { task, starter, recalibrated } = bundle.description;
  const notice = starter
    ? 'Cards still call it a starter model wherever they give a probability that was not refitted.'
    : 'Its weights are still those of the public cohorts, but cards no longer call it a starter model.';
  const paragraphs = [
    change,
    levelsTable(levels),
    ...(judged ? comparison(judged) : []),
    ...(recalibrated ? [notice] : []),
  ];
  const reports = judged?.report ? [judged.report] : [];

  const cardPath = join(source.dir, FILES.card);
  const oldCard = existsSync(cardPath) ? readFileSync(cardPath, 'utf8').trimEnd() : '';
  const card = [
    reports.length > 0 ? oldCard.replace(NOT_VALIDATED, 'See the last change, below.') : oldCard,
    `## Change to model ${source.version}`,
    'The figures above are from before this change.',
    ...paragraphs,
    ...reports.flatMap(({ validation }) => formatFairness(validation!)),
  ];
  const old = (readMetrics(source.dir) ?? {}) as { changes?: object[]; reports?: unknown };
  // After a recalibration the earlier figures are no longer this model's.
  const changes = [
    ...(old.changes ?? []),
    { from: source.version, change, levels, ...(judged && { earlierReports: old.reports }) },
  ];
  const metrics = { ...old, ...(judged && { reports }), changes };
  const page = pageFor(bundle, reports, judged?.before);
  const version = writeBundle(out, bundle, { metrics, card: `${card.join('\n\n')}\n`, page });
  const where = page ? `, with its report in ${FILES.report}` : '';
  console.log([...paragraphs, `Wrote ${task} model ${version} to ${out}${where}`].join('\n\n'));
}
