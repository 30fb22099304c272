// How a clinical sign is declared, and how it becomes features.

import type { ValueSet } from '../../terminology/value-sets.js';
import type { TimelineEvent } from '../../timeline/timeline.js';
import type { Feature } from '../feature.js';
import { currentResults, type Result, type Stay } from './stay.js';

export interface Reading {
  readonly value: number | undefined;
  readonly events: readonly TimelineEvent[];
  /** By default, the code of the last event. */
  readonly subject?: string;
}

/** A stay, and whether its creatinine is moved by dialysis. */
export interface Chart extends Stay {
  readonly dialysed: boolean;
}

/** Something that a clinician would look for. Usual or unmeasured it is 0, and clearly abnormal it is about 1. */
export interface Sign {
  /** Of its features. */
  readonly names: readonly string[];
  /** With these it has a feature for each step between neighbours, of which a linear model makes a bounded curve. */
  readonly knots?: readonly number[];
  read(chart: Chart): Reading | undefined;
}

export function curve(name: string, knots: readonly number[], read: Sign['read']): Sign {
  return { names: knots.slice(1).map((knot, i) => `${name} ${knots[i]} to ${knot}`), knots, read };
}

export function flag(name: string, read: Sign['read']): Sign {
  return { names: [name], read };
}

export type Choice = (results: readonly Result[]) => Result | undefined;
export const first: Choice = (results) => results[0];
export const last: Choice = (results) => results.at(-1);

export const readingOf = (result: Result | undefined): Reading | undefined =>
  result && { value: result.value, events: [result] };

/** One of the visit's results. */
export function during(choose: Choice, test: string): Sign['read'] {
  return (chart) => readingOf(choose(chart.results(test).during));
}

/** One of the visit's results, or else the last one before it. */
export function current(choose: Choice, test: string): Sign['read'] {
  return (chart) => readingOf(choose(currentResults(chart, test)));
}

export function anyOf(events: readonly TimelineEvent[]): Reading | undefined {
  return events.length > 0 ? { value: 1, events } : undefined;
}

export function among(has: ValueSet, events: readonly TimelineEvent[]): TimelineEvent[] {
  return events.filter(({ code }) => has(code));
}

/** A drug of the visit. */
export const given =
  (has: ValueSet): Sign['read'] =>
  ({ drugs }) =>
    anyOf(among(has, drugs.during));

/** A drug of the visit, or of the year before it. */
export const taken =
  (has: ValueSet): Sign['read'] =>
  ({ drugs }) =>
    anyOf(among(has, drugs.before).concat(among(has, drugs.during)));

export const earlier =
  (has: ValueSet): Sign['read'] =>
  ({ earlierDiagnoses }) =>
    anyOf(among(has, earlierDiagnoses));

/** The features that are not zero. */
export function featuresOf(signs: readonly Sign[], chart: Chart): Feature[] {
  const features: Feature[] = [];
  for (const sign of signs) {
    const reading = sign.read(chart);
    if (reading?.value === undefined) continue;
    const { names, knots } = sign;
    const { events, subject = events.at(-1)!.code } = reading;
    for (let i = 0; i < names.length; i++) {
      const value = knots ? ramp(reading.value, knots[i]!, knots[i + 1]!) : reading.value;
      if (value !== 0) features.push({ name: names[i]!, subject, value, events });
    }
  }
  return features;
}

/** 0 up to `low`, 1 from `high` on, and linear between. `low` may be the larger. */
function ramp(value: number, low: number, high: number): number {
  return Math.min(Math.max((value - low) / (high - low), 0), 1);
}
