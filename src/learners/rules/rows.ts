/** A set of rows: row r is bit r % 32 of word r / 32. */
export type RowSet = Uint32Array;

export function rowSet(rows: number, has: (row: number) => boolean): RowSet {
  const set = new Uint32Array(Math.ceil(rows / 32));
  for (let row = 0; row < rows; row++) if (has(row)) set[row >> 5]! |= 1 << (row & 31);
  return set;
}

export function countShared(a: RowSet, b: RowSet): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) {
    let word = a[i]! & b[i]!;
    word -= (word >>> 1) & 0x55555555;
    word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
    total += Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return total;
}

export const sizeOf = (set: RowSet): number => countShared(set, set);

export const intersection = (a: RowSet, b: RowSet): RowSet => a.map((word, i) => word & b[i]!);

export function forEachRow(set: RowSet, visit: (row: number) => void): void {
  for (let i = 0; i < set.length; i++) {
    for (let word = set[i]!; word !== 0; word &= word - 1) visit(32 * i + 31 - Math.clz32(word & -word));
  }
}
