import type { SparseMatrix } from './sparse.js';
import { LEAF, type Tree } from './tree.js';

/** The rows at `order[start]` up to `order[end]`. */
export interface Range {
  readonly start: number;
  readonly end: number;
}

/** A column with entries in this share of the rows is worth keeping spread out. */
const DENSE_SHARE = 1 / 8;

/** Row numbers, kept in an order where each node of a tree has a range of them. */
export class Partition {
  readonly order: Int32Array;
  private readonly rightRows: Int32Array;
  private readonly scratch: Float32Array;
  private readonly denseColumns = new Map<number, Float32Array>();

  /** `byColumn` is the matrix transposed. */
  constructor(private readonly byColumn: SparseMatrix) {
    this.order = new Int32Array(byColumn.columns);
    this.rightRows = new Int32Array(byColumn.columns);
    this.scratch = new Float32Array(byColumn.columns);
  }

  /** Ascending rows make every later pass read memory forwards. */
  reset(): Range {
    const { order } = this;
    for (let r = 0; r < order.length; r++) order[r] = r;
    return { start: 0, end: order.length };
  }

  /** The rows whose value is at most the threshold, and the others. */
  split(range: Range, column: number, threshold: number): [Range, Range] {
    return this.splitBy(range, this.spread(column), threshold);
  }

  /** As `split`, on a value for every row. Each side keeps its order. */
  splitBy({ start, end }: Range, values: Float32Array, threshold: number): [Range, Range] {
    const { order, rightRows } = this;
    let middle = start;
    let rights = 0;
    // Writing to both sides spares a branch that the processor cannot predict.
    for (let i = start; i < end; i++) {
      const row = order[i]!;
      const isLeft = +(values[row]! <= threshold);
      order[middle] = row;
      rightRows[rights] = row;
      middle += isLeft;
      rights += 1 - isLeft;
    }
    order.set(rightRows.subarray(0, rights), middle);
    return [
      { start, end: middle },
      { start: middle, end },
    ];
  }

  add(margins: Float64Array, { start, end }: Range, value: number): void {
    const { order } = this;
    for (let i = start; i < end; i++) margins[order[i]!]! += value;
  }

  /** Adds to each row's margin the leaf that it reaches. */
  addTree(margins: Float64Array, range: Range, tree: Tree, node = 0): void {
    if (range.start === range.end) return;
    if (tree.column[node] === LEAF) return this.add(margins, range, tree.value[node]!);
    const [left, right] = this.split(range, tree.column[node]!, tree.threshold[node]!);
    this.addTree(margins, left, tree, tree.left[node]);
    this.addTree(margins, right, tree, tree.right[node]);
  }

  /** A column's value by row, good until the next call. */
  private spread(column: number): Float32Array {
    let dense = this.denseColumns.get(column);
    if (dense) return dense;
    const { starts, indices, values, columns: rows } = this.byColumn;
    const [start, end] = [starts[column]!, starts[column + 1]!];
    if (end - start < rows * DENSE_SHARE) dense = this.scratch.fill(0);
    else this.denseColumns.set(column, (dense = new Float32Array(rows)));
    for (let k = start; k < end; k++) dense[indices[k]!] = values[k]!;
    return dense;
  }
}
