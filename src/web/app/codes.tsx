import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Code, CodeSearch } from '../../views/app/api.js';
import { CopyButton, Input } from '../ui/controls.js';
import { count, counted } from '../ui/format.js';
import { useLoad, useSettled } from '../ui/hooks.js';
import { Await, Empty } from '../ui/states.js';
import { api } from './session.js';

const MAX_SHOWN = 200;
const TYPING_MS = 150;

export const categoryOf = (code: string): string => code.slice(0, 3);

function CodeRow({ code, title }: Code): VNode {
  const source = useRef<HTMLElement>(null);
  return (
    <li>
      <code ref={source}>{code}</code>
      <span>{title}</span>
      <CopyButton source={source} label={`Copy ${code}`} />
    </li>
  );
}

function Results({ codes, total, release, date, caveat }: CodeSearch): VNode {
  if (total === 0) return <Empty title="No billable code matches">Try fewer words, or the start of a code.</Empty>;
  return (
    <>
      <p class="soft" role="status">
        {counted(total, 'code')} billable on {date}, in {release}.
        {total > codes.length && ` The first ${count(codes.length)} are shown.`}
      </p>
      {caveat && <p class="notice">{caveat}</p>}
      <ul class="codes">
        {codes.map((code) => (
          <CodeRow key={code.code} {...code} />
        ))}
      </ul>
    </>
  );
}

/** The billable codes under a category, or those that match a search. */
export function Codes({ category = '', date }: { category?: string; date?: string }): VNode {
  const [typed, setTyped] = useState({ q: '', under: category });
  const { q, under } = useSettled(typed, TYPING_MS);
  const query = { q: q.trim(), under: under.trim(), date, limit: MAX_SHOWN };
  const loaded = useLoad(
    async (signal) => (query.q || query.under ? api<CodeSearch>('api/icd10cm', { query, signal }) : null),
    [q, under, date],
  );
  return (
    <div class="stack">
      <div class="code-search">
        <Input
          label="Search ICD-10-CM"
          type="search"
          placeholder="Words or a code"
          maxLength={200}
          value={typed.q}
          onChange={(text) => setTyped({ ...typed, q: text })}
        />
        <Input
          label="Under"
          placeholder="Any"
          maxLength={8}
          value={typed.under}
          onChange={(text) => setTyped({ ...typed, under: text })}
        />
      </div>
      <Await loaded={loaded} what="Searching">
        {(found) => (found ? <Results {...found} /> : <Empty title="Type words or a code to search" />)}
      </Await>
    </div>
  );
}
