// The outline is the nine groups of source attributes that ONC's HTI-1 rule lists for a predictive intervention.

import { formatReport } from '../evaluation/format.js';
import { formatTable } from '../evaluation/table.js';
import { formatFairness, formatSummary } from '../evaluation/validation/tables.js';
import type { Lookback } from '../features/feature.js';
import type { Range } from '../features/ranges.js';
import { formatCount } from '../platform/counts.js';
import { auditCardText } from './code-audit/card.js';
import { nextVisitCardText } from './next-visit/card.js';
import { onsetCardText } from './onset/card.js';
import { isNextVisitTraining, isOnsetTraining, isWarningTraining, type Training } from './train.js';
import { warningCardText } from './warning/card.js';

/** Credit and known faults of the public cohorts, by their `dataset_name`. */
const PUBLIC_COHORTS: Partial<Record<string, { source: string; caution: string }>> = {
  'meps-visits': {
    source:
      'Medical Expenditure Panel Survey, 2016 to 2018, Agency for Healthcare Research and Quality (AHRQ). Public use: statistical analysis only, no re-identification.',
    caution:
      "MEPS diagnoses are reported by households and dated by month. It has no labs, at most three years of a person, and one year's drugs, dated 31 December. A real chart is longer and denser.",
  },
  'meps-years': {
    source:
      'Medical Expenditure Panel Survey, 2017 to 2023, Agency for Healthcare Research and Quality (AHRQ). Public use: statistical analysis only, no re-identification.',
    caution:
      'MEPS diagnoses are reported by households, a year at a time, so an onset is a first report, and I21 often means an old infarction. It has no labs, almost no smoking, and at most four years of a person.',
  },
  'meps-visits-icd9': {
    source:
      'Medical Expenditure Panel Survey, 2010 to 2015, Agency for Healthcare Research and Quality (AHRQ). Public use: statistical analysis only, no re-identification.',
    caution: 'Its diagnoses are three-digit ICD-9-CM codes, mapped to ICD-10-CM. It has no age, sex or drugs.',
  },
  olmsted: {
    source:
      "Mayo Clinic's fatty-liver cases and their matched controls in Olmsted County, Minnesota (Allen 2018), from R's `survival` package, LGPL.",
    caution:
      'Fatty liver is far commoner in this cohort than in a clinic. It has ten diagnoses, HDL, BMI and systolic pressure, and no drugs. Many of its people have no blood pressure on record, so merely having one moves a score. Its diastolic pressures repeat the systolic ones and are not used.',
  },
  'icu-48h': {
    source: 'PhysioNet/Computing in Cardiology Challenge 2012, under the Open Data Commons Attribution License.',
    caution: 'Its tests have local codes and no units, so the model reads no other source.',
  },
  nhanes: {
    source:
      'National Health and Nutrition Examination Survey, 2005 to 2018, National Center for Health Statistics (NCHS). Public use: statistical analysis only, no re-identification.',
    caution:
      'NHANES diagnoses are reported by the person. Its N18 is "told of weak or failing kidneys", which misses much true disease.',
  },
  'mimic-iv-demo': {
    source: 'MIMIC-IV Clinical Database Demo, PhysioNet, under the Open Database License (ODbL).',
    caution:
      "All that the model knows of hospital stays and of acute kidney injury comes from 100 patients of one hospital, labelled by its coders' codes. The starter's recipe was chosen with these patients' folds in view, so their figures are somewhat optimistic.",
  },
};

export const NOT_VALIDATED = 'None. Run `forechart evaluate` on local data before relying on it.';

/** What a card says that depends on the task. */
export interface CardText {
  /** What it predicts for, if that is not its labels. */
  readonly subject?: string;
  readonly output: string;
  readonly method: string;
  readonly purpose: string;
  readonly lookbackDays: Lookback;
  readonly blindTo: string;
  readonly readsRace?: boolean;
  /** What a training row is. */
  readonly rows: string;
  /** The cohorts that it was pretrained on. */
  readonly pretraining?: readonly string[];
  readonly cautions?: readonly string[];
  readonly development?: readonly string[];
}

