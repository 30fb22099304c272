import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { WorklistFilters, WorklistRow } from '../../../views/app/api.js';
import { day } from '../../ui/format.js';
import { useSettled, useVirtualRows } from '../../ui/hooks.js';
import { StateTag, titleIn } from './labels.js';
import type { FindingList } from './use-findings.js';

const ROW_PX = 54;
/** A drag of the scroll bar fetches, and logs as seen, only where it stops. */
const SCROLLING_MS = 40;

interface ListProps {
  readonly list: FindingList;
  readonly size: number;
  readonly filters: WorklistFilters;
  readonly selected: number;
  readonly onSelect: (index: number) => void;
}

function Summary({ row, filters }: { row: WorklistRow; filters: WorklistFilters }): VNode {
  return (
    <>
      <code>{row.code}</code>
      <strong title={row.summary}>{row.summary}</strong>
      <StateTag state={row.state} />
      <small>{[titleIn(filters.kind, row.kind), row.patientId, day(row.encounterAt)].join(' · ')}</small>
    </>
  );
}

export function List({ list, size, filters, selected, onSelect }: ListProps): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualRows(scroller, size, ROW_PX);
  const items = virtual.getVirtualItems();
  const [first, last] = [items[0]?.index ?? 0, items.at(-1)?.index ?? 0];
  const resting = useSettled(Math.floor(first / 10), SCROLLING_MS) === Math.floor(first / 10);
  useEffect(() => void (resting && list.need(first, last)), [resting, first, last]);
  useLayoutEffect(() => virtual.scrollToIndex(selected), [selected]);
  return (
    <div
      class="queue scroll"
      ref={scroller}
      role="listbox"
      aria-label="Findings"
      aria-activedescendant={selected >= first && selected <= last ? `finding-${selected}` : undefined}
      tabIndex={0}
    >
      <div class="rows" style={{ height: `${virtual.getTotalSize()}px` }}>
        {items.map(({ index, start }) => {
          const row = list.at(index);
          return (
            <div
              key={index}
              id={`finding-${index}`}
              role="option"
              aria-selected={index === selected}
              aria-posinset={index + 1}
              aria-setsize={size}
              style={{ top: `${start}px` }}
              onClick={() => onSelect(index)}
            >
              {row ? <Summary row={row} filters={filters} /> : <small>Loading…</small>}
            </div>
          );
        })}
      </div>
    </div>
  );
}
