// Each cell's effective segments, in clusters of like shape, and what a plot of one shows.

import { hasValues } from '../../features/temporal/declared.js';
import { COLUMNS } from '../../learners/mclstm/network.js';
import type { Extreme, Segment } from '../../learners/mclstm/segments.js';
import { clusterSeries, type Series } from '../../learners/medoids.js';
import { memoize } from '../../platform/memo.js';
import { indexesTo } from '../warning/table.js';
import { type Grid, quantileOf, type Track } from './grid.js';
import { rateOf, type Study } from './study.js';

const MAX_CLUSTERS_PER_SIDE = 3;
/** A median of fewer people could point to one of them, and says little. */
const MIN_PEOPLE = 11;
/** A person takes in no more at once. */
const MAX_ATTRIBUTES = 3;
/** Of the norm of the cell's strongest attribute. */
const MIN_NORM_SHARE = 0.3;
const MAX_LINES = 15;

export interface Cluster extends Pick<Extreme, 'cell' | 'side' | 'stream' | 'component'> {
  readonly grid: Grid;
  /** What the cell reads most, strongest first. */
  readonly tracks: readonly Track[];
  readonly segments: readonly Segment[];
  /** One for each person. */
  readonly rows: readonly number[];
  readonly outcomeRate: number;
  /** The median segment. */
  readonly start: number;
  readonly end: number;
}

/** One attribute of a cluster, in its own units. Each list is by step, with NaN where nothing is known. */
export interface Plot {
  readonly key: string;
  readonly name: string;
  readonly unit: string | undefined;
  /** Events are counted, and since most steps have none, their `middle` is a mean. Otherwise it is a median. */
  readonly counted: boolean;
  /** The training rows' 10th and 90th percentiles, and their middle. */
  readonly usual: Readonly<Record<'low' | 'middle' | 'high', readonly number[]>>;
  readonly middle: readonly number[];
  /** Some of the segments. */
  readonly lines: readonly (readonly number[])[];
}

const medianOf = (values: readonly number[]): number => quantileOf(Float32Array.from(values).sort(), 0.5);

export function clustersOf(study: Study, { norms, segments: all, ...extreme }: Extreme): Cluster[] {
  const grid = study.grids[extreme.stream]!;
  const read = [...norms.keys()]
    .filter((attribute) => norms[attribute]! >= MIN_NORM_SHARE * Math.max(...norms))
    .sort((a, b) => norms[b]! - norms[a]!)
    .slice(0, MAX_ATTRIBUTES);
  function seriesOf({ row, start, end }: Segment): Series {
    const encoded = study.instances[row]!.series[extreme.stream]!;
    const at = (step: number, attribute: number): number => encoded[COLUMNS * (step * grid.tracks.length + attribute)]!;
    return indexesTo(end - start).map((offset) => read.map((attribute) => at(start + offset, attribute)));
  }
  return clusterSeries(all.map(seriesOf), { most: MAX_CLUSTERS_PER_SIDE, minSize: MIN_PEOPLE }).flatMap((members) => {
    const segments = members.map((member) => all[member]!);
    const rows = [...new Set(segments.map(({ row }) => row))];
    if (rows.length < MIN_PEOPLE) return [];
    return {
      ...extreme,
      grid,
      tracks: read.map((attribute) => grid.tracks[attribute]!),
      segments,
      rows,
      outcomeRate: rateOf(study, rows),
      start: medianOf(segments.map(({ start }) => start)),
      end: medianOf(segments.map(({ end }) => end)),
    };
  });
}

/**
 * By step, the middle and the percentiles of these rows. As in the network's input, a result stands until the next, so
 * that the line does not jump with who was tested. With under three values, a step has none.
 */
function summaryOf({ attribute, values }: Track, steps: number, rows: readonly number[]): Plot['usual'] {
  const latest = new Float32Array(rows.length).fill(NaN);
  const sorted = indexesTo(steps).map((step) => {
    rows.forEach((row, index) => {
      if (!Number.isNaN(values[row * steps + step])) latest[index] = values[row * steps + step]!;
    });
    const known = latest.filter((value) => !Number.isNaN(value));
    return known.length < 3 ? new Float32Array() : known.sort();
  });
  const at = (share: number): number[] => sorted.map((own) => quantileOf(own, share));
  const means = sorted.map((own) => own.reduce((sum, value) => sum + value, 0) / own.length);
  return { low: at(0.1), middle: hasValues(attribute) ? at(0.5) : means, high: at(0.9) };
}

export function plotter({ grids, splits }: Study): (cluster: Cluster) => Plot[] {
  const usualOf = memoize((key) => {
    const { tracks, steps } = grids.find((grid) => grid.tracks.some((track) => track.key === key))!;
    return summaryOf(
      tracks.find((track) => track.key === key)!,
      steps,
      splits.train,
    );
  });
  return ({ grid: { steps }, tracks, segments, rows }) =>
    tracks.map((track) => ({
      key: track.key,
      name: track.attribute.name,
      unit: track.attribute.unit,
      counted: !hasValues(track.attribute),
      usual: usualOf(track.key),
      middle: summaryOf(track, steps, rows).middle,
      lines: segments
        .filter((_, index) => index % Math.ceil(segments.length / MAX_LINES) === 0)
        .map(({ row, start, end }) =>
          indexesTo(steps).map((step) => (step >= start && step < end ? track.values[row * steps + step]! : NaN)),
        ),
    }));
}
