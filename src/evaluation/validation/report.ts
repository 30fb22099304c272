// The validation report, the same for every kind of model. Nothing in it rests on fewer than `MIN_CELL` people.

import type { Estimate } from '../intervals.js';

export const REPORT_FORMAT = { format: 'forechart-validation', formatVersion: 1 } as const;

/** CMS's cell suppression policy bars counts of 1 to 10. */
export const MIN_CELL = 11;
/** Counts are rounded too, so that a hidden one cannot be had by subtraction. */
export const ROUNDED_TO = 5;

/** Null is of 1 to 10 people, who may have many more visits or cases. */
export type Count = number | null;

export const isSafe = (...people: number[]): boolean => people.every((count) => count === 0 || count >= MIN_CELL);

/** `people` is how many the count is of. */
export function countOf(count: number, people = count): Count {
  return isSafe(people) ? Math.round(count / ROUNDED_TO) * ROUNDED_TO : null;
}

export interface Baseline {
  readonly name: string;
  readonly value: number;
  /** The model's figure less this one's. */
  readonly lead?: Estimate;
}

export interface Compared {
  readonly measure: string;
  readonly model: Estimate;
  readonly baselines: readonly Baseline[];
}

export interface Calibration {
  readonly expectedOverObserved: Estimate;
  /** Of the outcome on the predicted log-odds. Under 1, the predictions are too extreme. */
  readonly slope?: number;
  /** The mean squared error, and that of giving everyone the observed rate. */
  readonly brier: number;
  readonly brierOfRate: number;
  readonly bands: readonly { from: number; to: number; rows: Count; predicted: number; observed: Estimate }[];
}

/** What flagging from a threshold does. A figure is missing where it would rest on too few people. */
export interface Flagging {
  /** Rows with a card, per 100 rows. */
  readonly cardsPer100?: number;
  /** Flagged predictions, per 100 rows. */
  readonly flaggedPer100?: number;
  readonly precision?: Estimate;
  readonly recall?: number;
}

export interface Subgroup extends Flagging {
  readonly by: string;
  readonly name: string;
  readonly people: Count;
  readonly cases: Count;
  readonly auroc?: Estimate;
  readonly expectedOverObserved?: Estimate;
}

export interface Explanation {
  readonly token: string;
  readonly name: string;
  /** Its mean Shapley value in the charts that have it, in log-odds. */
  readonly effect: number;
  /** The shares of the sampled cases, and of the others, that have it. Null is from 1 to 10 people. */
  readonly ofCases: number | null;
  readonly ofOthers: number | null;
  readonly isSuspect: boolean;
}

export interface Figures {
  readonly rate: number;
  readonly discrimination: readonly Compared[];
  readonly calibration: Calibration;
  /** True flags, less false ones weighed by the threshold's odds, per prediction (Vickers and Elkin 2006). */
  readonly netBenefit: readonly { threshold: number; model: number; all: number }[];
  readonly thresholds: readonly (Flagging & { name: string; inUse: boolean })[];
  readonly subgroups: readonly Subgroup[];
  readonly explanations?: { readonly cases: Count; readonly others: Count; readonly inputs: readonly Explanation[] };
}

export interface Outcome {
  readonly name: string;
  readonly people: Count;
  readonly predictions: Count;
  readonly cases: Count;
  /** Missing where too few people had it, or lacked it. */
  readonly figures?: Figures;
}

export interface Attrition {
  readonly name: string;
  readonly people: Count;
  readonly steps: readonly { rule: string; removed: Count; left: Count }[];
}

export interface Validation {
  readonly cohort: string;
  readonly kind: 'next-visit' | 'onset' | 'code-audit' | 'warning';
  /** Who was judged, in a sentence. */
  readonly design: string;
  readonly people: Count;
  readonly rows: Count;
  /** The years of the first and the last prediction. */
  readonly years?: readonly [number, number];
  /** What a reader must know before the figures. */
  readonly warnings: readonly string[];
  readonly attrition: readonly Attrition[];
  readonly records: readonly { kind: string; read: Count; leftOut: Count }[];
  /** For a next-visit model: how it orders one visit's categories. */
  readonly ranking?: readonly Compared[];
  readonly outcomes: readonly Outcome[];
}

export interface ValidationReport {
  readonly format: typeof REPORT_FORMAT.format;
  readonly formatVersion: number;
  readonly model: {
    readonly task: string;
    readonly version: string;
    readonly starter: boolean;
    readonly cohorts: readonly string[];
  };
  readonly validations: readonly Validation[];
  /** After a recalibration: the earlier model, on the same people. */
  readonly before?: Validation;
}

/** Three digits, since a rate given in full would give its counts back. */
export function rounded<T>(figures: T): T {
  const round = (_: string, value: unknown): unknown =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(3)) : value;
  return JSON.parse(JSON.stringify(figures, round)) as T;
}
