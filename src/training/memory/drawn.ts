// A cohort that did not fit in memory is a case-control sample of it. A row without an outcome is there with one chance,
// and a row with it with a higher one. That multiplies the outcome's odds by a known factor and changes nothing else
// (Prentice and Pyke 1979; King and Zeng 2001).

import type { Sample } from '../../evaluation/sample.js';
import type { Attrition as OnsetAttrition } from '../../tasks/onset/examples.js';
import type { Attrition as WarningAttrition } from '../../tasks/warning/examples.js';
import type { Timeline } from '../../timeline/timeline.js';

/** A row of someone who was drawn only for their outcome. Its truth is true for what they were drawn for, and else unknown. */
export type Extra<E> = E & { readonly split: string; readonly isExtra: true };

export interface Labelled {
  readonly timeline: Timeline;
  readonly at: number;
  /** By outcome. */
  readonly truth: readonly (boolean | undefined)[];
}

/** The cohort's `splits` are then an even sample, which whoever ignores this may take as it is. */
export interface Drawn {
  /** As the task's own reader gave them. A person's come together. */
  readonly extras: readonly Extra<Labelled>[];
  /** By outcome, the factor by which the extras raise its odds. */
  readonly odds: readonly number[];
  /** These are of everyone in the input. */
  readonly endOfData: number;
  readonly attrition: { readonly onset?: OnsetAttrition[]; readonly warning?: WarningAttrition };
  /** The tuning people, drawn or not, read from disk. */
  readonly tuning?: Sample;
}

type Cohorts = readonly { readonly drawn?: Drawn }[];

export function extrasOf<E extends Pick<Labelled, 'timeline' | 'at'>>(cohorts: Cohorts): Extra<E>[] {
  return cohorts.flatMap(({ drawn }) => drawn?.extras ?? []) as unknown as Extra<E>[];
}

/** All the cohorts of a run are drawn at the same rates. */
export const oddsOf = (cohorts: Cohorts, outcome: number): number => cohorts[0]?.drawn?.odds[outcome] ?? 1;

/** The probability whose odds are `factor` times this one's. */
export function timesOdds(probability: number, factor: number): number {
  return factor === 1 ? probability : (factor * probability) / (factor * probability + 1 - probability);
}
