// Whether the charts that a model is asked about, and what it says of them, have changed. It works on counts in bins.

import { z } from 'zod';
import { groupBy } from '../platform/groups.js';
import { DAY_MS } from '../platform/time.js';
import type { Model, Scores } from '../scoring/model.js';
import { ageInYears, type EventKind, type Timeline } from '../timeline/timeline.js';
import { AGE_BANDS, type Bands, bandOf, NOT_RECORDED } from './subgroups.js';

/** By measure, then bin. */
const histogramsSchema = z.record(z.string(), z.record(z.string(), z.number().nonnegative()));
export type Histograms = z.output<typeof histogramsSchema>;

/** One chart's bin of each measure. */
export type Profile = Record<string, string>;

const COUNTED: Partial<Record<EventKind, string>> = {
  diagnosis: 'distinct diagnoses',
  measurement: 'distinct tests',
  drug: 'distinct drugs',
  procedure: 'distinct procedures',
};
const COUNT_DAYS = 365;
const COUNTS: Bands = Object.entries({ none: 0, '1 or 2': 1, '3 to 5': 3, '6 to 15': 6, '16 or more': 16 });
const SHARES: Bands = Object.entries({ 'under 5%': 0, '5 to 20%': 0.05, '20 to 50%': 0.2, '50% or more': 0.5 });
const RISKS: Bands = Object.entries({
  'under 1%': 0,
  '1 to 3%': 0.01,
  '3 to 10%': 0.03,
  '10 to 30%': 0.1,
  '30 to 60%': 0.3,
  '60% or more': 0.6,
});
const ORDER = [...AGE_BANDS, ...COUNTS, ...RISKS, ...SHARES].map(([name]) => name);

export const CARD = 'card';
const UNMAPPED = 'unmapped records';
const INCOMPLETE = 'chart read in full';

const yesOrNo = (value: boolean): string => (value ? 'yes' : 'no');

/** Only the kinds of event that the model reads are counted, since a hook fetches no others. */
export function profileOf(
  { lookbackDays }: Pick<Model, 'lookbackDays'>,
  timeline: Timeline,
  at: number,
  { probabilities, outOfRange }: Pick<Scores, 'probabilities' | 'outOfRange'>,
): Profile {
  let highest = 0;
  for (let i = 0; i < probabilities.length; i++) if (probabilities[i]! > highest) highest = probabilities[i]!;
  const profile: Profile = {
    age: bandOf(AGE_BANDS, ageInYears(timeline, at)) ?? NOT_RECORDED,
    sex: timeline.sex ?? NOT_RECORDED,
    "within the model's range": yesOrNo(outOfRange.length === 0),
    'highest probability': bandOf(RISKS, highest)!,
  };
  const codes = new Map(Object.keys(lookbackDays).map((kind) => [kind, new Set<string>()]));
  for (let i = timeline.events.length - 1; i >= 0; i--) {
    const { kind, code, time, known } = timeline.events[i]!;
    if (at - time > COUNT_DAYS * DAY_MS) break;
    if (known <= at && at - time <= (lookbackDays[kind] ?? -1) * DAY_MS) codes.get(kind)!.add(code);
  }
  for (const [kind, { size }] of codes) {
    const measure = COUNTED[kind as EventKind];
    if (measure) profile[measure] = bandOf(COUNTS, size)!;
  }
  return profile;
}

/** What a bundle's reference cannot have, since it depends on the EHR's connection and the service's settings. */
export function callProfileOf({ events, omissions, gaps }: Timeline, hasCard: boolean): Profile {
  return {
    [CARD]: yesOrNo(hasCard),
    [UNMAPPED]: bandOf(SHARES, omissions.length / Math.max(1, omissions.length + events.length))!,
    [INCOMPLETE]: yesOrNo(gaps.length === 0),
  };
}

export function addProfile(histograms: Histograms, profile: Profile, count = 1): void {
  for (const [measure, bin] of Object.entries(profile)) {
    const bins = (histograms[measure] ??= {});
    bins[bin] = (bins[bin] ?? 0) + count;
  }
}

/** A bundle's reference, from its `metrics.json`: all the rows that it was validated on. */
export function referenceIn(metrics: unknown): Histograms {
  const schema = z.object({ reports: z.array(z.object({ reference: histogramsSchema.default({}) })) });
  const all: Histograms = {};
  for (const { reference } of schema.safeParse(metrics).data?.reports ?? []) {
    for (const [measure, bins] of Object.entries(reference))
      for (const [bin, count] of Object.entries(bins)) addProfile(all, { [measure]: bin }, count);
  }
  return all;
}

export const LIMITS = {
  /** The fewest calls, or rows of a reference, that are compared. */
  minCalls: 200,
  firstDays: 28,
  recentDays: 7,
  /** A quiet week reaches further back for its calls, up to this far. */
  maxRecentDays: 28,
  index: 0.2,
  cardRatio: 1.5,
} as const;
const MIN_Z = 3;

export interface DailyCount {
  readonly day: string;
  readonly measure: string;
  readonly bin: string;
  readonly count: number;
}

