import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AccessLog } from '../../views/app/api.js';
import { type Column, Form, Input, Table } from '../ui/controls.js';
import { localTime } from '../ui/format.js';
import { useLoad } from '../ui/hooks.js';
import type { Query } from '../ui/http.js';
import { Await, Empty } from '../ui/states.js';
import { api } from './session.js';

const PAGE_SIZE = 100;

const FIELDS = [
  { name: 'patient', label: 'Patient id' },
  { name: 'user', label: 'User id' },
  { name: 'from', label: 'From', type: 'date' },
  { name: 'to', label: 'To', type: 'date' },
] as const;

const COLUMNS: Column<AccessLog['entries'][number]>[] = [
  { title: 'Time', cell: ({ at }) => <time>{localTime(at)}</time> },
  { title: 'User', cell: ({ user }) => (user.name ? `${user.name} (${user.subject})` : user.subject) },
  { title: 'Action', cell: ({ action }) => action },
  { title: 'Patient', cell: ({ patientId }) => patientId },
  { title: 'Target', cell: ({ target }) => <code>{target}</code> },
];

export function AccessLogPage(): VNode {
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [query, setQuery] = useState<Query>({});
  const loaded = useLoad(
    (signal) => api<AccessLog>('../worklist/access-log', { query: { ...query, limit: PAGE_SIZE }, signal }),
    [query],
  );
  return (
    <div class="page">
      <h1>Access log</h1>
      <Form class="filters" onSubmit={() => setQuery({ ...typed })}>
        {FIELDS.map(({ name, ...field }) => (
          <Input
            {...field}
            value={typed[name] ?? ''}
            onChange={(text) => setTyped({ ...typed, [name]: text.trim() })}
          />
        ))}
        <button class="primary">Search</button>
      </Form>
      <section class="panel">
        <Await loaded={loaded} what="Reading the log">
          {({ entries }) =>
            entries.length === 0 ? (
              <Empty title="No entry matches" />
            ) : (
              <>
                <Table label="Entries, newest first" rows={entries} columns={COLUMNS} />
                {entries.length === PAGE_SIZE && (
                  <button onClick={() => setQuery({ ...query, before: entries.at(-1)!.id })}>Older entries</button>
                )}
              </>
            )
          }
        </Await>
      </section>
    </div>
  );
}
