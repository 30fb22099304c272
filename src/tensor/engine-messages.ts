// What the engine and its worker thread say to each other. The worker answers each request before it gets the next.

import type { ErrorCode } from '../platform/errors.js';
import type { Row } from './engine-batches.js';
import type { SessionSettings } from './runtime.js';

export interface WorkerSetup {
  readonly settings: SessionSettings;
  /** Shared. The engine sets its one cell to 1 with each request, and the worker clears it when done. */
  readonly busy: Int32Array;
}

export interface GraphShape {
  /** Absent when the input is token ids. */
  readonly columns?: number;
  readonly outputs: number;
}

/** Rows end to end. A copy of this size crosses threads, and only the worker holds the padded matrix. */
export interface PackedRows {
  readonly lengths: Int32Array;
  /** Token ids, or column numbers. */
  readonly ids: Int32Array;
  /** Empty for token ids. */
  readonly values: Float32Array;
}

export type Request =
  | { readonly kind: 'load'; readonly graph: number; readonly onnx: Uint8Array }
  | { readonly kind: 'run'; readonly graph: number; readonly rows: PackedRows }
  | { readonly kind: 'close' };

export interface Answers {
  readonly load: GraphShape;
  readonly run: Float32Array;
  readonly close: undefined;
}

export type Reply<Answer = Answers[keyof Answers]> =
  { readonly answer: Answer } | { readonly failure: { readonly code: ErrorCode; readonly message: string } };

export function packRows(rows: readonly Row[]): PackedRows {
  const idsOf = (row: Row): ArrayLike<number> => ('indices' in row ? row.indices : row);
  const lengths = Int32Array.from(rows, (row) => idsOf(row).length);
  const ids = new Int32Array(lengths.reduce((sum, length) => sum + length, 0));
  const values = new Float32Array('indices' in rows[0]! ? ids.length : 0);
  let start = 0;
  rows.forEach((row, r) => {
    ids.set(idsOf(row), start);
    if ('indices' in row) values.set(row.values, start);
    start += lengths[r]!;
  });
  return { lengths, ids, values };
}

/** [rows, length], padded with 0 on the right to the longest row. */
export function tokenMatrix({ lengths, ids }: PackedRows): Int32Array {
  const width = lengths.reduce((longest, length) => Math.max(longest, length));
  const matrix = new Int32Array(lengths.length * width);
  let start = 0;
  lengths.forEach((length, r) => matrix.set(ids.subarray(start, (start += length)), r * width));
  return matrix;
}

/** [rows, columns]. */
export function denseMatrix({ lengths, ids, values }: PackedRows, columns: number): Float32Array {
  const matrix = new Float32Array(lengths.length * columns);
  let k = 0;
  lengths.forEach((length, r) => {
    for (const end = k + length; k < end; k++) {
      const column = ids[k]!;
      // Unchecked, the value would land in another row, which may be another caller's.
      if (column < 0 || column >= columns) throw new RangeError(`a row names a column outside its ${columns}`);
      matrix[r * columns + column]! += values[k]!;
    }
  });
  return matrix;
}
