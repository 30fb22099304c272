// One attribute of a cluster as inline SVG: its segments and their middle, over what is usual in the cohort.

import type { Plot } from '../../training/discovery/clusters.js';
import type { ClusterFigures } from '../../training/discovery/discover.js';
import { durationOf, quantileOf, unitOf } from '../../training/discovery/grid.js';
import { type Markup, markup } from '../markup.js';
import { ticksOver } from '../ticks.js';

const [WIDTH, HEIGHT] = [320, 200];
const AREA = { left: 40, right: WIDTH - 12, top: 8, bottom: HEIGHT - 38 };
/** The share of the segments' values that may fall outside the plot at each end, so that an outlier does not flatten it. */
const OUTLYING_SHARE = 0.02;

export function plotFigure({ name, unit, counted, usual, middle, lines }: Plot, cluster: ClusterFigures): Markup {
  const { steps, start, end } = cluster;
  const drawn = Float32Array.from(lines.flat().filter(Number.isFinite)).sort();
  const ends = [OUTLYING_SHARE, 1 - OUTLYING_SHARE].map((share) => quantileOf(drawn, share));
  const shown = [...ends, ...usual.low, ...usual.high, ...middle].filter(Number.isFinite);
  const ticks = shown.length > 0 ? ticksOver(Math.min(...shown), Math.max(...shown)) : [0, 1];
  const between = (from: number, to: number, share: number): number => Number((from + share * (to - from)).toFixed(1));
  const x = (step: number): number => between(AREA.left, AREA.right, step / steps);
  const y = (value: number): number =>
    between(AREA.bottom, AREA.top, (value - ticks[0]!) / (ticks.at(-1)! - ticks[0]!));
  const pointsOf = (values: readonly number[]): string[] =>
    values.flatMap((value, step) => (Number.isFinite(value) ? `${x(step + 0.5)},${y(value)}` : []));
  // A lone point is repeated, so that the line's round ends draw it as a dot.
  const line = (kind: string, values: readonly number[]): Markup => {
    const points = pointsOf(values);
    return markup`<polyline class="${kind}" points="${[points[0], ...points].join(' ')}"/>`;
  };

  const stride = Math.ceil(steps / 4);
  const stepsBack = Array.from({ length: Math.floor(steps / stride) + 1 }, (_, index) => index * stride);
  const scale = counted ? `number in ${cluster.step}` : unit;
  // The inner SVG clips the lines, and leaves room for the width of one on its edge.
  const [top, width, height] = [AREA.top - 2, AREA.right - AREA.left, AREA.bottom - AREA.top + 4];
  return markup`<figure><figcaption>${name} <span>${scale}</span></figcaption>
<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${name} over time, in the cluster and in the cohort">
${ticks.map(
  (tick) => markup`<path class="grid" d="M${AREA.left} ${y(tick)}H${AREA.right}"/>
<text x="${AREA.left - 6}" y="${y(tick) + 4}" text-anchor="end">${tick}</text>`,
)}
<svg x="${AREA.left}" y="${top}" width="${width}" height="${height}" viewBox="${AREA.left} ${top} ${width} ${height}">
<polygon class="band" points="${[...pointsOf(usual.high), ...pointsOf(usual.low).reverse()].join(' ')}"/>
${line('usual', usual.middle)}${lines.map((values) => line('segment', values))}${line('middle', middle)}
</svg>
<path class="span" d="M${x(start)} ${AREA.bottom + 5}H${x(end)}"/>
${stepsBack.map(
  (back) =>
    markup`<text x="${x(steps - back)}" y="${AREA.bottom + 20}" text-anchor="middle">${parseFloat(durationOf(cluster, back))}</text>`,
)}
<text x="${x(steps / 2)}" y="${HEIGHT - 3}" text-anchor="middle">${unitOf(cluster)}s before the prediction</text>
</svg></figure>`;
}
