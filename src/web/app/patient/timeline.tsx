import { scaleLinear } from 'd3-scale';
import type { VNode } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { count, counted } from '../../ui/format.js';
import { useVirtualRows, useWidth } from '../../ui/hooks.js';
import { type Domain, type Scale, timeTicks } from '../../ui/plot.js';
import { Empty } from '../../ui/states.js';
import { type Lane, LANES, type Records, type Row, type Selection } from './records.js';

const ROW_PX = 26;

export interface ChartProps {
  readonly records: Records;
  readonly domain: Domain;
  /** Lower-case text that a row's code or title must have. */
  readonly search: string;
  readonly selection?: Selection;
  readonly onSelect: (selection: Selection) => void;
}

interface Heading {
  readonly heading: string;
  readonly size: number;
}

/** One path for all of a row's marks, with at most one mark to a pixel, so a row of thousands costs what a short one does. */
function marks(some: readonly number[], records: Records, x: Scale): string {
  const spans = new Map<number, number>();
  for (const record of some) {
    const start = Math.round(x(records.startOf(record)));
    spans.set(start, Math.max(spans.get(start) ?? 0, Math.round(x(records.endOf(record))) - start));
  }
  return [...spans].map(([start, length]) => `M${start} ${ROW_PX / 2}h${length}`).join('');
}

/** The rows that a finding points at come first, so that they are all in view together. */
function linesOf({ records, domain, search }: ChartProps, pointedAt: ReadonlySet<number>): (Row | Heading)[] {
  const groups = new Map<Lane | 'chosen', Row[]>([['chosen', []]]);
  for (const row of records.rows) {
    const inView = row.records.filter((record) => records.within(record, domain));
    const group = inView.some((record) => pointedAt.has(record)) ? 'chosen' : row.lane;
    const matches = group === 'chosen' || `${row.code ?? ''} ${row.title}`.toLowerCase().includes(search);
    if (inView.length === 0 || !matches) continue;
    if (!groups.has(group)) groups.set(group, []);
    groups.get(group)!.push({ ...row, records: inView });
  }
  return [...groups].flatMap(([group, rows]) =>
    rows.length > 0 ? [{ heading: group === 'chosen' ? 'Highlighted' : LANES[group], size: rows.length }, ...rows] : [],
  );
}

export function Timeline(props: ChartProps): VNode {
  const { records, domain, search, selection, onSelect } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const [axis, width] = useWidth();
  const chosen = useMemo(() => new Set(selection?.records), [selection?.records]);
  const pointer = selection?.pointer;
  const lines = useMemo(() => linesOf(props, pointer ? chosen : new Set()), [records, domain, search, pointer]);
  const virtual = useVirtualRows(scroller, lines.length, ROW_PX);
  useEffect(() => void (pointer && virtual.scrollToOffset(0)), [pointer]);

  const x = scaleLinear(domain, [0, width]).clamp(true);
  const ticks = timeTicks(domain, width);
  const grid = ticks.map(({ value }) => `M${Math.round(x(value)) + 0.5} 0v${ROW_PX}`).join('');

  /** A click on the strip takes the nearest record, and any other press the latest. */
  function choose(row: Row, { clientX, detail }: MouseEvent): void {
    const at = clientX - axis.current!.getBoundingClientRect().left;
    const away = (record: number): number => Math.abs(x(records.startOf(record)) - at);
    const shown =
      detail > 0 && at >= 0 ? row.records.reduce((a, b) => (away(b) <= away(a) ? b : a)) : row.records.at(-1)!;
    onSelect(chosen.has(shown) ? { ...selection!, shown } : { title: row.title, records: row.records, shown });
  }

  function drawRow(row: Row, top: string): VNode {
    const lit = row.records.filter((record) => chosen.has(record));
    const last = row.records.at(-1)!;
    const name = `${row.code ?? ''} ${row.title}`.trim();
    return (
      <button
        key={`${row.lane} ${last}`}
        class={`track ${row.lane}`}
        style={{ top }}
        title={name}
        aria-pressed={lit.length > 0}
        onClick={(event) => choose(row, event)}
      >
        <span class="name">
          {row.code && <b>{row.code}</b>} {row.title}
        </span>
        <svg height={ROW_PX} aria-hidden="true">
          <path class="grid" d={grid} />
          <path class="marks" d={marks(row.records, records, x)} />
          {lit.includes(selection?.shown ?? -1) && <path class="shown" d={marks([selection!.shown], records, x)} />}
          {lit.length > 0 && <path class="lit" d={marks(lit, records, x)} />}
        </svg>
        <span class="unseen">, {counted(row.records.length, 'record')}, </span>
        <span class="last">{records.valueOf(last) ?? records.dayOf(last)}</span>
      </button>
    );
  }

  return (
    <div class="timeline">
      <div class="track axis" aria-hidden="true">
        <span />
        <div ref={axis}>
          {ticks.map(({ value, text }) => (
            <span style={{ left: `${x(value)}px` }}>{text}</span>
          ))}
        </div>
        <span class="last">Latest</span>
      </div>
      <div class="scroll" ref={scroller} role="group" aria-label="Timeline">
        {lines.length === 0 && <Empty title="Nothing to show">No record that was read falls in this view.</Empty>}
        <div class="rows" style={{ height: `${virtual.getTotalSize()}px` }}>
          {virtual.getVirtualItems().map(({ index, start }) => {
            const line = lines[index]!;
            if (!('heading' in line)) return drawRow(line, `${start}px`);
            return (
              <h2 key={line.heading} class="lane label" style={{ top: `${start}px` }}>
                {line.heading} <span>{count(line.size)}</span>
              </h2>
            );
          })}
        </div>
      </div>
    </div>
  );
}
