import type { Cohort } from '../sources/meds/meds.js';
import { compareText, type Omission } from '../timeline/timeline.js';

/** How much of a cohort became events, for one kind of record. */
export interface Coverage {
  readonly kind: Omission['kind'];
  readonly read: number;
  readonly omitted: Record<Omission['reason'], number>;
  /** The codes that were left out most often. */
  readonly commonest: readonly string[];
}

const CODES_NAMED = 3;

export function coverageOf({ splits }: Cohort): Coverage[] {
  const tallies = new Map<Omission['kind'], { read: number; omissions: Omission[] }>();
  function tallyOf(kind: Omission['kind']): { read: number; omissions: Omission[] } {
    if (!tallies.has(kind)) tallies.set(kind, { read: 0, omissions: [] });
    return tallies.get(kind)!;
  }
  for (const { events, visits, omissions } of [...splits.values()].flat()) {
    if (visits.length > 0) tallyOf('visit').read += visits.length;
    for (const { kind } of events) tallyOf(kind).read++;
    for (const omission of omissions) tallyOf(omission.kind).omissions.push(omission);
  }
  return [...tallies]
    .sort(([a], [b]) => compareText(a, b))
    .map(([kind, { read, omissions }]) => {
      const omitted = { code: 0, unit: 0, value: 0, unreadable: 0 };
      const byCode = new Map<string, number>();
      for (const { reason, label } of omissions) {
        omitted[reason]++;
        byCode.set(label, (byCode.get(label) ?? 0) + 1);
      }
      const commonest = [...byCode].sort((a, b) => b[1] - a[1]).slice(0, CODES_NAMED);
      return { kind, read, omitted, commonest: commonest.map(([code]) => code) };
    });
}