function textOf(training: Training): CardText {
  if (isWarningTraining(training)) return warningCardText(training.bundle, training.record);
  if (isOnsetTraining(training)) return onsetCardText(training.bundle, training.record);
  if (isNextVisitTraining(training)) return nextVisitCardText(training.bundle, training.record);
  return auditCardText(training.bundle, training.record);
}

export function modelCard(training: Training): string {
  const { bundle, record } = training;
  const { task, cohorts, labels, ranges, starter } = bundle.description;
  const text = textOf(training);
  const { lookbackDays } = text;
  const known = cohorts.flatMap((name) => PUBLIC_COHORTS[name] ?? []);
  const inputs = Object.entries(lookbackDays).map(([kind, days]) => `${kind} (${formatCount(days)} days)`);
  const fairness = record.reports.flatMap(({ validation }) => (validation ? formatFairness(validation) : []));
  const figures = record.reports.flatMap((report) => [
    ...(report.validation ? formatSummary(report.validation) : []),
    formatReport(report),
  ]);
  const sections = {
    Details: [
      `For ${text.subject ?? (labels.length > 1 ? `each of ${labels.length} ICD-10-CM categories` : labels[0].code)}, ${text.output}. ${text.method}`,
      `Inputs: age, sex, and these events, as far back as is shown: ${inputs.join(', ')}. ${text.blindTo}`.trimEnd(),
      starter
        ? 'This is a starter model, trained by the Forechart project on public cohorts.'
        : 'It was trained with `forechart train`. Whoever trained it is its developer.',
    ],
    Purpose: [text.purpose],
    Cautions: [
      'It has no regulatory clearance. It reads structured data only, and no notes.',
      ...known.map(({ caution }) => caution),
      ...(text.cautions ?? []),
      'Its probabilities do not hold for a chart of unknown age or sex, or outside these ranges:',
      rangeTable(ranges),
    ],
    'Development data': [
      `${formatCount(record.rows)} ${text.rows} of ${formatCount(record.people)} people, from:`,
      sourceList(cohorts),
      ...(text.pretraining?.length ? ['Pretrained on:', sourceList(text.pretraining)] : []),
      ...(text.development ?? []),
      ...record.notes,
    ],
    'Fairness process': [
      `${text.readsRace ? "Race is read, to count the provider's patients who share it. Ethnicity" : 'Race, ethnicity'} and marital status are not inputs${lookbackDays.insurance ? ', but insurance is' : ', nor is insurance'}. ` +
        (fairness.length > 0
          ? 'Performance is given by age, sex and race below. '
          : 'Performance has not been measured by subgroup. ') +
        'The model learns who was diagnosed, and so repeats any gap in access to care.',
      ...fairness,
    ],
    'External validation': [NOT_VALIDATED],
    Performance: figures.length > 0 ? figures : ['Not measured.'],
    Monitoring: [
      'The server reports drift in its inputs and card rate: see `forechart models drift`. It sees no outcomes, so repeat `forechart evaluate` on recent local data.',
    ],
    Updates: [
      'It changes only when it is trained or recalibrated, and then installed. `metrics.json` holds the recipe and these figures in full.',
    ],
  };
  const body = Object.entries(sections).flatMap(([title, paragraphs]) => [`## ${title}`, ...paragraphs]);
  return `${[`# Model card: ${task}`, ...body].join('\n\n')}\n`;
}

function sourceList(cohorts: readonly string[]): string {
  return cohorts
    .map((name) => `- \`${name}\`. ${PUBLIC_COHORTS[name]?.source ?? "The developer's own data."}`)
    .join('\n');
}

function rangeTable(ranges: readonly Range[]): string {
  const rows = ranges.filter(({ measure }) => measure !== 'sex');
  return formatTable(
    ['measure', 'from', 'to'],
    rows.map(({ measure, low, high }) => [measure, formatCount(low), formatCount(high)]),
  );
}
