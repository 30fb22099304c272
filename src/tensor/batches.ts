// Batches of sequences. Rows of like length go together, so little time is spent on padding.

import type { HostTensor } from './graph.js';

/** A source of numbers in [0, 1). */
export type Random = () => number;

/** A graph's inputs, by name. */
export type Feeds = Readonly<Record<string, HostTensor>>;

export interface BatchLimits {
  readonly rows: number;
  /** Rows times the longest row's length, which is what memory grows with. A longer row is a batch by itself. */
  readonly tokens: number;
}

/**
 * The row numbers of each batch. `random` mixes the rows of one length, and the order of the batches.
 * It does not change how many batches there are.
 */
export function bucketByLength(lengths: readonly number[], limits: BatchLimits, random?: Random): number[][] {
  const mix = <T>(items: T[]): T[] => (random ? shuffle(items, random) : items);
  const batches: number[][] = [];
  for (const row of mix([...lengths.keys()]).sort((a, b) => lengths[a]! - lengths[b]!)) {
    const last = batches.at(-1);
    if (last && last.length < limits.rows && (last.length + 1) * lengths[row]! <= limits.tokens) last.push(row);
    else batches.push([row]);
  }
  return mix(batches);
}

/** int32 [rows, longest], with 0 after each row's end. */
export function padRows(rows: readonly Int32Array[]): HostTensor {
  const length = rows.reduce((longest, row) => Math.max(longest, row.length), 0);
  const data = new Int32Array(rows.length * length);
  rows.forEach((row, i) => data.set(row, i * length));
  return { data, shape: [rows.length, length] };
}

/** Fisher and Yates, in place. */
function shuffle<T>(items: T[], random: Random): T[] {
  for (let i = items.length - 1; i > 0; i--) {
    const j = Math.floor(random() * (i + 1));
    [items[i], items[j]] = [items[j]!, items[i]!];
  }
  return items;
}
