import type { VNode } from 'preact';
import type { PatientPage } from '../../../views/app/api.js';
import { type Column, Table } from '../../ui/controls.js';
import { capitalized, count } from '../../ui/format.js';
import { LANES } from './records.js';

type Unmapped = PatientPage['unmapped'][number];

const REASONS: Partial<Record<Unmapped['reason'], string>> = {
  code: 'Unknown code',
  unit: 'Unknown unit',
  value: 'No usable value',
};

const COLUMNS: Column<Unmapped>[] = [
  {
    title: 'Record',
    cell: ({ label, kind, coding }) => (
      <>
        {label}
        <br />
        <small>{[LANES[kind], coding].filter(Boolean).join(' · ')}</small>
      </>
    ),
  },
  { title: 'Why', cell: ({ reason }) => REASONS[reason] },
  { title: 'Count', cell: (row) => count(row.count), numeric: true },
];

/** What the EHR withheld, and what it sent in a form that could not be read. */
export function unreadIn({ unread, unmapped }: PatientPage): string[] {
  const broken = unmapped.filter(({ reason }) => reason === 'unreadable');
  return [...unread.map(({ text }) => text), ...broken.map((row) => `${row.label} (${count(row.count)})`)];
}

/** What the models did not see. */
export function Gaps(page: PatientPage): VNode {
  const unread = unreadIn(page);
  const unmapped = page.unmapped.filter(({ reason }) => reason !== 'unreadable');
  return (
    <div class="scroll padded stack" role="group" aria-label="Gaps" tabIndex={0}>
      <h2>Not read</h2>
      {unread.length === 0 ? (
        <p class="soft">Everything that Forechart asked the EHR for was read.</p>
      ) : (
        <>
          <p class="soft">These parts are unknown. Nothing is concluded from their absence.</p>
          {unread.map((text) => (
            <p class="notice">{capitalized(text)}</p>
          ))}
        </>
      )}
      <h2>Not mapped</h2>
      {unmapped.length === 0 ? (
        <p class="soft">Every record that was read is on the timeline.</p>
      ) : (
        <>
          <p class="soft">These were read, but are not on the timeline, and no model saw them.</p>
          <Table label="Records that were not mapped" rows={unmapped} columns={COLUMNS} />
        </>
      )}
    </div>
  );
}
