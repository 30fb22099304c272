// A chart as TransformEHR reads it: who the person is, then a visit for each day, with its codes in order of priority.

import { utcDay } from '../platform/time.js';
import type { TimelineEvent } from '../timeline/timeline.js';
import type { Trail } from './history.js';
import { type Moment, SEASON, WHOLE_CHART } from './next-visit.js';

/** What a token sequence is made from. */
export interface Charted extends Moment {
  readonly trails: readonly Trail[];
}

/** A token with no visit. */
export interface ContextToken {
  readonly text: string;
  /** What an explanation credits it to. */
  readonly subject: string;
}

/** A vocabulary's ids. Commoner tokens have lower ones. */
export type TokenIds = ReadonlyMap<string, number>;

export interface TokenVisits {
  readonly context: number[];
  readonly visits: { codes: number[]; daysAgo: number }[];
}

const AGE_BAND_YEARS = 5;
const OLDEST = 85;
/** In days. */
const GAP_BANDS = [0, 7, 21, 45, 75, 110, 170, 260, 400, 730];

export const isTimeToken = (token: string): boolean => /^(?:Month|Gap)\//.test(token);

/** The paper has age and sex. The month, and the time from the last entry to the prediction, are ours. */
export function contextOf({ at, age, sex, trails }: Charted): ContextToken[] {
  const tokens = [{ text: `Month/${new Date(at).getUTCMonth() + 1}`, subject: SEASON }];
  if (age !== undefined) {
    const band = AGE_BAND_YEARS * Math.floor(Math.min(age, OLDEST) / AGE_BAND_YEARS);
    tokens.push({ text: `Age/${band}`, subject: 'age' });
  }
  if (sex !== undefined) tokens.push({ text: `Sex/${sex}`, subject: 'sex' });
  const gap = trails.reduce((least, { daysAgo }) => Math.min(least, daysAgo.at(-1) ?? Infinity), Infinity);
  if (gap < Infinity) tokens.push({ text: `Gap/${GAP_BANDS.findLast((from) => from <= gap)}`, subject: WHOLE_CHART });
  return tokens;
}

/**
 * A diagnosis is in each of its days, and anything else in its last one only: a stay repeats its drugs and tests daily.
 * An undated entry is context. Tokens outside the vocabulary, and subjects that `isRead` refuses, are left out.
 */
export function visitsOf(
  chart: Charted,
  ids: TokenIds,
  isRead: (subject: string) => boolean = () => true,
): TokenVisits {
  const context = contextOf(chart).flatMap(({ text, subject }) => (isRead(subject) && ids.get(text)) || []);
  const days = new Map<number, Ranked[]>();
  const today = utcDay(chart.at);
  for (const { token, kind, events } of chart.trails) {
    const id = ids.get(token);
    if (id === undefined || !isRead(token)) continue;
    const dated = events.filter(({ undated }) => !undated);
    if (dated.length === 0) context.push(id);
    for (const event of kind === 'diagnosis' ? dated : dated.slice(-1)) {
      const daysAgo = today - utcDay(event.time);
      if (!days.has(daysAgo)) days.set(daysAgo, []);
      days.get(daysAgo)!.push(ranked(event, id));
    }
  }
  const visits = [...days].sort(([a], [b]) => b - a).map(([daysAgo, codes]) => ({ daysAgo, codes: byPriority(codes) }));
  return { context, visits };
}

/** The ids of a visit's categories, in the order in which they are generated. */
export function priorityOrder(
  diagnoses: readonly TimelineEvent[],
  idOf: (event: TimelineEvent) => number | undefined,
): number[] {
  return byPriority(
    diagnoses.flatMap((event) => {
      const id = idOf(event);
      return id === undefined ? [] : ranked(event, id);
    }),
  );
}

interface Ranked {
  readonly id: number;
  readonly rank: number;
}

const UNRANKED = 1e6;

function ranked({ kind, rank = UNRANKED }: TimelineEvent, id: number): Ranked {
  return { id, rank: kind === 'diagnosis' ? rank : UNRANKED + 1 };
}

/** By the provider's rank, and by frequency where there is none. Diagnoses come before the rest. */
function byPriority(codes: Ranked[]): number[] {
  return [...new Set(codes.sort((a, b) => a.rank - b.rank || a.id - b.id).map(({ id }) => id))];
}
