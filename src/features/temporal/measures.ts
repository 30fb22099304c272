// What can be measured over the points in a window. NaN is unknown.

import { utcDay } from '../../platform/time.js';
import { categoryOf } from '../../timeline/timeline.js';
import type { Measure } from './declared.js';
import type { Point } from './series.js';

export interface Frame {
  /** The window is the times after `start`, up to `end`. */
  readonly start: number;
  readonly end: number;
  readonly perMs: number;
  /** Whether a point is within the feature's `atLeast` and `atMost`. */
  counts(this: void, point: Point): boolean;
}

type Measurer = (points: readonly Point[], frame: Frame) => number;

const sum = (points: readonly Point[]): number => points.reduce((total, { value }) => total + value!, 0);
export const mean = (points: readonly Point[]): number => sum(points) / points.length;

/** One order makes many records, of doses, supplies and ingredients. So what has no value counts once a visit, or a day. */
export function count(points: readonly Point[]): number {
  if (points.length === 0 || points[0]!.value !== undefined) return points.length;
  return new Set(points.map(({ visit, time }) => visit ?? utcDay(time))).size;
}

function longestRun(points: readonly Point[], continues: (point: Point, index: number) => boolean): number {
  let [longest, run] = [0, 0];
  points.forEach((point, index) => {
    run = continues(point, index) ? run + 1 : 0;
    longest = Math.max(longest, run);
  });
  return longest;
}

/** By least squares. */
function slope(points: readonly Point[], { end, perMs }: Frame): number {
  if (points[0]!.time === points.at(-1)!.time) return NaN;
  const centre = points.reduce((total, { time }) => total + (time - end), 0) / points.length;
  const level = mean(points);
  let [covariance, variance] = [0, 0];
  for (const { time, value } of points) {
    const offset = (time - end - centre) / perMs;
    covariance += offset * (value! - level);
    variance += offset * offset;
  }
  return covariance / variance;
}

/** For a measure that is unknown with fewer points. */
const needing =
  (least: number, measure: Measurer): Measurer =>
  (points, frame) =>
    points.length < least ? NaN : measure(points, frame);

export const MEASURERS: Record<Exclude<Measure, 'ratio'>, Measurer> = {
  any: (points, { counts }) => Number(points.some(counts)),
  count: (points, { counts }) => count(points.filter(counts)),
  distinct: (points) => new Set(points.map(({ code }) => (code.startsWith('ICD10CM/') ? categoryOf(code) : code))).size,
  // With no such point it is the window's length, which keeps "long ago" and "never" together.
  since: (points, { start, end, perMs, counts }) => (end - (points.findLast(counts)?.time ?? start)) / perMs,
  last: needing(1, (points) => points.at(-1)!.value!),
  first: needing(1, (points) => points[0]!.value!),
  mean,
  median: needing(1, (points) => {
    const sorted = Float64Array.from(points, ({ value }) => value!).sort();
    return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
  }),
  min: needing(1, (points) => points.reduce((least, { value }) => Math.min(least, value!), Infinity)),
  max: needing(1, (points) => points.reduce((most, { value }) => Math.max(most, value!), -Infinity)),
  sum: needing(1, sum),
  deviation: needing(2, (points) => {
    const level = mean(points);
    return Math.sqrt(points.reduce((total, { value }) => total + (value! - level) ** 2, 0) / (points.length - 1));
  }),
  change: needing(2, (points) => points.at(-1)!.value! - points[0]!.value!),
  slope: needing(2, slope),
  share: (points, { counts }) => points.filter(counts).length / points.length,
  run: needing(1, (points, { counts }) => longestRun(points, counts)),
  rises: needing(2, (points) => longestRun(points, ({ value }, i) => i > 0 && value! > points[i - 1]!.value!)),
  falls: needing(2, (points) => longestRun(points, ({ value }, i) => i > 0 && value! < points[i - 1]!.value!)),
};
