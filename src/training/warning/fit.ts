// From the best trials to a calibrated model.

import {
  type MemberName,
  WARNING_PERCENTS,
  type WarningDescription,
  type WarningMember,
} from '../../bundle/warning.js';
import { calibrate, fitPlatt } from '../../learners/calibration.js';
import { timesOdds } from '../memory/drawn.js';
import { shifted } from '../recalibrate/refit.js';
import { aurocOf, type Fold, outcomesOf } from './folds.js';
import { crossValidate, type Validated } from './search.js';
import type { Table } from './table.js';
import { fitTrial, marginsOf, type Trial } from './trial.js';

/** A member that could be in the blend, with its margin for each row of the cohort, from a fit that never saw that row. */
export interface Candidate {
  readonly name: MemberName;
  readonly margins: ArrayLike<number>;
  fit(this: void): WarningMember;
}

export interface Fit {
  readonly table: Table;
  readonly members: readonly WarningMember[];
  /** By row, out of fold. */
  readonly risks: readonly number[];
  readonly auroc: number;
  readonly label: Omit<WarningDescription['labels'][0], 'code'>;
}

/** People outside the cohort are many, so these need no tuning. */
const BORROWED: readonly Trial[] = [
  { learner: 'logistic', selection: 'none', imbalance: 'none', settings: { penalty: 30 } },
  {
    learner: 'boosted',
    selection: 'none',
    imbalance: 'none',
    settings: { trees: 500, leaves: 16, minLeafRows: 60, columnShare: 0.3, l2: 10 },
  },
];

export function ownCandidate({ trial, margins }: Validated, table: Table, seed: number): Candidate {
  return { name: trial.learner, margins, fit: () => fitTrial(trial, table, seed) };
}

export function borrowedCandidates({ outsiders, x }: Table, seed: number): Candidate[] {
  if (!outsiders?.y.includes(0) || !outsiders.y.includes(1)) return [];
  return BORROWED.map((trial) => {
    const member = { ...fitTrial(trial, outsiders, seed), name: `borrowed-${trial.learner}` as MemberName };
    return { name: member.name, margins: marginsOf(member, x), fit: () => member };
  });
}

const meanMargins = (blend: readonly Candidate[]): number[] =>
  Array.from(blend[0]!.margins, (_, row) => blend.reduce((sum, { margins }) => sum + margins[row]!, 0) / blend.length);

export interface Blend {
  readonly candidates: readonly Candidate[];
  readonly auroc: number;
}

/** What a member is worth in AUROC for being there: a blend of many is steadier on charts unlike the cohort's. */
const WORTH_OF_MEMBER = 0.001;
const meritOf = ({ candidates, auroc }: Blend): number => auroc + WORTH_OF_MEMBER * candidates.length;

/** Every blend of the candidates in equal parts, best first. */
export function compareBlends(candidates: readonly Candidate[], y: Uint8Array): Blend[] {
  const subsets = candidates.reduce<Candidate[][]>((all, one) => [...all, ...all.map((some) => [...some, one])], [[]]);
  return subsets
    .slice(1)
    .map((blend) => ({ candidates: blend, auroc: aurocOf(meanMargins(blend), y) }))
    .sort((a, b) => meritOf(b) - meritOf(a));
}

/** With fewer in an even sample, the curve is that of all the rows, less the factor by which the draw raised the odds. */
const MIN_EVEN_CASES = 100;

/** Fits the members on every row. Their calibration and thresholds come from the margins out of fold. */
export function fitBlend({ candidates, auroc }: Blend, table: Table): Fit {
  const margins = meanMargins(candidates);
  const { evenRows = margins.length, odds = 1 } = table.enriched ?? {};
  const [all, even] = [
    outcomesOf(margins, table.y),
    outcomesOf(margins.slice(0, evenRows), table.y.slice(0, evenRows)),
  ];
  const curve = even.positives.length >= MIN_EVEN_CASES ? fitPlatt(even) : shifted(fitPlatt(all), -Math.log(odds));
  const risks = margins.map((margin) => calibrate(curve, margin));
  const falling = risks.slice(0, evenRows).sort((a, b) => b - a);
  const topRisks = WARNING_PERCENTS.map((percent) => falling[Math.ceil((evenRows * percent) / 100) - 1]!);
  const label = { curve, topRisks, prevalence: timesOdds(all.positives.length / risks.length, 1 / odds) };
  return { table, members: candidates.map(({ fit }) => fit()), risks, auroc, label };
}

/** The best blend of these trials on another table, with no new search. */
export function refit(trials: readonly Trial[], table: Table, folds: readonly Fold[], seed: number): Fit {
  const own = trials.map((trial) => ownCandidate(crossValidate(trial, table, folds, seed), table, seed));
  return fitBlend(compareBlends([...own, ...borrowedCandidates(table, seed)], table.y)[0]!, table);
}
