import { formatCount } from '../platform/counts.js';
import type { Attrition } from '../tasks/onset/examples.js';
import { type OnsetFigures, REPORTED_PERCENTS } from './onset.js';
import { formatScore, formatTable } from './table.js';

const signed = (value: number): string => `${value < 0 ? '' : '+'}${formatScore(value)}`;

export function formatGain(gain: OnsetFigures['comparison'][number]['gain']): string {
  return gain ? `${signed(gain.difference)} (${signed(gain.low)} to ${signed(gain.high)})` : '';
}

export function onsetTables({ outcomes, comparison, expectedOverObserved }: OnsetFigures): string[] {
  const percent = (share: number | undefined): string =>
    share === undefined || Number.isNaN(share) ? '-' : `${(100 * share).toFixed(1)}%`;
  return [
    formatTable(
      ['AUROC', ...outcomes.map(({ label }) => label), 'mean', "this model's lead (95% interval)"],
      comparison.map(({ name, aurocs, meanAuroc, gain }) => [
        name,
        ...[...aurocs, meanAuroc].map(formatScore),
        formatGain(gain),
      ]),
    ),
    formatTable(
      [
        'outcome',
        'rows',
        'onsets',
        'AUPRC',
        'expected/observed',
        ...REPORTED_PERCENTS.map((top) => `top ${top}%: precision, recall`),
      ],
      outcomes.map((figures) => [
        figures.label,
        formatCount(figures.rows),
        `${formatCount(figures.onsets)} (${percent(figures.onsets / figures.rows)})`,
        formatScore(figures.auprc),
        figures.expectedOverObserved?.toFixed(2) ?? '-',
        ...figures.top.map(({ precision, recall }) => `${percent(precision)}, ${percent(recall)}`),
      ]),
    ),
    `Expected over observed onsets, all outcomes together: ${expectedOverObserved?.toFixed(2) ?? '-'}`,
  ];
}

export function attritionTable(title: string, people: number, removed: Readonly<Attrition['removed']>): string {
  let left = people;
  return formatTable(
    [title, 'people removed', 'people left'],
    [
      ['everyone', '', formatCount(people)],
      ...removed.map((step) => [step.rule, formatCount(step.people), formatCount((left -= step.people))]),
    ],
  );
}

export function formatAttrition({
  cohort,
  outcome,
  labels,
  people,
  removed,
  rows,
  onsets,
  disagreements,
  rowsInGap,
  shortfall,
}: Attrition): string {
  const sentences = [
    `That leaves ${formatCount(rows)} rows, with ${formatCount(onsets)} onsets.`,
    disagreements > 0 &&
      `In ${formatCount(disagreements)} of them the label is not what the task's codes and horizon give.`,
    rowsInGap > 0 && `Another ${formatCount(rowsInGap)} rows were left out for an onset within the gap.`,
    shortfall,
  ];
  const table = attritionTable(`${cohort}, ${outcome}, by ${labels}`, people, removed);
  return `${table}\n\n${sentences.filter(Boolean).join(' ')}`;
}
