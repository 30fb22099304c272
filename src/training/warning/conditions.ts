// The conditions that rules are made of.

import type { Condition } from '../../bundle/warning.js';
import type { Attribute, Measure, TemporalFeature } from '../../features/temporal/declared.js';

/** The shares of rows, from the risky end, at which a feature is cut. */
const CUTS = [0.5, 0.25, 0.1, 0.04];
const RISING: readonly Measure[] = ['any', 'count', 'distinct', 'share', 'run', 'rises', 'falls', 'deviation'];
const DIRECTIONS = { high: ['atLeast'], low: ['atMost'], either: ['atLeast', 'atMost'], none: [] } as const;

/** More of an event, or less time since it, is what a clinician takes for a reason. A library may say otherwise. */
function riskOf({ risk, measure }: TemporalFeature, attribute: Attribute): keyof typeof DIRECTIONS {
  if (risk ?? attribute.risk === 'none') return risk ?? 'none';
  if (measure === 'since') return 'low';
  return RISING.includes(measure) ? 'high' : (attribute.risk ?? 'either');
}

/** Round figures near the cuts, and for a rare feature its first value off the floor. */
function thresholdsOf(values: Float32Array, is: Condition['is']): number[] {
  const sorted = values.filter((value) => !Number.isNaN(value)).sort();
  if (is === 'atLeast') sorted.reverse();
  const floor = sorted.at(-1);
  const cuts = [...CUTS.map((share) => sorted[Math.floor(share * sorted.length)]), sorted.findLast((v) => v !== floor)];
  const spread = Math.abs(sorted[Math.floor(0.1 * sorted.length)]! - sorted[Math.floor(0.9 * sorted.length)]!);
  const isWhole = sorted.every(Number.isInteger);
  const step = spread > 0 ? 10 ** Math.floor(Math.log10(spread / 4)) : 0.01;
  // Towards the floor, so that the rows at the cut stay within it.
  const sign = is === 'atLeast' ? 1 : -1;
  const round = (value: number): number =>
    isWhole ? value : Number((sign * Math.floor((sign * value) / step + 1e-4) * step).toPrecision(6));
  return [...new Set(cuts.flatMap((cut) => (cut === undefined || cut === floor ? [] : round(cut))))];
}

/** `values` are the feature's, in the rows to mine. */
export function conditionsOn(feature: TemporalFeature, attribute: Attribute, values: Float32Array): Condition[] {
  return DIRECTIONS[riskOf(feature, attribute)].flatMap((is) =>
    thresholdsOf(values, is).map((value) => ({ feature: feature.name, is, value })),
  );
}
