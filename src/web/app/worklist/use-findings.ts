// A list of any length, fetched a page at a time as its rows come into view.

import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { WorklistPage, WorklistRow } from '../../../views/app/api.js';
import type { Query } from '../../ui/http.js';
import { api } from '../session.js';

const PAGE_SIZE = 50;

export class FindingList {
  /** Undefined until the first page has come. */
  total?: number;
  error?: Error;
  readonly #rows = new Map<number, WorklistRow>();
  readonly #askedFor = new Set<number>();
  /** The places of decided findings that the server no longer lists there. They stay in view, so that they can be reopened. */
  readonly #moved = new Set<number>();

  constructor(
    private readonly query: Query,
    private readonly onChange: () => void,
  ) {}

  at(index: number): WorklistRow | undefined {
    return this.#rows.get(index);
  }

  /** Fetches what is missing of these rows. */
  need(first: number, last: number): void {
    for (let start = first - (first % PAGE_SIZE); start <= last; start += PAGE_SIZE) {
      if (!this.#askedFor.has(start)) void this.#fetch(start);
    }
  }

  update(index: number, row: WorklistRow): void {
    const { state, sort, order } = this.query;
    const isLast = sort === 'updatedAt' && order === 'asc' && row.version !== this.at(index)?.version;
    if (isLast || (state && state !== row.state)) this.#moved.add(index);
    else this.#moved.delete(index);
    this.#rows.set(index, row);
    this.onChange();
  }

  async #fetch(start: number): Promise<void> {
    this.#askedFor.add(start);
    const moved = [...this.#moved];
    const query = { ...this.query, offset: start - moved.filter((index) => index < start).length, limit: PAGE_SIZE };
    try {
      const { total, findings } = await api<WorklistPage>('../worklist/findings', { query });
      findings.forEach((row, index) => this.#rows.set(start + index, row));
      this.total = total + moved.length;
    } catch (error) {
      this.error = error as Error;
    }
    this.onChange();
  }
}

/** A new `query` object starts the list afresh. */
export function useFindings(query: Query): FindingList {
  const [, redraw] = useState({});
  const list = useMemo(() => new FindingList(query, () => redraw({})), [query]);
  useLayoutEffect(() => list.need(0, 0), [list]);
  return list;
}
