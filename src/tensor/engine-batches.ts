// Which rows run together, and in what order calls are served.

/** Token ids, none of them 0, or the columns of a sparse row that are not 0. */
export type Row = Int32Array | { readonly indices: ArrayLike<number>; readonly values: ArrayLike<number> };

export interface Call<G> {
  readonly graph: G;
  readonly rows: readonly Row[];
}

/** One call's share of a batch, as positions in its `rows`. */
export interface Part<C> {
  readonly call: C;
  readonly positions: readonly number[];
}

/** Calls take turns, a batch a turn, so a large call holds up a small one by a batch at a time. */
export class CallQueue<G, C extends Call<G>> {
  /** In order of turn. Each call's rows that have not run, by the length of their group. */
  readonly #waiting = new Map<C, Map<number, number[]>>();

  /** `capacityOf` gives the most rows that a batch may hold, when none has more than `length` tokens. */
  constructor(private readonly capacityOf: (graph: G, length: number) => number) {}

  add(call: C): void {
    const groups = new Map<number, number[]>();
    call.rows.forEach((row, position) => {
      const length = 'indices' in row ? 0 : groupLength(row.length);
      const group = groups.get(length);
      if (group) group.push(position);
      else groups.set(length, [position]);
    });
    if (groups.size > 0) this.#waiting.set(call, groups);
  }

  drop(call: C): void {
    this.#waiting.delete(call);
  }

  /** Rows of the call whose turn it is, then like rows of other calls. Empty when nothing waits. */
  nextBatch(): Part<C>[] {
    const [turn] = this.#waiting;
    if (!turn) return [];
    const [first, firstGroups] = turn;
    const length = firstGroups.keys().next().value!;
    let room = Math.max(1, this.capacityOf(first.graph, length));
    const parts: Part<C>[] = [];
    for (const [call, groups] of this.#waiting) {
      const group = call.graph === first.graph ? groups.get(length) : undefined;
      // A large call does not fill up a small call's batch, which would make that one slow.
      if (!group || (call !== first && group.length > room)) continue;
      const positions = group.splice(Math.max(0, group.length - room));
      parts.push({ call, positions });
      if (group.length === 0) groups.delete(length);
      if (groups.size === 0) this.#waiting.delete(call);
      room -= positions.length;
      if (room === 0) break;
    }
    if (this.#waiting.delete(first)) this.#waiting.set(first, firstGroups);
    return parts;
  }
}

/** Rounds up in steps of a fourth root of two, so that padding adds at most a fifth to any but the shortest rows. */
function groupLength(tokens: number): number {
  return Math.max(16, Math.floor(2 ** (Math.ceil(4 * Math.log2(tokens)) / 4)));
}
