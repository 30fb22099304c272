import { line } from 'd3-shape';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { LabSeries, LabThreshold } from '../../../views/app/api.js';
import { capitalized, counted, number } from '../../ui/format.js';
import { extent, Legend, Plot } from '../../ui/plot.js';
import { Empty } from '../../ui/states.js';
import type { ChartProps } from './timeline.js';

const PAGE_SIZE = 12;
/** Past this many results, dots would hide the line. */
const MAX_DOTS = 80;
const SIGNS: Record<LabThreshold['side'], string> = { under: '<', atMost: '≤', atLeast: '≥', over: '>' };

function rangeText({ low, high }: NonNullable<LabSeries['range']>): string {
  if (low !== undefined && high !== undefined) return `${number(low)} to ${number(high)}`;
  return low === undefined ? `up to ${number(high!)}` : `${number(low)} or more`;
}

function Trend(props: ChartProps & { series: LabSeries; chosen: ReadonlySet<number> }): VNode {
  const { records, domain, onSelect, series, chosen } = props;
  const { entries, range, thresholds } = series;
  const title = capitalized(records.timeline.concepts[series.concept]!.title);
  const valueOf = (entry: number): number => records.timeline.entries.value[entry]!;
  const last = entries.at(-1)!;
  const flag = records.flagOf(last, range);

  // The scale takes in the nearest limit on each side. A far one would flatten the line.
  const [least, most] = extent(entries.map(valueOf));
  const limits = [range?.low ?? [], range?.high ?? [], thresholds.map(({ value }) => value)]
    .flat()
    .sort((a, b) => a - b);
  const [low, high] = [
    limits.findLast((limit) => limit <= least) ?? least,
    limits.find((limit) => limit >= most) ?? most,
  ];
  const margin = 0.05 * (high - low || Math.abs(high) || 1);
  const [bottom, top] = [low >= 0 ? Math.max(0, low - margin) : low - margin, high + margin];
  const dots = entries.length <= MAX_DOTS ? entries : entries.filter((entry) => chosen.has(entry)).slice(-MAX_DOTS);
  const label = `${title}: ${counted(entries.length, 'result')}, from ${number(least)} to ${number(most)}`;

  return (
    <li class="trend">
      <button class="spread" onClick={() => onSelect({ title, records: entries, shown: last })}>
        <strong>{title}</strong>
        <span>
          {flag && <span class="tag warn">{flag}</span>} <b>{records.valueOf(last)}</b>{' '}
          <small>{records.dayOf(last)}</small>
        </span>
      </button>
      <Plot label={label} height={120} x={domain} y={[bottom, top]}>
        {(x, y, [floor, ceiling]) => {
          const [left, right] = [x(domain[0]), x(domain[1])];
          const clamped = (value: number): number => Math.min(ceiling, Math.max(floor, value));
          const [bandTop, bandBottom] = [y(clamped(range?.high ?? ceiling)), y(clamped(range?.low ?? floor))];
          const at = (entry: number): [number, number] => [x(records.startOf(entry)), y(valueOf(entry))];
          return (
            <>
              {range && <rect class="band" x={left} width={right - left} y={bandTop} height={bandBottom - bandTop} />}
              {thresholds
                .filter(({ value }) => value === clamped(value))
                .map(({ value }) => (
                  <line class="threshold" x1={left} x2={right} y1={y(value)} y2={y(value)} />
                ))}
              <path class="line" d={line()(entries.map(at))!} />
              {dots.map((entry) => (
                <circle
                  class={chosen.has(entry) ? 'dot lit' : 'dot'}
                  cx={at(entry)[0]}
                  cy={at(entry)[1]}
                  r={chosen.has(entry) ? 4.5 : 3}
                  onClick={() => onSelect({ title, records: entries, shown: entry })}
                >
                  <title>{`${records.valueOf(entry)}, ${records.dayOf(entry)}`}</title>
                </circle>
              ))}
            </>
          );
        }}
      </Plot>
      <Legend
        entries={[
          range && ['band', `Usual ${rangeText(range)}`],
          ...thresholds.map(
            ({ side, value, label }) => ['threshold', `${SIGNS[side]} ${number(value)}: ${label}`] as const,
          ),
        ]}
      />
    </li>
  );
}

export function Labs(props: ChartProps): VNode {
  const { records, domain, search, selection } = props;
  const [shown, setShown] = useState(PAGE_SIZE);
  const chosen = useMemo(() => new Set(selection?.records), [selection?.records]);
  // What a finding points at comes first, then what is out of range, then what has most results.
  const all = useMemo(() => {
    const { labs, concepts } = records.timeline;
    const rank = (series: LabSeries): number =>
      2 * Number(selection?.pointer !== undefined && series.entries.some((entry) => chosen.has(entry))) +
      Number(records.flagOf(series.entries.at(-1)!, series.range) !== undefined);
    return labs
      .map((series) => ({ ...series, entries: series.entries.filter((entry) => records.within(entry, domain)) }))
      .filter((series) => series.entries.length > 0 && concepts[series.concept]!.title.toLowerCase().includes(search))
      .sort((a, b) => rank(b) - rank(a) || b.entries.length - a.entries.length);
  }, [records, domain, search, selection?.pointer]);

  if (all.length === 0) return <Empty title="No results">No numeric result that was read falls in this view.</Empty>;
  return (
    <div class="scroll padded stack">
      <ul class="trends">
        {all.slice(0, shown).map((series) => (
          <Trend key={series.concept} {...props} series={series} chosen={chosen} />
        ))}
      </ul>
      {all.length > shown && (
        <button onClick={() => setShown(shown + 2 * PAGE_SIZE)}>Show more ({all.length - shown} left)</button>
      )}
      <p class="soft">The ranges are usual ones for adults, and not the laboratory's own.</p>
    </div>
  );
}
