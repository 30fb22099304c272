// How much of a chart a task reads.

import type { Lookback } from '../features/feature.js';
import { DAY_MS } from '../platform/time.js';
import type { Model } from '../scoring/model.js';
import { kindOf } from '../tasks/codes.js';
import type { EventKind, Timeline } from '../timeline/timeline.js';
import { type Limits, limitsOf } from './finding.js';

const lookbacks = new WeakMap<Model, Lookback>();

/** How far back a task reads each kind of event: its model does, and the criteria of its cohort and its exclusions do. */
export function lookbackOf(model: Model): Lookback {
  if (lookbacks.has(model)) return lookbacks.get(model)!;
  const { requires = [], outcomes = {} } = model.onset?.onset ?? {};
  const anyOf = model.warning?.description.warning.cohort.anyOf ?? [];
  const criteria: { codes: readonly string[]; withinDays?: number }[] = [
    ...requires,
    ...Object.values(outcomes).flatMap((outcome) => outcome.exclusions),
    ...anyOf,
    ...anyOf.flatMap(({ withDrug, withinDays = Infinity }) =>
      withDrug ? { codes: withDrug.codes, withinDays: withinDays + withDrug.withinDays } : [],
    ),
  ];
  const lookback = { ...model.lookbackDays };
  for (const { codes, withinDays = Infinity } of criteria) {
    for (const kind of codes.map(kindOf)) lookback[kind] = Math.max(lookback[kind] ?? 0, withinDays);
  }
  lookbacks.set(model, lookback);
  return lookback;
}

/** The limits that bear on a score which reads this far back. */
export function limitsWithin(
  lookback: Lookback,
  readsVisits: boolean,
  timeline: Timeline,
  at: number,
  outOfRange: Limits['outOfRange'],
): Limits {
  return limitsOf(
    timeline,
    [...(Object.keys(lookback) as EventKind[]), ...(readsVisits ? (['visit'] as const) : [])],
    ({ kind, time = at }) => time <= at && at - time <= (lookback[kind as EventKind] ?? Infinity) * DAY_MS,
    outOfRange,
  );
}
