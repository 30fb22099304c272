// A batch of sequences is kept as a matrix with one row a token, and only attention sees it as a grid.
// N counts the rows, B the sequences, T the grid's length and H the heads. A row has D = H × d numbers.

import type { Feeds } from './batches.js';
import { apply, type Axis, indices, input, type Value, withGradient } from './graph.js';
import { embed, reshape, transpose } from './layout.js';
import { fixedSize, product } from './shapes.js';

export interface Layout {
  /** [B, T] */
  readonly grid: readonly [Axis, Axis];
  /** [N, D] → [B, H, T, d] */
  readonly toHeads: (x: Value) => Value;
  /** [B, H, T, d] → [N, D] */
  readonly fromHeads: (x: Value) => Value;
  /** [N, 1] → [B, T] */
  readonly toGrid: (x: Value) => Value;
  /** Each sequence's first row: [N, D] → [B, D] */
  readonly firsts: (x: Value) => Value;
}

/** Every place of the grid has a row, padding included. It needs no inputs, so it suits a graph that is served. */
export function paddedLayout(B: Axis, T: Axis, H: number): Layout {
  const swap = (x: Value): Value => transpose(x, [0, 2, 1, 3]);
  return {
    grid: [B, T],
    toHeads: (x) => swap(reshape(x, [B, T, H, fixedSize(x.shape[1]) / H])),
    fromHeads: (x) => reshape(swap(x), [product([B, T]), H * fixedSize(x.shape[3])]),
    toGrid: (x) => reshape(x, [B, T]),
    firsts: (x) =>
      apply(
        'Gather',
        [reshape(x, [B, T, x.shape[1]!]), indices([0], [])],
        { ...x, shape: x.shape.with(0, B) },
        { axis: 1 },
      ),
  };
}

/**
 * All the padding shares one row, so next to no work is spent on it. `rows` is int32 [N, fields], fed by `raggedFeeds`.
 * The loss must not depend on the padding. Its gradient is then zero, so the gradient of the move to the grid is the move
 * back, with nothing to add up.
 */
export function raggedLayout(name: string, fields: number, H: number): { rows: Value; layout: Layout } {
  const rows = input(name, 'int32', [`${name}.rows`, fields]);
  const rowAt = input(`${name}.rowAt`, 'int32', ['batch', `${name}.length`]);
  const [N, B, T] = [rows.shape[0]!, rowAt.shape[0]!, rowAt.shape[1]!];
  const [spread, collect] = [input(`${name}.spread`, 'int32', [B, H, T]), input(`${name}.collect`, 'int32', [N, H])];
  const firstRows = input(`${name}.firsts`, 'int32', [B]);

  function toHeads(x: Value): Value {
    const pieces = reshape(x, [product([N, H]), fixedSize(x.shape[1]) / H]);
    return withGradient(embed(pieces, spread), [x], (upstream) => [fromHeads(upstream)]);
  }
  function fromHeads(x: Value): Value {
    const d = fixedSize(x.shape[3]);
    const result = reshape(embed(reshape(x, [product([B, H, T]), d]), collect), [N, H * d]);
    return withGradient(result, [x], (upstream) => [toHeads(upstream)]);
  }
  const toGrid = (x: Value): Value => reshape(embed(x, rowAt), [B, T]);
  return { rows, layout: { grid: [B, T], toHeads, fromHeads, toGrid, firsts: (x) => embed(x, firstRows) } };
}

/** A sequence is its tokens' fields, interleaved. The rows are the sequences end to end, then zeros for any padding. */
export function raggedFeeds(name: string, sequences: readonly ArrayLike<number>[], fields: number, H: number): Feeds {
  const lengths = sequences.map(({ length }) => length / fields);
  const [B, T] = [lengths.length, lengths.reduce((a, b) => Math.max(a, b))];
  const paddingRow = lengths.reduce((a, b) => a + b);
  const N = Math.min(paddingRow + 1, B * T);
  const [rows, collect] = [new Int32Array(N * fields), new Int32Array(N * H)];
  const [firsts, rowAt, spread] = [new Int32Array(B), new Int32Array(B * T), new Int32Array(B * H * T)];
  for (let b = 0, first = 0; b < B; first += lengths[b++]!) {
    rows.set(sequences[b]!, first * fields);
    firsts[b] = first;
    for (let t = 0; t < T; t++) {
      const row = t < lengths[b]! ? first + t : paddingRow;
      rowAt[b * T + t] = row;
      for (let h = 0; h < H; h++) {
        const place = (b * H + h) * T + t;
        spread[place] = row * H + h;
        collect[row * H + h] = place;
      }
    }
  }
  return {
    [name]: { data: rows, shape: [N, fields] },
    [`${name}.rowAt`]: { data: rowAt, shape: [B, T] },
    [`${name}.spread`]: { data: spread, shape: [B, H, T] },
    [`${name}.collect`]: { data: collect, shape: [N, H] },
    [`${name}.firsts`]: { data: firsts, shape: [B] },
  };
}
