/** The entries of a vector that are not zero. No index appears twice. */
export interface SparseRow {
  readonly indices: ArrayLike<number>;
  readonly values: ArrayLike<number>;
}

/** Compressed sparse rows: row r is the entries from `starts[r]` up to `starts[r + 1]`. */
export interface SparseMatrix {
  readonly rows: number;
  readonly columns: number;
  readonly starts: Int32Array;
  readonly indices: Int32Array;
  readonly values: Float32Array;
}

/** A two-class problem. `weights` says how many cases each row stands for. */
export interface Dataset {
  readonly x: SparseMatrix;
  readonly y: Uint8Array;
  readonly weights: Float64Array;
}

/** Stacks rows as they are produced, so that only the matrix is ever held. */
export function stackRows(rows: number, columns: number, rowAt: (row: number) => SparseRow): SparseMatrix {
  const starts = new Int32Array(rows + 1);
  let indices = new Int32Array(0);
  let values = new Float32Array(0);
  let size = 0;
  for (let r = 0; r < rows; r++) {
    const row = rowAt(r);
    if (size + row.indices.length > indices.length) {
      const capacity = 2 * (size + row.indices.length);
      const [oldIndices, oldValues] = [indices, values];
      (indices = new Int32Array(capacity)).set(oldIndices);
      (values = new Float32Array(capacity)).set(oldValues);
    }
    for (let k = 0; k < row.indices.length; k++, size++) {
      indices[size] = row.indices[k]!;
      values[size] = row.values[k]!;
    }
    starts[r + 1] = size;
  }
  return { rows, columns, starts, indices: indices.slice(0, size), values: values.slice(0, size) };
}

export function rowOf(x: SparseMatrix, row: number): { indices: Int32Array; values: Float32Array } {
  const [start, end] = [x.starts[row], x.starts[row + 1]];
  return { indices: x.indices.subarray(start, end), values: x.values.subarray(start, end) };
}

export function transpose(x: SparseMatrix): SparseMatrix {
  const starts = new Int32Array(x.columns + 1);
  for (let k = 0; k < x.indices.length; k++) starts[x.indices[k]! + 1]!++;
  for (let c = 0; c < x.columns; c++) starts[c + 1]! += starts[c]!;
  const next = starts.slice();
  const indices = new Int32Array(x.indices.length);
  const values = new Float32Array(x.indices.length);
  for (let r = 0; r < x.rows; r++) {
    for (let k = x.starts[r]!; k < x.starts[r + 1]!; k++) {
      const position = next[x.indices[k]!]!++;
      indices[position] = r;
      values[position] = x.values[k]!;
    }
  }
  return { rows: x.columns, columns: x.rows, starts, indices, values };
}

/** The given rows and columns, each renumbered in the order given. */
export function submatrix(x: SparseMatrix, rows: readonly number[], columns: readonly number[]): SparseMatrix {
  const renumbered = new Int32Array(x.columns).fill(-1);
  columns.forEach((column, index) => (renumbered[column] = index));
  const capacity = rows.reduce((sum, r) => sum + x.starts[r + 1]! - x.starts[r]!, 0);
  const starts = new Int32Array(rows.length + 1);
  const indices = new Int32Array(capacity);
  const values = new Float32Array(capacity);
  let size = 0;
  for (let i = 0; i < rows.length; i++) {
    for (let k = x.starts[rows[i]!]!, end = x.starts[rows[i]! + 1]!; k < end; k++) {
      const column = renumbered[x.indices[k]!]!;
      if (column < 0) continue;
      indices[size] = column;
      values[size++] = x.values[k]!;
    }
    starts[i + 1] = size;
  }
  return {
    rows: rows.length,
    columns: columns.length,
    starts,
    indices: indices.subarray(0, size),
    values: values.subarray(0, size),
  };
}

export function columnMeans(x: SparseMatrix): Float64Array {
  const means = new Float64Array(x.columns);
  for (let k = 0; k < x.indices.length; k++) means[x.indices[k]!]! += x.values[k]! / x.rows;
  return means;
}

/** Calls `use` with the row spread over `scratch`, which is all zeros before and after. */
export function withDense<T>(row: SparseRow, scratch: Float32Array, use: (dense: Float32Array) => T): T {
  for (let k = 0; k < row.indices.length; k++) scratch[row.indices[k]!] = row.values[k]!;
  try {
    return use(scratch);
  } finally {
    scratch.fill(0);
  }
}
