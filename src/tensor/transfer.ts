// Starting a network from another one's weights, where the two differ only in their vocabularies.

import { ForechartError } from '../platform/errors.js';
import type { HostTensor } from './graph.js';
import type { Parameter } from './network.js';
import { formatShape, isSameShape, product } from './shapes.js';

/** For each row of a table, the other network's row, or -1 for a fresh one. */
export type RowMap = readonly number[];

/** `fresh`, with everything that `old` has for it. The parameters `NAME.*` have their rows mapped by `rowMaps[NAME]`. */
export function transferred(
  fresh: Readonly<Record<string, Parameter>>,
  old: Readonly<Record<string, HostTensor>>,
  rowMaps: Readonly<Record<string, RowMap>>,
): Record<string, Parameter> {
  const names = new Set([...Object.keys(fresh), ...Object.keys(old)]);
  return Object.fromEntries(
    [...names].map((name) => {
      const [own, other, rowMap] = [fresh[name], old[name], rowMaps[name.split('.')[0]!]];
      const fixedAxes = rowMap ? 1 : 0;
      if (!own || !other || !isSameShape(own.shape.slice(fixedAxes), other.shape.slice(fixedAxes))) {
        const [here, there] = [own, other].map((side) => (side ? formatShape(side.shape) : 'absent'));
        const message = `The starting model has another architecture: its ${name} is ${there}, and this one's is ${here}.`;
        throw new ForechartError('cannot-train', message);
      }
      const values = other.data as Float32Array;
      return [name, { ...own, initial: rowMap ? withRows(name, own, values, rowMap) : values }];
    }),
  );
}

/** Where each of `names` is among `old`. */
export function rowMapOf(names: readonly string[], old: readonly string[]): number[] {
  const positions = new Map(old.map((name, position) => [name, position]));
  return names.map((name) => positions.get(name) ?? -1);
}

function withRows(name: string, { shape, initial }: Parameter, old: Float32Array, rowMap: RowMap): Float32Array {
  const width = product(shape.slice(1));
  const exists = (row: number): boolean => Number.isInteger(row) && row >= -1 && row * width < old.length;
  if (rowMap.length !== shape[0] || !rowMap.every(exists)) {
    throw new TypeError(`The start must give each of the ${shape[0]} rows of ${name} an old row, or -1.`);
  }
  const values = initial.slice();
  rowMap.forEach((from, to) => {
    if (from >= 0) values.set(old.subarray(from * width, (from + 1) * width), to * width);
  });
  return values;
}
