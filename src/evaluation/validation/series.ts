// What each kind of model hands to the validation report.

import type { Model } from '../../scoring/model.js';
import type { Example } from '../../tasks/task.js';
import { Reservoir, type Scored } from '../scored.js';
import type { Partition } from '../subgroups.js';
import { formatPercent } from '../table.js';
import type { Compared, Validation } from './report.js';

/** The services' thresholds, so that the report can say what the cards in use would do. */
export interface CardSettings {
  readonly 'next-visit'?: Record<'thresholds' | 'codeLimits', { readonly recurring: number; readonly new: number }>;
  readonly onset?: { readonly thresholds: { readonly topPercent: number; readonly timesUsual: number } };
  readonly warning?: { readonly thresholds: { readonly topPercent: number; readonly frequentUse: number | null } };
  readonly 'code-audit'?: { readonly thresholds: { readonly withIndicator?: number | null } };
}

export interface Threshold {
  readonly name: string;
  readonly inUse: boolean;
  flags(this: void, cell: number): boolean;
}

export interface Exemplar extends Example {
  readonly label: number;
}

/** The few charts that are kept to be explained. */
export interface Exemplars {
  readonly cases: Reservoir<Exemplar>;
  readonly others: Reservoir<Exemplar>;
}

/** Sampled Shapley values cost far more than exact ones. */
export function exemplarsFor(isSampled: boolean): Exemplars {
  const size = isSampled ? 30 : 150;
  return { cases: new Reservoir(size), others: new Reservoir(size) };
}

/** One outcome's predictions, or several labels' taken together. */
export interface Series {
  readonly name: string;
  readonly grid: Scored;
  /** Its cells of the grid, in order. */
  readonly items: Uint32Array;
  readonly baselines: readonly { readonly name: string; scoreOf(this: void, cell: number): number }[];
  readonly thresholds: readonly Threshold[];
  /** Of cells, beside the grid's own of rows. */
  readonly partitions?: readonly Partition[];
  readonly exemplars?: Exemplars;
  /** It is of something yet to happen for the first time, so that no honest input should give it away. */
  readonly isForecast?: boolean;
  /** A flag is a card only where the visit lacks the code. */
  readonly isAudit?: boolean;
  readonly warnings?: readonly string[];
}

export interface Evidence {
  readonly kind: Validation['kind'];
  readonly model: Pick<Model, 'labels' | 'score'>;
  readonly grid: Scored;
  readonly series: readonly Series[];
  /** From the people of the sample on. */
  readonly attrition: readonly { name: string; people: number; removed: readonly { rule: string; people: number }[] }[];
  readonly ranking?: readonly Compared[];
  readonly warnings?: readonly string[];
}

/** These probabilities, and the one in use, as thresholds. */
export function fixedThresholds(
  { scores }: Scored,
  probabilities: readonly number[],
  inUse: number | undefined,
  isEligible: (cell: number) => boolean = () => true,
): Threshold[] {
  return [...new Set([...probabilities, inUse ?? []].flat())]
    .sort((a, b) => a - b)
    .map((least) => ({
      name: `from ${formatPercent(least)}`,
      inUse: least === inUse,
      flags: (cell) => scores[cell]! >= least && isEligible(cell),
    }));
}

/** A bundle's least risks for the top shares of its cohort, as thresholds. */
export function topThresholds(
  { scores }: Scored,
  { percents, risks, inUse }: { percents: readonly number[]; risks: readonly number[]; inUse?: number },
  flags: (cell: number, isHigh: boolean) => boolean,
): Threshold[] {
  return percents.map((top, index) => {
    const least = Math.fround(risks[index]!);
    return {
      name: `top ${top}% (from ${formatPercent(least)})`,
      inUse: top === inUse,
      flags: (cell) => flags(cell, scores[cell]! >= least),
    };
  });
}
