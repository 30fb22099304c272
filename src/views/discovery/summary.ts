// A discovery's tables and sentences, for the terminal and for the page.

import { formatPercent, formatScore, formatTable } from '../../evaluation/table.js';
import { formatCount } from '../../platform/counts.js';
import type { Discovery } from '../../training/discovery/discover.js';

export interface Table {
  readonly header: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

export function modelTable({ models }: Discovery): Table {
  return {
    header: ['Model', 'AUROC on tuning', 'AUROC on held_out', 'AUPRC on held_out'],
    rows: models.map(({ name, tuning, heldOut }) => [
      name,
      ...[tuning.auroc, heldOut.auroc, heldOut.auprc].map(formatScore),
    ]),
  };
}

export function componentTable({ components }: Discovery): Table {
  return {
    header: ['Component', 'Attributes kept, with their share of its weight'],
    rows: components.map(({ name, kept }) => [
      name,
      kept.map(({ name, share }) => `${name} ${Math.round(100 * share)}%`).join(', ') || 'none',
    ]),
  };
}

export function describeFit({ rows, baseRate, penalty, trials, gain }: Discovery): string {
  const [train, tuning, heldOut] = [rows.train, rows.tuning, rows.heldOut].map(formatCount);
  const interval =
    gain && `${formatScore(gain.difference)} (95% interval ${formatScore(gain.low)} to ${formatScore(gain.high)})`;
  return [
    `Rows: ${train} in train, of which ${formatPercent(baseRate)} had the outcome, ${tuning} in tuning and ${heldOut} in held_out.`,
    `The penalty is ${penalty}, of ${trials.map((trial) => trial.penalty).join(', ')}.`,
    ...(interval ? [`MCLSTM's gain in AUROC on held_out is ${interval}.`] : []),
  ].join(' ');
}

export function describeDropped({ dropped, rare }: Discovery): string[] {
  return [
    `Dropped: ${dropped.join(', ') || 'none'}.`,
    ...(rare.length > 0 ? [`Too rare to try: ${rare.join(', ')}.`] : []),
  ];
}

export const NO_DRAFTS = 'No pattern held on tuning, so no feature is drafted.';

/** Paragraphs for the terminal. */
export function formatDiscovery(discovery: Discovery): string[] {
  const text = ({ header, rows }: Table): string => formatTable(header, rows);
  const drafts = discovery.drafts
    .filter(({ confirmed }) => confirmed)
    .map(({ feature, risk, tuningAuroc, declared }) => [
      feature.name,
      risk,
      formatScore(tuningAuroc),
      declared ? 'no' : 'yes',
    ]);
  return [
    ...discovery.notes,
    describeFit(discovery),
    text(modelTable(discovery)),
    text(componentTable(discovery)),
    ...describeDropped(discovery),
    drafts.length > 0 ? formatTable(['Drafted feature', 'Risky values', 'AUROC on tuning', 'New'], drafts) : NO_DRAFTS,
  ];
}
