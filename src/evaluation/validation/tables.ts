// The validation report's tables, for its page and for a model card alike.

import { formatCount } from '../../platform/counts.js';
import type { Estimate } from '../intervals.js';
import { formatPercent, formatScore, formatTable } from '../table.js';
import { type Attrition, type Compared, type Count, type Figures, MIN_CELL, type Validation } from './report.js';

export interface Table {
  readonly header: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

export const WITHHELD = '–';

export const HIDDEN = 'hidden';

/** Of people, or of anything else that is hidden only when it is itself so small. */
export const count = (value: Count): string => (value === null ? `<${MIN_CELL}` : formatCount(value));
/** Of visits, predictions or cases, of which a few people may have any number. */
const amount = (value: Count): string => (value === null ? HIDDEN : formatCount(value));
export const amountOf = (value: Count, things: string): string =>
  value === null ? `a ${HIDDEN} number of ${things}` : `${formatCount(value)} ${things}`;
const twoPlaces = (value: number): string => value.toFixed(2);
const signed = (value: number): string => `${value < 0 ? '−' : '+'}${formatScore(Math.abs(value))}`;
const or = (value: number | undefined, format: (value: number) => string = String): string =>
  value === undefined ? WITHHELD : format(value);

function ranged(figure: Estimate | undefined, format: (value: number) => string): string {
  if (!figure) return WITHHELD;
  return figure.low === undefined
    ? format(figure.value)
    : `${format(figure.value)} (${format(figure.low)} to ${format(figure.high!)})`;
}

export const unitOf = ({ kind }: Validation): string =>
  kind === 'onset' || kind === 'warning' ? 'predictions' : 'visits';

export function describeSample(validation: Validation): string {
  const { cohort, design, rows, people, years } = validation;
  const when = years ? `, in ${[...new Set(years)].join(' to ')}` : '';
  return `${cohort}: ${amountOf(rows, unitOf(validation))} of ${count(people)} people${when}. ${design}`;
}

const inUse = ({ thresholds }: Figures): Figures['thresholds'][number] | undefined =>
  thresholds.find((one) => one.inUse);

export function summaryTable(validation: Validation): Table {
  return {
    header: [
      'Outcome',
      'Cases',
      'AUROC',
      'Best baseline',
      'Expected / observed',
      `Cards per 100 ${unitOf(validation)}`,
      'Precision',
    ],
    rows: validation.outcomes.map(({ name, cases, figures }) => {
      if (!figures) return [name, amount(cases), ...Array<string>(5).fill(WITHHELD)];
      const { model, baselines } = figures.discrimination[0]!;
      const best = baselines.reduce((a, b) => (b.value > a.value ? b : a));
      return [
        name,
        amount(cases),
        ranged(model, formatScore),
        `${formatScore(best.value)} (${best.name})`,
        ranged(figures.calibration.expectedOverObserved, twoPlaces),
        or(inUse(figures)?.cardsPer100),
        or(inUse(figures)?.precision?.value, formatPercent),
      ];
    }),
  };
}

export function comparedTable(measures: readonly Compared[]): Table {
  return {
    header: ['Measure', 'This model', 'Baseline', 'Its figure', "The model's lead"],
    rows: measures.flatMap(({ measure, model, baselines }) =>
      baselines.map(({ name, value, lead }, index) => [
        ...(index === 0 ? [measure, ranged(model, formatScore)] : ['', '']),
        name,
        formatScore(value),
        lead ? ranged(lead, signed) : '',
      ]),
    ),
  };
}

export function bandsTable({ calibration }: Figures): Table {
  return {
    header: ['Probability', 'Predictions', 'Predicted', 'Observed'],
    rows: calibration.bands.map(({ from, to, rows, predicted, observed }) => [
      `${formatPercent(from)} to ${formatPercent(to)}`,
      amount(rows),
      formatPercent(predicted),
      ranged(observed, formatPercent),
    ]),
  };
}

export function thresholdsTable({ thresholds }: Figures, validation: Validation): Table {
  const flagged = { 'next-visit': 'Codes', 'code-audit': 'Flags' }[validation.kind as string];
  const per100 = `per 100 ${unitOf(validation)}`;
  return {
    header: ['Threshold', `Cards ${per100}`, ...(flagged ? [`${flagged} ${per100}`] : []), 'Precision', 'Recall'],
    rows: thresholds.map(({ name, inUse, cardsPer100, flaggedPer100, precision, recall }) => [
      inUse ? `${name}, in use` : name,
      or(cardsPer100),
      ...(flagged ? [or(flaggedPer100)] : []),
      ranged(precision, formatPercent),
      or(recall, formatPercent),
    ]),
  };
}

export function subgroupsTable({ subgroups }: Pick<Figures, 'subgroups'>): Table {
  return {
    header: ['By', 'Group', 'People', 'Cases', 'AUROC', 'Expected / observed', 'Cards per 100', 'Recall'],
    rows: subgroups.map(({ by, name, people, cases, auroc, expectedOverObserved, cardsPer100, recall }, index) => [
      by === subgroups[index - 1]?.by ? '' : by,
      name,
      count(people),
      amount(cases),
      ranged(auroc, formatScore),
      ranged(expectedOverObserved, twoPlaces),
      or(cardsPer100),
      or(recall, formatPercent),
    ]),
  };
}

export function explanationsTable({ inputs }: NonNullable<Figures['explanations']>): Table {
  const share = (value: number | null): string => (value === null ? 'few' : `${Math.round(100 * value)}%`);
  return {
    header: ['Input', 'Cases with it', 'Others with it', 'Mean effect, log-odds'],
    rows: inputs.map(({ name, isSuspect, ofCases, ofOthers, effect }) => [
      isSuspect ? `${name} (likely leakage)` : name,
      share(ofCases),
      share(ofOthers),
      signed(effect),
    ]),
  };
}

export function attritionTable({ people, steps }: Attrition): Table {
  return {
    header: ['Step', 'Removed', 'People left'],
    rows: [
      ['everyone read', '', count(people)],
      ...steps.map(({ rule, removed, left }) => [rule, count(removed), count(left)]),
    ],
  };
}

export function recordsTable({ records }: Validation): Table {
  return {
    header: ['Records', 'Used', 'Unmapped or unusable'],
    rows: records.map(({ kind, read, leftOut }) => [kind, count(read), count(leftOut)]),
  };
}

/** Both are of the same people. */
export function changeTable(before: Validation, after: Validation): Table {
  const cells = (figures: Figures): string[] => [
    twoPlaces(figures.calibration.expectedOverObserved.value),
    or(figures.calibration.slope, twoPlaces),
    String(figures.calibration.brier),
    or(figures.discrimination[0]!.model.value, formatScore),
    or(inUse(figures)?.cardsPer100),
  ];
  const measures = ['Expected / observed', 'Calibration slope', 'Brier score', 'AUROC', 'Cards per 100'];
  return {
    header: ['Before → after', ...measures],
    rows: after.outcomes.map(({ name, figures }, index) => {
      const earlier = before.outcomes[index]?.figures;
      return [
        name,
        ...measures.map((_, i) => (figures && earlier ? `${cells(earlier)[i]} → ${cells(figures)[i]}` : WITHHELD)),
      ];
    }),
  };
}

/** Group names are chart text, and a card is drawn as Markdown. */
const plain = (text: string): string => text.replace(/[\p{Cc}|[\]`*\\]|<(?!\d)/gu, ' ');

export const markdownTable = ({ header, rows }: Table): string =>
  formatTable(
    header,
    rows.map((row) => row.map(plain)),
  );

/** Its summary and its warnings, as paragraphs of Markdown. */
export function formatSummary(validation: Validation): string[] {
  const warnings = validation.warnings.map((warning) => `- ${plain(warning)}`).join('\n');
  return [plain(describeSample(validation)), markdownTable(summaryTable(validation)), ...(warnings ? [warnings] : [])];
}

/** Each outcome by age, sex and race, as paragraphs of Markdown. */
export function formatFairness({ outcomes }: Validation): string[] {
  return outcomes.flatMap(({ name, figures }) => {
    const subgroups = figures?.subgroups.filter(({ by }) => ['age', 'sex', 'race', 'ethnicity'].includes(by));
    return subgroups ? [`${plain(name)}:`, markdownTable(subgroupsTable({ subgroups }))] : [];
  });
}
