import { formatCount } from '../../platform/counts.js';
import type { Attrition } from '../../tasks/warning/examples.js';
import { bandTable } from '../format-bands.js';
import { attritionTable, formatGain } from '../format-onset.js';
import type { Tested } from '../paired-tests.js';
import { formatPercent, formatScore, formatTable } from '../table.js';
import { type Contender, ENROLLED_PERCENTS, FLAGGED_PERCENT, type WarningFigures } from './evaluate.js';
import type { Avoided } from './simulation.js';

const formatP = (p: number): string => (p < 0.001 ? 'p < 0.001' : `p = ${p.toFixed(3)}`);
const shareOf = (part: number, whole: number): string => (whole > 0 ? formatPercent(part / whole) : '-');

export const formatAvoided = ({ expected, low, high }: Avoided): string => `${expected.toFixed(1)} (${low} to ${high})`;

export function formatWarningAttrition({
  cohort,
  labels,
  people,
  removed,
  rows,
  outcomes,
  unranked,
}: Attrition): string {
  const left = `That leaves ${formatCount(rows)} rows, ${formatCount(outcomes)} of them with the outcome.`;
  const unsure = unranked > 0 ? ` Another ${formatCount(unranked)} may have had it, and were left out.` : '';
  return `${attritionTable(`${cohort}, by ${labels}`, people, removed)}\n\n${left}${unsure}`;
}

function accuracyTable(contenders: readonly Contender[]): string {
  return formatTable(
    [
      '',
      'AUROC',
      "this model's lead (95% interval), Z test",
      'AUPRC',
      ...ENROLLED_PERCENTS.map((top) => `precision, top ${top}%`),
    ],
    contenders.map(({ name, auroc, lead, auprc, precisions }) => [
      name,
      formatScore(auroc),
      lead ? `${formatGain(lead)}, ${formatP(lead.p)}` : '',
      formatScore(auprc),
      ...precisions.map(formatPercent),
    ]),
  );
}

function timelinessTables({ contenders, hospitalUsers }: WarningFigures): string[] {
  if (hospitalUsers === 0) return [];
  const days = ({ difference, low, high, p }: Tested): string =>
    `${difference.toFixed(0)} (${low.toFixed(0)} to ${high.toFixed(0)}), ${formatP(p)}`;
  const table = formatTable(
    [
      'days of early warning',
      'mean',
      'median',
      'warned at all',
      'false alarms',
      "this model's lead (95% interval), F test",
    ],
    contenders.flatMap(({ name, timeliness }) => {
      if (!timeliness) return [];
      const { meanDays, medianDays, warned, falseAlarms, lead } = timeliness;
      const alarms = falseAlarms === undefined ? '-' : formatPercent(falseAlarms);
      return [
        [name, meanDays.toFixed(0), medianDays.toFixed(0), formatPercent(warned), alarms, lead ? days(lead) : ''],
      ];
    }),
  );
  const method =
    `These are of ${formatCount(hospitalUsers)} patients who used the hospital, with each model flagging its top ${FLAGGED_PERCENT}% day by day. ` +
    'False alarms are the share of rows with no outcome whose patient was flagged at some time in the horizon before.';
  return [table, method];
}

function simulationTables({ contenders, assumptions }: WarningFigures): string[] {
  if (!assumptions) return [];
  const { avoidedShare, costPerPatient, costPerStay, costPerVisit, breakEvenPrecision } = assumptions;
  const avoided = formatTable(
    ['simulated enrolment by', 'top', 'patients', 'stays avoided', 'emergency visits avoided', 'net saving'],
    contenders.flatMap(({ name, enrolments = [] }) =>
      enrolments.map(({ percent, enrolled, stays, visits, saving }, index) => [
        index === 0 ? name : '',
        `${percent}%`,
        formatCount(enrolled),
        formatAvoided(stays),
        formatAvoided(visits),
        formatCount(Math.round(saving)),
      ]),
    ),
  );
  const pair = (which?: Contender['stays']): string =>
    which ? `${which.onlyOurs} to ${which.onlyTheirs}, ${formatP(which.p)}` : '';
  const tests = formatTable(
    [
      `in the top ${FLAGGED_PERCENT}% of this model only, to that of`,
      "patients with a stay, McNemar's test",
      'with an emergency visit',
    ],
    contenders.slice(1).map(({ name, stays, visits }) => [name, pair(stays), pair(visits)]),
  );
  const breakEven =
    breakEvenPrecision === undefined || breakEvenPrecision > 1
      ? 'At these costs it would not pay for itself on the mean user of the hospital, at any precision.'
      : `It pays for itself at a precision of ${formatPercent(breakEvenPrecision)}.`;
  const stated =
    `These rest on the task file's assumptions, which nothing here has measured: care management avoids ${formatPercent(avoidedShare)} of an enrolled patient's uses, ` +
    `and costs ${formatCount(costPerPatient)} a patient, against ${formatCount(costPerStay)} a stay and ${formatCount(costPerVisit)} a visit. ${breakEven}`;
  return [avoided, stated, tests];
}

function describeRules({ rules, rows }: WarningFigures): string {
  const { count, right, rightExplained, wrong, wrongExplained, unflaggedMatched } = rules;
  return (
    `Its ${count} rules explain ${rightExplained} of the ${right} rows that it rightly flags at the top ${FLAGGED_PERCENT}% (${shareOf(rightExplained, right)}), ` +
    `and ${wrongExplained} of the ${wrong} that it wrongly flags. They also match ${shareOf(unflaggedMatched, rows - right - wrong)} of the rows that it does not flag.`
  );
}

export function warningTables(figures: WarningFigures): string[] {
  const { rows, outcomes, expectedOverObserved, contenders, calibration } = figures;
  return [
    `With the outcome: ${formatCount(outcomes)} (${shareOf(outcomes, rows)}). Expected over observed: ${expectedOverObserved?.toFixed(2) ?? '-'}.`,
    accuracyTable(contenders),
    bandTable('by risk', calibration),
    describeRules(figures),
    ...timelinessTables(figures),
    ...simulationTables(figures),
  ];
}
