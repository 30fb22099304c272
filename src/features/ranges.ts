import type { Extent } from './feature.js';

/** What the training charts were like, by one measure. */
export interface Range {
  readonly measure: string;
  readonly low: number;
  readonly high: number;
}

export interface Excursion extends Range {
  readonly value: number | undefined;
}

/** The share of training charts that may lie beyond each end. */
const TAIL = 0.001;
/** Little of these is no surprise, whatever the cohort: a survey by month has no visit from last week. */
const BOUNDED_ABOVE_ONLY = ['days since the last diagnosis', 'days with diagnoses', 'diagnoses a visit'];

/**
 * Ranges that hold the usual charts of each group, however small it is beside the others.
 * A measure that no chart has gets no range: the model has learnt nothing from it.
 */
export function fitRanges(...groups: (readonly Extent[])[]): Range[] {
  return Object.keys(groups.find((extents) => extents.length > 0)?.[0] ?? {}).flatMap((measure) => {
    const ends = groups.flatMap((extents) => {
      const sorted = new Float64Array(extents.map((extent) => extent[measure]).filter((v) => v !== undefined)).sort();
      const tail = Math.floor(TAIL * sorted.length);
      return sorted.length > 0 ? [sorted[tail]!, sorted.at(-1 - tail)!] : [];
    });
    if (ends.length === 0) return [];
    const low = BOUNDED_ABOVE_ONLY.includes(measure) ? 0 : Math.floor(Math.min(...ends));
    return { measure, low, high: Math.ceil(Math.max(...ends)) };
  });
}

export function excursions(ranges: readonly Range[], extent: Extent): Excursion[] {
  return ranges.flatMap((range) => {
    const value = extent[range.measure];
    return value !== undefined && value >= range.low && value <= range.high ? [] : { ...range, value };
  });
}
