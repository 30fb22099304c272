import type { VNode } from 'preact';
import type { Acceptance, AcceptanceRates, WorklistFilters } from '../../../views/app/api.js';
import { type Column, Meter, Table } from '../../ui/controls.js';
import { capitalized, count, percent } from '../../ui/format.js';
import { useLoad } from '../../ui/hooks.js';
import { Await, Empty } from '../../ui/states.js';
import { api } from '../session.js';
import { useFilterFields, WithFilters } from './filters.js';
import { titleIn } from './labels.js';

const COUNTS: Column<Acceptance>[] = [
  {
    title: 'Accepted or queried',
    cell: ({ rate }) => (
      <span class="rate">
        <Meter share={rate ?? 0} /> {percent(rate)}
      </span>
    ),
  },
  ...(['findings', 'accepted', 'queried', 'rejected', 'fixed'] as const).map((name) => ({
    title: capitalized(name),
    cell: (row: Acceptance) => count(row[name]),
    numeric: true,
  })),
];

function RateTable(props: { by: string; rows: readonly Acceptance[]; nameOf: (key: string) => string }): VNode {
  const { by, rows, nameOf } = props;
  const columns = [{ title: capitalized(by), cell: ({ key }: Acceptance) => nameOf(key) }, ...COUNTS];
  return (
    <section class="panel">
      <h2>By {by}</h2>
      <Table label={`Acceptance by ${by}`} rows={rows} columns={columns} />
    </section>
  );
}

function Rates({ filters }: { filters: WorklistFilters }): VNode {
  const [fields, query] = useFilterFields(filters, ['kind', 'setting', 'from', 'to']);
  const loaded = useLoad((signal) => api<AcceptanceRates>('../worklist/acceptance', { query, signal }), [query]);
  return (
    <div class="page">
      <h1>Acceptance rates</h1>
      <p class="soft">A rate is a share of the decided findings. Fixed ones have since been coded or corrected.</p>
      <div class="filters">{fields}</div>
      <Await loaded={loaded} what="Counting">
        {({ byRule, byCode }) =>
          byRule.length === 0 ? (
            <Empty title="No finding matches" />
          ) : (
            <>
              <RateTable by="rule" rows={byRule} nameOf={(rule) => titleIn(filters.rule, rule)} />
              <RateTable by="code" rows={byCode} nameOf={(code) => `${code} ${titleIn(filters.code, code)}`} />
            </>
          )
        }
      </Await>
    </div>
  );
}

export const RatesPage = (): VNode => <WithFilters what="Counting" View={Rates} />;
