import type { VNode } from 'preact';
import { Json } from '../../ui/controls.js';
import { count } from '../../ui/format.js';
import { useLoad } from '../../ui/hooks.js';
import { Await } from '../../ui/states.js';
import { api } from '../session.js';
import type { Records, Selection } from './records.js';

interface SourceProps {
  readonly records: Records;
  readonly selection: Selection;
  /** The encounter that the page is about. */
  readonly encounterId?: string;
  readonly onSelect: (selection?: Selection) => void;
  readonly onAssess: (encounterId: string) => void;
}

/** One of the highlighted records at a time, with its resource as the EHR has it. */
export function Source({ records, selection, encounterId, onSelect, onAssess }: SourceProps): VNode {
  const { title, facts, source, visit } = records.describe(selection.shown);
  const path = source.split('/').map(encodeURIComponent).join('/');
  const loaded = useLoad((signal) => api<object>(`api/patient/resources/${path}`, { signal }), [source]);
  const place = selection.records.indexOf(selection.shown);
  const step = (label: string, sign: string, shown: number | undefined): VNode => (
    <button
      class="small"
      aria-label={label}
      aria-disabled={shown === undefined}
      onClick={() => shown !== undefined && onSelect({ ...selection, shown })}
    >
      {sign}
    </button>
  );
  return (
    <section class="source" aria-label="Source record">
      <header class="spread">
        <h2 class="soft" title={selection.title}>
          {selection.title}
        </h2>
        <div class="row">
          {step('Earlier record', '‹', selection.records[place - 1])}
          <span class="soft">
            {count(place + 1)} of {count(selection.records.length)}
          </span>
          {step('Later record', '›', selection.records[place + 1])}
          <button class="small" onClick={() => onSelect()}>
            Close
          </button>
        </div>
      </header>
      <div class="spread">
        <p aria-live="polite">
          <strong>{title}</strong>
          <br />
          <span class="soft">
            {facts} · <code>{source}</code>
          </span>
        </p>
        {visit && visit.id !== encounterId && visit.state === 'finished' && (
          <button class="small" onClick={() => onAssess(visit.id)}>
            Audit this visit
          </button>
        )}
      </div>
      <Await loaded={loaded} what="Reading the resource">
        {(resource) => <Json value={resource} label={`${source}, as JSON`} />}
      </Await>
    </section>
  );
}
