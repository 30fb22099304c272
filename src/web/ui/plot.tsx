// Axes and a grid that fill their box. The caller draws the marks.

import { scaleLinear, scaleUtc } from 'd3-scale';
import type { ComponentChildren, VNode } from 'preact';
import { DAY_MS, number } from './format.js';
import { useWidth } from './hooks.js';

export type Scale = (value: number) => number;
export type Domain = readonly [number, number];

export interface Tick {
  readonly value: number;
  readonly text: string;
}

const MARGIN = { top: 8, right: 14, bottom: 20, left: 40 };
const TICK_SPACING_PX = 72;
const LABEL_PX = 60;

const dates = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat('en-US', { timeZone: 'UTC', ...options });
const YEARS = dates({ year: 'numeric' });
const MONTHS = dates({ year: 'numeric', month: 'short' });
const DAYS = dates({ month: 'short', day: 'numeric' });

/** As precise as the span needs, and no closer than their labels allow. */
export function timeTicks([from, to]: Domain, widthPx: number): Tick[] {
  const ticks = scaleUtc([from, to], [0, 1])
    .ticks(Math.max(2, widthPx / TICK_SPACING_PX))
    .map(Number)
    .filter((time) => time % DAY_MS === 0);
  const stepMs = ticks.length > 1 ? ticks[1]! - ticks[0]! : to - from;
  const format = stepMs >= 365 * DAY_MS ? YEARS : stepMs >= 28 * DAY_MS ? MONTHS : DAYS;
  const stride = Math.ceil((LABEL_PX * (to - from)) / (stepMs * widthPx));
  return ticks.filter((_, index) => index % stride === 0).map((value) => ({ value, text: format.format(value) }));
}

/** `Math.min(...values)` overflows the stack on a long series. */
export function extent(values: readonly number[]): Domain {
  return [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
}

interface PlotProps {
  /** What it shows, in words. */
  readonly label: string;
  readonly height: number;
  readonly x: Domain;
  readonly y: Domain;
  /** Without it, x is time. */
  readonly formatX?: (value: number) => string;
  readonly formatY?: (value: number) => string;
  /** `shown` is `y`, widened to round numbers. */
  readonly children: (x: Scale, y: Scale, shown: Domain) => ComponentChildren;
}

export function Plot({ label, height, formatX, formatY = number, children, ...domains }: PlotProps): VNode {
  const [box, width] = useWidth();
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const x = scaleLinear(domains.x, [left, right]);
  const yTicks = Math.round(height / 45);
  const y = scaleLinear(domains.y, [bottom, MARGIN.top]).nice(yTicks);
  const xTicks = formatX
    ? x.ticks(width / TICK_SPACING_PX).map((value) => ({ value, text: formatX(value) }))
    : timeTicks(domains.x, right - left);
  return (
    <div class="plot" ref={box} style={{ height: `${height}px` }}>
      {width > 0 && (
        <svg width={width} height={height} role="img" aria-label={label}>
          {y.ticks(yTicks).map((value) => (
            <g transform={`translate(0,${y(value)})`}>
              <line class="grid" x1={left} x2={right} />
              <text x={left - 6} dy="0.32em" text-anchor="end">
                {formatY(value)}
              </text>
            </g>
          ))}
          {xTicks.map(({ value, text }) => (
            <g transform={`translate(${x(value)},${bottom})`}>
              <line class="grid" y2={4} />
              <text y={15} text-anchor="middle">
                {text}
              </text>
            </g>
          ))}
          {children(x, y, extent(y.domain()))}
        </svg>
      )}
    </div>
  );
}

/** Each entry is the class of its swatch, and its meaning. */
export function Legend({ entries }: { entries: readonly (readonly [string, string] | false | undefined)[] }): VNode {
  return (
    <p class="legend">
      {entries.map(
        (entry) =>
          entry && (
            <span>
              <i class={entry[0]} /> {entry[1]}
            </span>
          ),
      )}
    </p>
  );
}
