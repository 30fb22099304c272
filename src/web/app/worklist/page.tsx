import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { WorklistFilters } from '../../../views/app/api.js';
import { counted } from '../../ui/format.js';
import { useAction, useWide } from '../../ui/hooks.js';
import type { Query } from '../../ui/http.js';
import { Empty, Failed, Loading, Refusal } from '../../ui/states.js';
import { apiResponse } from '../session.js';
import { useFilterFields, WithFilters } from './filters.js';
import { useFindings } from './use-findings.js';
import { Workspace } from './workspace.js';

const FIELDS = ['state', 'kind', 'code', 'rule', 'setting', 'patient', 'encounter', 'from', 'to', 'sort', 'order'];

async function download(query: Query): Promise<void> {
  const csv = await (await apiResponse('../worklist/findings.csv', { query })).blob();
  const href = URL.createObjectURL(csv);
  Object.assign(document.createElement('a'), { href, download: 'findings.csv' }).click();
  URL.revokeObjectURL(href);
}

function Worklist({ filters }: { filters: WorklistFilters }): VNode {
  const [fields, settled] = useFilterFields(filters, FIELDS, { state: 'open', sort: 'priority', order: 'desc' });
  const [showsFilters, setShowsFilters] = useState(useWide());
  const [round, setRound] = useState(0);
  const query = useMemo(() => ({ ...settled }), [settled, round]);
  const list = useFindings(query);
  const exporting = useAction();

  /** The button lets go of the focus, so that the new list takes it. */
  function refresh(): void {
    (document.activeElement as HTMLElement).blur();
    setRound(round + 1);
  }

  function body(): VNode {
    if (list.error) return <Failed error={list.error} retry={refresh} />;
    if (list.total === undefined) return <Loading what="Reading the worklist" />;
    if (list.total > 0) return <Workspace key={list} list={list} filters={filters} />;
    return <Empty title="No finding matches">Findings come from audited discharges. Try a wider filter.</Empty>;
  }

  return (
    <div class="worklist">
      <header>
        <div class="spread">
          <h1>
            Worklist <small role="status">{list.total !== undefined && counted(list.total, 'finding')}</small>
          </h1>
          <div class="row">
            <button class="small" aria-expanded={showsFilters} onClick={() => setShowsFilters(!showsFilters)}>
              Filters
            </button>
            <button class="small" onClick={refresh}>
              Refresh
            </button>
            <button class="small" aria-disabled={exporting.busy} onClick={() => exporting.run(() => download(query))}>
              {exporting.busy ? 'Exporting…' : 'Export'}
            </button>
          </div>
        </div>
        <div class="filters" hidden={!showsFilters}>
          {fields}
        </div>
        <Refusal error={exporting.error} />
      </header>
      {body()}
    </div>
  );
}

export const WorklistPage = (): VNode => <WithFilters what="Reading the worklist" View={Worklist} />;
