// The model page.

import type { Section } from './patient.js';

export interface CalibrationBand {
  readonly from: number;
  readonly to: number;
  readonly cases: number;
  readonly predicted: number;
  readonly observed: number;
}

/** One group of bars, each from 0 to 1, and the higher the better. */
export interface Discrimination {
  /** Such as `AUROC`. */
  readonly measure: string;
  /** The label that it is about, where there are several. */
  readonly outcome?: string;
  /** The model comes first, and its baselines follow. */
  readonly values: readonly { readonly name: string; readonly value: number }[];
}

/** One test of a model. Either list may be empty. */
export interface Validation {
  readonly cohort: string;
  readonly split: string;
  readonly rows?: number;
  /** An onset model has a series of one band for each outcome. */
  readonly calibration: readonly { readonly name: string; readonly bands: readonly CalibrationBand[] }[];
  readonly discrimination: readonly Discrimination[];
}

export interface ModelInfo {
  readonly task: string;
  readonly kind: Section['kind'];
  readonly service?: string;
  readonly version: string;
  readonly starter: boolean;
  /** Markdown, which a site may have edited. */
  readonly card?: string;
  readonly validation: readonly Validation[];
}

/** `GET /app/api/models` */
export interface Models {
  readonly models: readonly ModelInfo[];
}

/** Counts of cards. `accepted` and `overridden` are among the `shown`, by the last thing that was said of each. */
export interface Counts {
  readonly shown: number;
  readonly silent: number;
  /** Held back, since the same card had been answered before. */
  readonly suppressed: number;
  readonly accepted: number;
  readonly overridden: number;
}

export interface Tally extends Counts {
  /** The most frequent first. An override need not give one. */
  readonly reasons: readonly { readonly code: string; readonly text: string; readonly count: number }[];
}

export interface Use {
  readonly total: Tally;
  /** The UTC days that had cards, oldest first. */
  readonly days: readonly (Counts & { readonly day: string })[];
}

/** `GET /app/api/usage` */
export interface Usage {
  readonly services: readonly (Use & {
    readonly service: string;
    readonly title: string;
    readonly isSilent: boolean;
  })[];
  /** Over all of a task's versions. A rule that the present model lacks has no `text`. */
  readonly models: readonly (Use & {
    readonly task: string;
    readonly rules: readonly (Tally & { readonly id: string; readonly text?: string })[];
  })[];
}
