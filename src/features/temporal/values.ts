// The one path from a chart to its temporal features, for training and for serving.

import { memoize } from '../../platform/memo.js';
import { DAY_MS } from '../../platform/time.js';
import { icd10cm } from '../../terminology/icd10cm.js';
import { bareCode, type EventKind, firstRecordOf, type Timeline } from '../../timeline/timeline.js';
import {
  type Attribute,
  type Declared,
  durationMs,
  hasValues,
  type Measure,
  reachOf,
  sourcesOf,
  type TemporalFeature,
} from './declared.js';
import { count, type Frame, mean, MEASURERS } from './measures.js';
import { type Point, seriesReader, type Surroundings } from './series.js';

/** A chart's features at one time. */
export interface Reading {
  /** In the order of the features. NaN is unknown. */
  readonly values: Float32Array;
  /** The points that a feature was measured on, oldest first. */
  pointsOf(this: void, feature: number): Point[];
}

type Series = readonly (readonly Point[])[];

interface Compiled {
  value(series: Series, at: number, firstRecord: number): number;
  points(series: Series, at: number): Point[];
}

/** With fewer of a window's days than this, what the air was like is unknown. */
const MIN_SHARE_OF_DAYS = 0.5;
/** These ask only what is there, so they take a record with no date too. */
const TAKE_UNDATED = ['any', 'distinct', 'last'];

const isChronic = memoize((token) => token.startsWith('ICD10CM/') && icd10cm.isChronic(bareCode(token)) === true);

/** The one point that gives such a measure its value. */
const DECIDING: Partial<Record<Measure, (points: Point[]) => Point | undefined>> = {
  first: (points) => points[0],
  last: (points) => points.at(-1),
  min: (points) => points.toSorted((a, b) => b.value! - a.value!).at(-1),
  max: (points) => points.toSorted((a, b) => a.value! - b.value!).at(-1),
};

function compile(feature: TemporalFeature, attribute: Attribute, [own, below]: readonly number[]): Compiled {
  const { measure, minusPrevious, atLeast = -Infinity, atMost = Infinity } = feature;
  const lengthMs = feature.last ? durationMs(feature.last) : Infinity;
  const untilMs = feature.until ? durationMs(feature.until) : 0;
  const perMs = feature.per ? durationMs(feature.per) : DAY_MS;
  const minPoints = attribute.environment ? (MIN_SHARE_OF_DAYS * lengthMs) / DAY_MS : 0;
  const takesUndated = TAKE_UNDATED.includes(measure);
  const counts = ({ value = 1 }: Point): boolean => value >= atLeast && value <= atMost;
  const amountOf = hasValues(attribute) ? mean : count;

  const frameAt = (end: number, length = lengthMs): Frame => ({ start: end - length, end, perMs, counts });
  const within = (points: readonly Point[], { start, end }: Frame): Point[] =>
    points.filter(
      ({ code, time, undated }) =>
        (time > start || (feature.orChronic && isChronic(code))) && time <= end && (takesUndated || !undated),
    );

  function measured(points: readonly Point[], divisors: readonly Point[], frame: Frame): number {
    if (points.length < minPoints) return NaN;
    if (measure !== 'ratio') return MEASURERS[measure](points, frame);
    const ratio = amountOf(points) / amountOf(divisors);
    return Number.isFinite(ratio) ? ratio : NaN;
  }
  const divisorsIn = (series: Series, frame: Frame): Point[] =>
    below === undefined ? [] : within(series[below]!, frame);
  const over = (series: Series, frame: Frame): number =>
    measured(within(series[own!]!, frame), divisorsIn(series, frame), frame);
  // Most charts lack most attributes.
  const whenAbsent = minusPrevious || untilMs > 0 || measure === 'ratio' ? undefined : measured([], [], frameAt(0));

  return {
    value(series, at, firstRecord) {
      if (whenAbsent !== undefined && series[own!]!.length === 0) return whenAbsent;
      const frame = frameAt(at - untilMs);
      const earliest = minusPrevious ? frameAt(frame.start) : frame;
      // Nothing is known of a past window that ended before the chart began.
      if (earliest.end < Math.min(at, firstRecord) && !attribute.environment) return NaN;
      return over(series, frame) - (minusPrevious ? over(series, earliest) : 0);
    },
    points(series, at) {
      const frame = frameAt(at - untilMs, lengthMs * (minusPrevious ? 2 : 1));
      const points = [...within(series[own!]!, frame).filter(counts), ...divisorsIn(series, frame)];
      const deciding = minusPrevious ? undefined : DECIDING[measure]?.(points);
      return deciding ? [deciding] : points.sort((a, b) => a.time - b.time);
    },
  };
}

/** By the visits and diagnoses if it has any, since every hook reads those. An export may have more than a hook does. */
function beginningOf(timeline: Timeline, at: number): number {
  const firstWith = (wanted: (kind: EventKind) => boolean): number => {
    const event = timeline.events.find(({ kind, known }) => wanted(kind) && known <= at);
    return firstRecordOf({ ...timeline, events: event ? [event] : [] }, at);
  };
  const first = firstWith((kind) => kind === 'diagnosis');
  return first === Infinity ? firstWith((kind) => kind !== 'insurance') : first;
}

export function featureReader(
  { attributes, features }: Declared,
  surroundings: Surroundings,
): (timeline: Timeline, at: number) => Reading {
  const indexes = new Map(Object.keys(attributes).map((key, index) => [key, index]));
  const reachMs = Array.from(indexes, () => 0);
  const compiled = features.map((feature) => {
    const sources = sourcesOf(feature).map((key) => indexes.get(key)!);
    for (const source of sources) reachMs[source] = Math.max(reachMs[source]!, reachOf(feature));
    return compile(feature, attributes[feature.of]!, sources);
  });
  const read = seriesReader(Object.values(attributes), reachMs, surroundings);

  return (timeline, at) => {
    const series = read(timeline, at);
    const firstRecord = beginningOf(timeline, at);
    const values = new Float32Array(compiled.length);
    for (let index = 0; index < values.length; index++) values[index] = compiled[index]!.value(series, at, firstRecord);
    return { values, pointsOf: (feature) => compiled[feature]!.points(series, at) };
  };
}
