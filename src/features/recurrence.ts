// How a chart has had each of its diagnosis categories, in terms that mean the same for any category.

import { memoize } from '../platform/memo.js';
import { icd10cm } from '../terminology/icd10cm.js';
import { bareCode } from '../timeline/timeline.js';
import type { Trail } from './history.js';
import { FADING_DAYS, RECENT_DAYS, streakOf } from './next-visit.js';
import type { HistoryView } from './view.js';

export const RECURRENCE_ASPECTS = 14;

export interface Recurrences {
  /** Those within the lookback, then the older ones. */
  readonly trails: readonly Trail[];
  /** How many are within it. */
  readonly recent: number;
  /** trails × `RECURRENCE_ASPECTS` */
  readonly aspects: Float32Array;
}

const [MAX_DAYS_COUNTED, MAX_MONTHS_COUNTED] = [50, 36];

const chronicity = memoize((token) => Number(icd10cm.isChronic(bareCode(token)) ?? 0.5) - 0.5);

/** The days with diagnoses, oldest first, and what each of them had. */
interface Days {
  readonly daysAgo: readonly number[];
  readonly positions: ReadonlyMap<number, number>;
  readonly categories: Int32Array;
  /** 1 where it had a category that the visit now has. */
  readonly entered: Int32Array;
  readonly enteredDays: number;
}

/**
 * What is within the lookback is described by the days within it alone. An older category is described by all of the
 * chart's days. Every aspect levels off with time, so it looks like one from the far end of the lookback.
 */
export function recurrencesOf(view: HistoryView): Recurrences {
  const recent = view.trails.filter(({ kind }) => kind === 'diagnosis');
  const trails = recent.concat(view.older());
  const recentDays = daysOf(recent, view.entered);
  const allDays = trails.length > recent.length ? daysOf(trails, view.entered) : recentDays;
  const aspects = new Float32Array(trails.length * RECURRENCE_ASPECTS);
  trails.forEach((trail, index) => {
    aspects.set(aspectsOf(trail, index < recent.length ? recentDays : allDays), index * RECURRENCE_ASPECTS);
  });
  return { trails, recent: recent.length, aspects };
}

function daysOf(trails: readonly Trail[], onVisit: readonly Trail[]): Days {
  const distinct = new Set<number>();
  for (const trail of trails) for (const day of trail.daysAgo) distinct.add(day);
  const daysAgo = [...distinct].sort((a, b) => b - a);
  const positions = new Map(daysAgo.map((day, position) => [day, position]));
  const [categories, entered] = [new Int32Array(daysAgo.length), new Int32Array(daysAgo.length)];
  for (const trail of trails) {
    const isEntered = onVisit.some(({ token }) => token === trail.token);
    for (const day of trail.daysAgo) {
      categories[positions.get(day)!]!++;
      if (isEntered) entered[positions.get(day)!] = 1;
    }
  }
  return { daysAgo, positions, categories, entered, enteredDays: entered.reduce((sum, had) => sum + had, 0) };
}

function aspectsOf(trail: Trail, days: Days): number[] {
  const own = trail.daysAgo;
  const count = days.daysAgo.length;
  const since = own.at(-1) ?? Infinity;
  const last = days.positions.get(since) ?? -1;
  const together = own.reduce((sum, day) => sum + days.entered[days.positions.get(day)!]!, 0);
  const logDays = (some: number): number => Math.log(Math.max(1, Math.min(MAX_DAYS_COUNTED, some)));
  return [
    streakOf(trail, days.daysAgo),
    logDays(own.length + 1) - Math.LN2,
    Number(last >= 0 && last === count - 1),
    Number(own.includes(days.daysAgo.at(-2)!)),
    Math.exp(-since / RECENT_DAYS),
    Math.exp(-since / FADING_DAYS),
    // Yearly check-ups.
    Math.exp(-Math.abs(since - 365) / 30),
    own.length / (count + 1),
    // The days with diagnoses that have gone by without it.
    logDays(count - last) / 2,
    own.length > 0 ? Math.log1p(Math.min(MAX_MONTHS_COUNTED, (own[0]! - since) / 30)) / 3 : 0,
    Math.log(days.categories[last] ?? 1) / 2,
    chronicity(trail.events.at(-1)!.code),
    // How it has gone with what the visit already has.
    together / (days.enteredDays + 0.5),
    days.entered[last] ?? 0,
  ];
}
