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
  /** The first page's time. Later pages ask for the list as it was then, so that decisions do not shift them. */
  #asOf?: string;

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
    this.#rows.set(index, row);
    this.onChange();
  }

  async #fetch(start: number): Promise<void> {
    this.#askedFor.add(start);
    const query = { ...this.query, asOf: this.#asOf, offset: start, limit: PAGE_SIZE };
    try {
      const { total, findings, asOf } = await api<WorklistPage>('../worklist/findings', { query });
      findings.forEach((row, index) => this.#rows.set(start + index, row));
      [this.total, this.#asOf] = [total, asOf];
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
