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
const BOUNDED_ABOVE_ONLY = ['days since the last diagnosis', 'days with diagnoses'];

/** A measure that no chart has gets no range: the model has learnt nothing from it. */
export function fitRanges(extents: readonly Extent[]): Range[] {
  return Object.keys(extents[0] ?? {}).flatMap((measure) => {
    const sorted = new Float64Array(extents.map((extent) => extent[measure]).filter((v) => v !== undefined)).sort();
    if (sorted.length === 0) return [];
    const tail = Math.floor(TAIL * sorted.length);
    const low = BOUNDED_ABOVE_ONLY.includes(measure) ? 0 : Math.floor(sorted[tail]!);
    return { measure, low, high: Math.ceil(sorted.at(-1 - tail)!) };
  });
}

export function excursions(ranges: readonly Range[], extent: Extent): Excursion[] {
  return ranges.flatMap((range) => {
    const value = extent[range.measure];
    return value !== undefined && value >= range.low && value <= range.high ? [] : { ...range, value };
  });
}