export interface MeasureDrift {
  readonly measure: string;
  readonly against: 'bundle' | 'first weeks';
  readonly index: number;
  readonly hasDrifted: boolean;
  readonly bins: readonly { bin: string; reference: number; recent: number }[];
}

export interface Window {
  readonly from: string;
  readonly to: string;
  readonly calls: number;
}

export interface Drift {
  readonly status: 'collecting' | 'steady' | 'drifted';
  readonly calls: number;
  readonly firstWeeks?: Window;
  readonly recent?: Window;
  readonly measures: readonly MeasureDrift[];
}

const totalOf = (bins: Histograms[string] = {}): number => Object.values(bins).reduce((sum, count) => sum + count, 0);

/** The population stability index, with half a count in each bin, less what chance alone gives samples of these sizes. */
export function stabilityIndex(reference: readonly number[], recent: readonly number[]): number {
  const [m, n] = [reference, recent].map((counts) => counts.reduce((sum, count) => sum + count + 0.5, 0));
  const index = reference.reduce((sum, count, bin) => {
    const [p, q] = [(count + 0.5) / m!, (recent[bin]! + 0.5) / n!];
    return sum + (q - p) * Math.log(q / p);
  }, 0);
  return Math.max(0, index - (reference.length - 1) * (1 / m! + 1 / n!));
}

/** The index hardly moves when a rare card doubles, so a card rate is judged by its ratio. */
function rateHasChanged(reference: Histograms[string], recent: Histograms[string]): boolean {
  const [m, n] = [totalOf(reference), totalOf(recent)];
  const [p, q] = [(reference.yes ?? 0) / m, (recent.yes ?? 0) / n];
  const pooled = (p * m + q * n) / (m + n);
  const isBeyondChance = Math.abs(q - p) > MIN_Z * Math.sqrt(pooled * (1 - pooled) * (1 / m + 1 / n));
  return isBeyondChance && Math.max(p, q) >= LIMITS.cardRatio * Math.min(p, q);
}

function compare(
  measure: string,
  against: MeasureDrift['against'],
  reference: Histograms[string],
  recent: Histograms[string],
): MeasureDrift {
  const place = (bin: string): number => (ORDER.includes(bin) ? ORDER.indexOf(bin) : ORDER.length);
  const bins = Object.keys({ ...reference, ...recent })
    .sort()
    .sort((a, b) => place(a) - place(b));
  const [before, now] = [reference, recent].map((counts) => bins.map((bin) => counts[bin] ?? 0));
  const index = stabilityIndex(before!, now!);
  return {
    measure,
    against,
    index,
    hasDrifted: index >= LIMITS.index || (measure === CARD && rateHasChanged(reference, recent)),
    bins: bins.map((bin, i) => ({
      bin,
      reference: before![i]! / totalOf(reference),
      recent: now![i]! / totalOf(recent),
    })),
  };
}

type Days = readonly (readonly [day: string, counts: readonly DailyCount[]])[];

const daysBetween = (a: string, b: string): number => Math.abs(Date.parse(a) - Date.parse(b)) / DAY_MS;

/** The days within `span` of `start`, and as many more as it takes to have enough calls. Undefined if they run out. */
function gather(days: Days, start: string, span: number): { window: Window; histograms: Histograms } | undefined {
  const histograms: Histograms = {};
  const taken: string[] = [];
  const calls = (): number => totalOf(histograms[CARD]);
  for (const [day, counts] of days) {
    if (daysBetween(day, start) >= span && calls() >= LIMITS.minCalls) break;
    for (const { measure, bin, count } of counts) addProfile(histograms, { [measure]: bin }, count);
    taken.push(day);
  }
  taken.sort();
  if (calls() < LIMITS.minCalls) return undefined;
  return { window: { from: taken[0]!, to: taken.at(-1)!, calls: calls() }, histograms };
}

/** `counts` are of one version of a model, for one client. */
export function driftOf(counts: readonly DailyCount[], reference: Histograms, today: string): Drift {
  const days = [...groupBy(counts, ({ day }) => day)].sort(([a], [b]) => (a < b ? -1 : 1));
  const calls = counts.reduce((sum, { measure, count }) => sum + (measure === CARD ? count : 0), 0);
  const recentAfter = (last: string): ReturnType<typeof gather> =>
    gather(
      days.filter(([day]) => day > last && daysBetween(day, today) < LIMITS.maxRecentDays).reverse(),
      today,
      LIMITS.recentDays,
    );
  const first = days[0] && gather(days, days[0][0], LIMITS.firstDays);
  const later = first && recentAfter(first.window.to);
  const recent = later ?? recentAfter('');

  const measures = Object.entries(recent?.histograms ?? {}).flatMap(([measure, bins]) => {
    const stored = reference[measure];
    if (stored && totalOf(stored) >= LIMITS.minCalls) return compare(measure, 'bundle', stored, bins);
    const own = later && first.histograms[measure];
    return own ? compare(measure, 'first weeks', own, bins) : [];
  });
  measures.sort((a, b) => Number(b.hasDrifted) - Number(a.hasDrifted) || b.index - a.index);
  const status = measures.length === 0 ? 'collecting' : measures[0]!.hasDrifted ? 'drifted' : 'steady';
  return { status, calls, firstWeeks: first?.window, recent: recent?.window, measures };
}
