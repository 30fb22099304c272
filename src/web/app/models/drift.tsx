import type { VNode } from 'preact';
import type { Drift, DriftMeasure, ModelDrift } from '../../../views/app/api.js';
import { type Column, Table } from '../../ui/controls.js';
import { capitalized, count, counted, percent } from '../../ui/format.js';
import { useLoad } from '../../ui/hooks.js';
import { Await } from '../../ui/states.js';
import { api } from '../session.js';

const TONES: Record<ModelDrift['status'], string> = { collecting: '', steady: 'good', drifted: 'warn' };

function largestShift({ bins }: DriftMeasure): string {
  const { bin, reference, recent } = bins.reduce((a, b) => (b.recent - b.reference > a.recent - a.reference ? b : a));
  return `${bin}: ${percent(reference)} to ${percent(recent)}`;
}

const COLUMNS: Column<DriftMeasure>[] = [
  {
    title: 'Measure',
    cell: ({ measure, hasDrifted }) => (
      <>
        {capitalized(measure)} {hasDrifted && <span class="tag warn">Drifted</span>}
      </>
    ),
  },
  { title: 'Rose most', cell: largestShift },
  { title: 'Against', cell: ({ against }) => (against === 'bundle' ? 'its validation' : 'its first weeks') },
  { title: 'Stability index', cell: ({ index }) => index.toFixed(2), numeric: true },
];

function ClientDrift({ drift, limits }: { drift: ModelDrift; limits: Drift['limits'] }): VNode {
  const { client, status, calls, recent, measures } = drift;
  const basis =
    status !== 'collecting' && recent
      ? `${counted(recent.calls, 'call')} from ${recent.from} to ${recent.to}. An index of ${limits.index} or more is drift.`
      : `${counted(calls, 'call')} so far. A comparison needs ${count(limits.minCalls)} on each side.`;
  return (
    <>
      <p>
        <span class={`tag ${TONES[status]}`}>{capitalized(status)}</span> {client} <span class="soft">{basis}</span>
      </p>
      {measures.length > 0 && <Table label={`Drift ${client}`} rows={measures} columns={COLUMNS} />}
    </>
  );
}

export function DriftPanel({ task }: { task: string }): VNode {
  const loaded = useLoad((signal) => api<Drift>('api/drift', { signal }), []);
  return (
    <section class="panel">
      <h2>Drift in inputs and card rates</h2>
      <Await loaded={loaded} what="Comparing">
        {({ models, limits }) => {
          const own = models.filter((drift) => drift.task === task);
          if (own.length === 0) return <p class="soft">This version has had no calls yet.</p>;
          return own.map((drift) => <ClientDrift drift={drift} limits={limits} />);
        }}
      </Await>
    </section>
  );
}
