import { findWarning, type Warning, type WarningReport, type WarningSettings } from '../findings/early-warning.js';
import { isCalibrated } from '../findings/finding.js';
import { csvCell } from '../platform/csv.js';
import type { Model } from '../scoring/model.js';
import { INTERVENTION_SEPARATOR } from '../scoring/warning/reviews.js';
import type { Timeline } from '../timeline/timeline.js';
import { interventionsOf } from '../views/early-warning-cards.js';
import { describeLimits } from '../views/phrases.js';
import { describeReason } from '../views/rule-phrases.js';

const HEADER = 'patient_id,code,probability,top_percent,rules,reasons,interventions,notes\n';

export interface WarningList {
  readonly lines: readonly string[];
  readonly inCohort: number;
  readonly flagged: number;
  readonly notAssessed: number;
}

function lineOf(patientId: string, warning: Warning, { limits, model }: WarningReport): string {
  const { code, probability, topPercent, reasons, drivers } = warning;
  const notes = [
    topPercent === undefined && `Listed for ${warning.usesInLastYear} such visits in the last year.`,
    !isCalibrated(limits) && 'Trust only the ranking.',
    ...warning.caveats,
    ...describeLimits(limits, model),
  ];
  const texts = [
    reasons.map(({ id, approved }) => (approved ? id : `${id} (unreviewed)`)),
    reasons.length > 0 ? reasons.map(describeReason) : drivers.map(({ name }) => `Raised by ${name}`),
    interventionsOf(warning, model),
  ].map((items) => items.join(INTERVENTION_SEPARATOR));
  const cells = [...texts, notes.filter(Boolean).join(' ')].map(csvCell);
  return `${[csvCell(patientId), code, probability.toFixed(6), topPercent ?? '', ...cells].join()}\n`;
}

/** The patients who would get a card, riskiest first, as the lines of a CSV file. */
export async function listWarnings(
  model: Model,
  people: readonly Timeline[],
  at: number,
  settings: WarningSettings,
): Promise<WarningList> {
  const flagged: { probability: number; line: string }[] = [];
  let [inCohort, notAssessed] = [0, 0];
  for (const timeline of people) {
    const report = await findWarning(model, timeline, at, settings);
    inCohort += Number(!model.warning!.cohortFault(timeline, at));
    notAssessed += Number(report.notAssessed);
    for (const warning of report.findings)
      flagged.push({ probability: warning.probability, line: lineOf(timeline.patientId, warning, report) });
  }
  flagged.sort((a, b) => b.probability - a.probability);
  return { lines: [HEADER, ...flagged.map(({ line }) => line)], inCohort, flagged: flagged.length, notAssessed };
}
