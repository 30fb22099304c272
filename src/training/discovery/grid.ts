// Longitudinal attributes on a grid of steps that ends at the time of the prediction.

import { type Attribute, durationMs, hasValues } from '../../features/temporal/declared.js';
import { count, mean } from '../../features/temporal/measures.js';
import { seriesReader, type Surroundings } from '../../features/temporal/series.js';
import { COLUMNS } from '../../learners/mclstm/network.js';
import { groupBy } from '../../platform/groups.js';
import type { Example } from '../../tasks/task.js';
import { firstRecordOf } from '../../timeline/timeline.js';
import { stepsOf, type StreamSettings } from './settings.js';

export const KINDS = ['patient', 'environment'] as const;
export type Kind = (typeof KINDS)[number];

/** Values further from the mean, in standard deviations, are moved in to this. */
const MAX_DEVIATIONS = 5;
/** The share of values at each end that is moved in before the mean and the deviation are taken. */
const TAIL_SHARE = 0.005;

/** One attribute in every row. */
export interface Track {
  readonly key: string;
  readonly attribute: Attribute;
  /** Rows × steps, oldest step first: the step's mean, or its count of events. NaN is unknown. */
  readonly values: Float32Array;
}

export interface Grid extends StreamSettings {
  readonly kind: Kind;
  readonly steps: number;
  readonly tracks: readonly Track[];
}

/** So many steps as a duration in the step's own unit: 3 steps of `2 hours` are `6 hours`. */
export function durationOf({ step }: Pick<Grid, 'step'>, steps: number): string {
  const amount = Number((parseFloat(step) * steps).toFixed(4));
  return `${amount} ${unitOf({ step })}${amount === 1 ? '' : 's'}`;
}

export const unitOf = ({ step }: Pick<Grid, 'step'>): string => step.split(' ')[1]!.replace(/s$/, '');

export function readGrid(
  kind: Kind,
  settings: StreamSettings,
  attributes: Readonly<Record<string, Attribute>>,
  examples: readonly Example[],
  surroundings: Surroundings,
): Grid {
  const [steps, stepMs] = [stepsOf(settings), durationMs(settings.step)];
  const tracks = Object.entries(attributes)
    .filter(([, { fact, environment }]) => !fact && (environment ? 'environment' : 'patient') === kind)
    .map(([key, attribute]) => ({ key, attribute, values: new Float32Array(examples.length * steps).fill(NaN) }));
  const read = seriesReader(
    tracks.map(({ attribute }) => attribute),
    tracks.map(() => steps * stepMs),
    surroundings,
  );
  const isMeasured = tracks.map(({ attribute }) => hasValues(attribute));

  examples.forEach(({ timeline, at }, row) => {
    // As a feature's window is, a step is the times after its start, up to its end.
    const stepAt = (time: number): number => steps - 1 - Math.floor((at - time) / stepMs);
    const chartBegins = Math.min(steps, Math.max(0, stepAt(firstRecordOf(timeline))));
    read(timeline, at).forEach((points, track) => {
      const own = tracks[track]!.values.subarray(row * steps, (row + 1) * steps);
      // That nothing happened is known only once the chart has begun.
      if (!isMeasured[track]) own.fill(0, chartBegins);
      const dated = points.filter(({ time, undated }) => !undated && time <= at && stepAt(time) >= 0);
      for (const [step, within] of groupBy(dated, ({ time }) => stepAt(time))) {
        own[step] = (isMeasured[track] ? mean : count)(within);
      }
    });
  });
  return { ...settings, kind, steps, tracks };
}

/** The known values of the first so many rows, in rising order. */
export function sortedValues({ values }: Track, { steps }: Grid, rows: number): Float32Array {
  return values
    .subarray(0, rows * steps)
    .filter((value) => !Number.isNaN(value))
    .sort();
}

export const quantileOf = (sorted: ArrayLike<number>, share: number): number =>
  sorted[Math.round(share * (sorted.length - 1))] ?? NaN;

/** Whether enough of the first `rows` rows have something to say: a result, or an event. */
export function isCommon({ attribute, values }: Track, { steps }: Grid, rows: number, minRows: number): boolean {
  const tells = hasValues(attribute) ? (value: number) => !Number.isNaN(value) : (value: number) => value > 0;
  let found = 0;
  for (let row = 0; row < rows && found < minRows; row++) {
    found += Number(values.subarray(row * steps, (row + 1) * steps).some(tells));
  }
  return found >= minRows;
}

/** Linear in a result, so that a fall of one size looks the same at every level. Counts are taken as logs. */
function standardiser(track: Track, sorted: Float32Array): (value: number) => number {
  const isMeasured = hasValues(track.attribute);
  const [low, high] = [quantileOf(sorted, TAIL_SHARE), quantileOf(sorted, 1 - TAIL_SHARE)];
  const tamed = (value: number): number =>
    !isMeasured ? Math.log1p(value) : low < high ? Math.min(high, Math.max(low, value)) : value;
  const centre = sorted.reduce((sum, value) => sum + tamed(value), 0) / sorted.length;
  const deviation = Math.sqrt(sorted.reduce((sum, value) => sum + (tamed(value) - centre) ** 2, 0) / sorted.length);
  return (value) => {
    const offset = (isMeasured ? value : tamed(value)) - centre;
    return deviation > 0 ? Math.min(MAX_DEVIATIONS, Math.max(-MAX_DEVIATIONS, offset / deviation)) : 0;
  };
}

/**
 * Each row as the network reads it, on scales from the first `trainRows` rows. A step with no result repeats the one
 * before, or the mean if there was none, and its second column says that it was not observed. Each column is then
 * centred at each step, so that zero is what is usual then.
 */
export function encodeGrid(grid: Grid, trainRows: number): Float32Array[] {
  const { steps, tracks } = grid;
  const width = COLUMNS * tracks.length;
  const rows = Array.from({ length: tracks[0]!.values.length / steps }, () => new Float32Array(steps * width));
  tracks.forEach((track, index) => {
    const standardise = standardiser(track, sortedValues(track, grid, trainRows));
    rows.forEach((encoded, row) => {
      for (let step = 0, latest = 0; step < steps; step++) {
        const value = track.values[row * steps + step]!;
        if (!Number.isNaN(value)) latest = standardise(value);
        encoded[step * width + COLUMNS * index] = latest;
        encoded[step * width + COLUMNS * index + 1] = Number(!Number.isNaN(value));
      }
    });
  });
  const means = new Float64Array(steps * width);
  for (const encoded of rows.slice(0, trainRows)) encoded.forEach((value, at) => (means[at]! += value / trainRows));
  for (const encoded of rows) means.forEach((usual, at) => (encoded[at]! -= usual));
  return rows;
}
