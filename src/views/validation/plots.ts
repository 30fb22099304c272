// The report's plots, as inline SVG. Lines differ by dash as well as colour, so that they survive a grey print.

import { formatPercent } from '../../evaluation/table.js';
import type { Calibration, Figures } from '../../evaluation/validation/report.js';
import { type Markup, markup } from '../markup.js';
import { ticksOver } from '../ticks.js';

const [WIDTH, HEIGHT] = [400, 290];
const AREA = { left: 58, right: WIDTH - 18, top: 10, bottom: HEIGHT - 44 };
/** Bands that span this factor are told apart only on a logarithmic scale. */
const LOG_FROM = 30;

interface Axis {
  readonly title: string;
  readonly ticks: readonly number[];
  readonly isLog?: boolean;
  format(this: void, value: number): string;
}

type Scale = (value: number) => number;

function scaleOf({ ticks, isLog }: Axis, from: number, to: number): Scale {
  const bend = isLog ? (value: number) => Math.log(Math.max(value, 1e-12)) : (value: number) => value;
  const [low, high] = [bend(ticks[0]!), bend(ticks.at(-1)!)];
  return (value) => Number((from + ((to - from) * (bend(value) - low)) / (high - low)).toFixed(1));
}

function plot(label: string, across: Axis, up: Axis, marks: (x: Scale, y: Scale) => Markup): Markup {
  const [x, y] = [scaleOf(across, AREA.left, AREA.right), scaleOf(up, AREA.bottom, AREA.top)];
  // The inner SVG clips the marks, and leaves room for one on its edge.
  const box = [AREA.left - 5, AREA.top - 5, AREA.right - AREA.left + 10, AREA.bottom - AREA.top + 10];
  return markup`<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${label}">
${up.ticks.map((tick) => markup`<path class="grid" d="M${AREA.left} ${y(tick)}H${AREA.right}"/><text x="${AREA.left - 7}" y="${y(tick) + 4}" text-anchor="end">${up.format(tick)}</text>`)}
${across.ticks.map((tick) => markup`<path class="grid" d="M${x(tick)} ${AREA.top}V${AREA.bottom}"/><text x="${x(tick)}" y="${AREA.bottom + 18}" text-anchor="middle">${across.format(tick)}</text>`)}
<text x="${(AREA.left + AREA.right) / 2}" y="${HEIGHT - 6}" text-anchor="middle">${across.title}</text>
<text transform="translate(12 ${(AREA.top + AREA.bottom) / 2}) rotate(-90)" text-anchor="middle">${up.title}</text>
<svg x="${box[0]}" y="${box[1]}" width="${box[2]}" height="${box[3]}" viewBox="${box.join(' ')}">${marks(x, y)}</svg></svg>`;
}

const line = (kind: string, points: readonly (readonly number[])[]): Markup =>
  markup`<polyline class="${kind}" points="${points.map((point) => point.join()).join(' ')}"/>`;

function legend(entries: Record<string, string | false>): Markup {
  return markup`<p class="key">${Object.entries(entries).map(
    ([kind, name]) =>
      name &&
      markup`<span><svg aria-hidden="true" viewBox="0 0 26 8">${line(kind, [
        [0, 4],
        [26, 4],
      ])}</svg>${name}</span>`,
  )}</p>`;
}

export function calibrationPlot(name: string, { bands }: Calibration, before?: Calibration): Markup {
  const all = [...bands, ...(before?.bands ?? [])];
  const values = all.flatMap(({ predicted, observed }) => [predicted, observed.value]).filter((value) => value > 0);
  const [low, high] = [Math.min(...values), Math.max(...values, ...bands.map(({ observed }) => observed.high ?? 0))];
  const isLog = high / low > LOG_FROM && high < 0.5;
  const powers = Array.from({ length: 9 }, (_, power) => Number(`1e${power - 8}`));
  const ticks = isLog ? powers.filter((power) => power > low / 10 && power < high * 10) : ticksOver(0, high);
  const axis = (title: string): Axis => ({
    title: isLog ? `${title} (log scale)` : title,
    ticks,
    isLog,
    format: formatPercent,
  });
  const label = `Calibration of ${name}: observed against predicted, in ${bands.length} bands. A table of them follows.`;
  const svg = plot(label, axis('Predicted'), axis('Observed'), (x, y) => {
    const drawn = (kind: string, own: Calibration['bands']): Markup => {
      const points = own.map(({ predicted, observed }) => [x(predicted), y(observed.value)]);
      return markup`${line(kind, points)}${points.map(([cx, cy]) => markup`<circle class="${kind}" cx="${cx}" cy="${cy}" r="3.5"/>`)}`;
    };
    return markup`${line(
      'ideal',
      [ticks[0]!, ticks.at(-1)!].map((end) => [x(end), y(end)]),
    )}${before && drawn('other', before.bands)}
${bands.map(({ predicted, observed }) => observed.low !== undefined && markup`<path class="reach" d="M${x(predicted)} ${y(observed.low)}V${y(observed.high!)}"/>`)}
${drawn('model', bands)}`;
  });
  return markup`<figure><figcaption>Calibration</figcaption>${svg}
${legend({ model: 'this model', other: before !== undefined && 'before recalibration', ideal: 'perfect' })}</figure>`;
}

export function netBenefitPlot(name: string, points: Figures['netBenefit']): Markup {
  if (points.length < 2)
    return markup`<figure><figcaption>Net benefit</figcaption><p class="quiet">Too few people are flagged to draw it.</p></figure>`;
  const top = Math.max(...points.map(({ model, all }) => Math.max(model, all)));
  const across = {
    title: 'Threshold probability',
    ticks: ticksOver(0, points.at(-1)!.threshold),
    format: formatPercent,
  };
  const lowest = Math.max(-top, Math.min(-top / 20, ...points.map(({ model }) => model)));
  const up = {
    title: 'Net cases found per 100',
    ticks: ticksOver(lowest, top),
    format: (value: number) => String(Number((100 * value).toPrecision(3))),
  };
  const better = points
    .filter(({ model, all }) => model > Math.max(0, all))
    .map(({ threshold }) => formatPercent(threshold));
  const range =
    better.length > 0
      ? `at ${better.length} of ${points.length} thresholds, from ${better[0]} to ${better.at(-1)}`
      : 'at no threshold';
  const label = `Net benefit of ${name}. The model beats flagging all and flagging none ${range}.`;
  const svg = plot(label, across, up, (x, y) => {
    const curve = (kind: string, of: (point: (typeof points)[number]) => number): Markup =>
      line(
        kind,
        points.map((point) => [x(point.threshold), y(of(point))]),
      );
    return markup`${curve('ideal', () => 0)}${curve('other', ({ all }) => all)}${curve('model', ({ model }) => model)}`;
  });
  return markup`<figure><figcaption>Net benefit</figcaption>${svg}
${legend({ model: 'this model', other: 'flag all', ideal: 'flag none' })}</figure>`;
}
