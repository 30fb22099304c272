// The declarations that might describe a cluster, each with a plain-language name.

import { hasValues, type TemporalFeature } from '../../features/temporal/declared.js';
import type { Cluster } from './clusters.js';
import { durationOf, type Grid, quantileOf, type Track, unitOf } from './grid.js';

/** The shares of the training values at which a result counts as high or low. */
const LEVELS = { atLeast: [0.75, 0.9], atMost: [0.25, 0.1] };
/** Windows that are tried besides the cluster's own, as shares of the whole. */
const WINDOW_SHARES = [1 / 4, 1 / 2, 1];
/** Room for the words around it, within a feature's longest name. */
const MAX_NAME_LENGTH = 120;

type Window = Pick<TemporalFeature, 'last' | 'until'>;
type Shape = Omit<TemporalFeature, 'of' | 'last' | 'until'>;

function windowsOf({ grid, start, end }: Cluster): Window[] {
  const { steps } = grid;
  const lengths = [...WINDOW_SHARES.map((share) => Math.round(share * steps)), steps - start];
  const windows: Window[] = [...new Set(lengths)].filter(Boolean).map((length) => ({ last: durationOf(grid, length) }));
  if (steps - end >= steps / 4)
    windows.push({ last: durationOf(grid, end - start), until: durationOf(grid, steps - end) });
  return windows;
}

/** To as few figures as tell it from its neighbours, given the values' spread. */
function levelAt(sorted: Float32Array, share: number): number {
  const spread = quantileOf(sorted, 0.9) - quantileOf(sorted, 0.1);
  const step = spread > 0 ? 10 ** Math.floor(Math.log10(spread / 4)) : 0.01;
  return Number((Math.round(quantileOf(sorted, share) / step) * step).toPrecision(6));
}

function resultShapes({ attribute }: Track, grid: Grid, sorted: Float32Array, name: string, when: string): Shape[] {
  const points = attribute.environment ? 'days' : 'results';
  const beyond = (['atLeast', 'atMost'] as const).flatMap((side) =>
    LEVELS[side].flatMap((share): Shape[] => {
      const level = levelAt(sorted, share);
      const amount = [level, attribute.unit?.slice(0, 30)].join(' ').trim();
      const which = `${points} with ${name} of ${amount} or ${side === 'atLeast' ? 'more' : 'less'} ${when}`;
      return [
        { name: which, measure: 'count', [side]: level },
        { name: `longest run of ${which}`, measure: 'run', [side]: level },
        // Every day has its air, so a share of days would repeat their count.
        ...(attribute.environment ? [] : [{ name: `share of ${which}`, measure: 'share' as const, [side]: level }]),
      ];
    }),
  );
  return [
    { name: `mean ${name} ${when}`, measure: 'mean' },
    { name: `slope of ${name} per ${unitOf(grid)} ${when}`, measure: 'slope', per: `1 ${unitOf(grid)}` },
    { name: `change in ${name} ${when}`, measure: 'change' },
    { name: `lowest ${name} ${when}`, measure: 'min' },
    { name: `highest ${name} ${when}`, measure: 'max' },
    { name: `variability of ${name} ${when}`, measure: 'deviation' },
    { name: `most rises in a row of ${name} ${when}`, measure: 'rises' },
    { name: `most falls in a row of ${name} ${when}`, measure: 'falls' },
    { name: `rise in mean ${name} ${when}, from the period before`, measure: 'mean', minusPrevious: true },
    ...beyond,
  ];
}

function eventShapes(name: string, when: string, { until }: Window, grid: Grid): Shape[] {
  const since: Shape = {
    name: `${unitOf(grid)}s since the latest of ${name} ${when}`,
    measure: 'since',
    per: `1 ${unitOf(grid)}`,
  };
  return [
    { name: `number of ${name} ${when}`, measure: 'count' },
    { name: `rise in the number of ${name} ${when}, from the period before`, measure: 'count', minusPrevious: true },
    ...(until ? [] : [since]),
  ];
}

/** `sortedOf` gives an attribute's training values. No candidate reads further back than the network did. */
export function candidatesFor(cluster: Cluster, sortedOf: (key: string) => Float32Array): TemporalFeature[] {
  const { grid, tracks } = cluster;
  const whole = parseFloat(durationOf(grid, grid.steps));
  return tracks.flatMap((track) =>
    windowsOf(cluster).flatMap((window) => {
      const { last, until } = window;
      const name = track.attribute.name.slice(0, MAX_NAME_LENGTH);
      const when = until ? `in the ${last} that ended ${until} ago` : `in the last ${last!.replace(/^1 /, '')}`;
      const shapes = hasValues(track.attribute)
        ? resultShapes(track, grid, sortedOf(track.key), name, when)
        : eventShapes(name, when, window, grid);
      return shapes
        .filter(({ minusPrevious }) => !minusPrevious || 2 * parseFloat(last!) + parseFloat(until ?? '0') <= whole)
        .map(({ name, measure, ...rest }) => ({ name, of: track.key, measure, ...window, ...rest }));
    }),
  );
}
