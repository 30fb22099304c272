import type { Cohort } from '../sources/population/cohort.js';
import { compareText, type Omission, type Timeline } from '../timeline/timeline.js';

/** How much of a cohort became events, for one kind of record. */
export interface Coverage {
  readonly kind: Omission['kind'];
  readonly read: number;
  readonly omitted: Record<Omission['reason'], number>;
  /** The codes that were left out most often. */
  readonly commonest: readonly string[];
}

const CODES_NAMED = 3;

interface Tally extends Pick<Coverage, 'omitted'> {
  read: number;
  readonly byCode: Map<string, number>;
}

/** Free text could make the unmapped codes as many as the records. */
const MAX_CODES_COUNTED = 50_000;

export function coverageTally(): { add(timeline: Timeline): void; done(): Coverage[] } {
  const tallies = new Map<Omission['kind'], Tally>();
  function tallyOf(kind: Omission['kind']): Tally {
    if (!tallies.has(kind))
      tallies.set(kind, { read: 0, omitted: { code: 0, unit: 0, value: 0, unreadable: 0 }, byCode: new Map() });
    return tallies.get(kind)!;
  }
  return {
    add({ events, visits, omissions }) {
      if (visits.length > 0) tallyOf('visit').read += visits.length;
      for (const { kind } of events) tallyOf(kind).read++;
      for (const { kind, reason, label } of omissions) {
        const { omitted, byCode } = tallyOf(kind);
        omitted[reason]++;
        if (byCode.size < MAX_CODES_COUNTED || byCode.has(label)) byCode.set(label, (byCode.get(label) ?? 0) + 1);
      }
    },
    done: () =>
      [...tallies]
        .sort(([a], [b]) => compareText(a, b))
        .map(([kind, { read, omitted, byCode }]) => {
          const commonest = [...byCode].sort((a, b) => b[1] - a[1]).slice(0, CODES_NAMED);
          return { kind, read, omitted, commonest: commonest.map(([code]) => code) };
        }),
  };
}

export function coverageOf({ splits }: Pick<Cohort, 'splits'>): Coverage[] {
  const tally = coverageTally();
  for (const people of splits.values()) for (const timeline of people) tally.add(timeline);
  return tally.done();
}
