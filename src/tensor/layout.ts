// Operations that move, repeat or pick numbers, and the sums that are their gradients.

import { apply, type Axis, integers, scalar, type Shape, TYPE_CODES, type Value, withGradient } from './graph.js';
import { fixedSize, isSameShape, product, sizesOf } from './shapes.js';

export function reshape(x: Value, shape: Shape): Value {
  if (isSameShape(x.shape, shape)) return x;
  // ONNX Runtime works out a lone dynamic axis itself, which saves the operators that would compute it.
  const dynamic = shape.filter((axis) => typeof axis !== 'number');
  const sizes = sizesOf(dynamic.length === 1 ? shape.map((axis) => (axis === dynamic[0] ? -1 : axis)) : shape);
  return withGradient(apply('Reshape', [x, sizes], { ...x, shape }), [x], (upstream) => [reshape(upstream, x.shape)]);
}

/** [..., width] → [rows, width] */
export function asRows(x: Value): Value {
  return reshape(x, [product(x.shape.slice(0, -1)), x.shape.at(-1)!]);
}

export function transpose(x: Value, order: readonly number[] = [1, 0]): Value {
  const result = apply('Transpose', [x], { ...x, shape: order.map((i) => x.shape[i]!) }, { perm: order });
  const inverse = order.map((_, i) => order.indexOf(i));
  return withGradient(result, [x], (upstream) => [transpose(upstream, inverse)]);
}

export function expand(x: Value, shape: Shape): Value {
  if (isSameShape(x.shape, shape)) return x;
  const result = apply('Expand', [x, sizesOf(shape)], { ...x, shape });
  return withGradient(result, [x], (upstream) => [sumTo(upstream, x.shape)]);
}

export function zeros(shape: Shape): Value {
  return expand(scalar(0), shape);
}

/** Sums over the axes along which `shape` would broadcast to that of `x`. The empty shape sums everything. */
export function sumTo(x: Value, shape: Shape): Value {
  const axes = x.shape.flatMap((axis, i) => (axis !== 1 && (shape.at(i - x.shape.length) ?? 1) === 1 ? [i] : []));
  if (axes.length === 0) return reshape(x, shape);
  const kept = x.shape.map((axis, i) => (axes.includes(i) ? 1 : axis));
  const sum = apply('ReduceSum', [x, integers(...axes)], { ...x, shape: kept });
  return withGradient(reshape(sum, shape), [x], (upstream) => [expand(upstream, x.shape)]);
}

export function slice(x: Value, axis: number, start: number, end: number): Value {
  if (start === 0 && end === x.shape[axis]) return x;
  const resized = (size: Axis): Shape => x.shape.with(axis, size);
  const result = apply('Slice', [x, integers(start), integers(end), integers(axis)], {
    ...x,
    shape: resized(end - start),
  });
  return withGradient(result, [x], (upstream) => {
    const parts = [zeros(resized(start)), upstream, zeros(resized(fixedSize(x.shape[axis]) - end))];
    const filled = parts.filter((part) => part.shape[axis] !== 0);
    return [concat(filled, axis)];
  });
}

/** Cuts an axis into consecutive pieces of these sizes. */
export function split(x: Value, axis: number, sizes: readonly number[]): Value[] {
  let end = 0;
  return sizes.map((size) => slice(x, axis, end, (end += size)));
}

export function concat(parts: readonly Value[], axis: number): Value {
  const first = parts[0]!;
  if (parts.length === 1) return first;
  const sizes = parts.map((part) => fixedSize(part.shape[axis]));
  const total = sizes.reduce((sum, size) => sum + size);
  const result = apply('Concat', parts, { ...first, shape: first.shape.with(axis, total) }, { axis });
  return withGradient(result, parts, (upstream) => split(upstream, axis, sizes));
}

/** Rows of a table: [vocabulary, width] and int32 [...] → [..., width]. */
export function embed(table: Value, ids: Value): Value {
  const result = apply('Gather', [table, ids], { ...table, shape: [...ids.shape, table.shape[1]!] });
  return withGradient(result, [table], (upstream, { serial }) => {
    const rows = asRows(upstream);
    const column = reshape(ids, [rows.shape[0]!, 1]);
    // ScatterND adds whole rows at a time, but its threads race where an id repeats.
    const [name, places] = serial
      ? ['ScatterND', cast(column, 'int64')]
      : ['ScatterElements', expand(column, rows.shape)];
    return [apply(name, [zeros(table.shape), places, rows], table, { reduction: 'add' })];
  });
}

/** The sums of the numbers that share a bin, within each column: [n, columns] and int32 [n, columns] → [count, columns]. */
export function sumIntoBins(x: Value, bins: Value, count: number): Value {
  const empty = zeros(x.shape.with(0, count));
  const result = apply('ScatterElements', [empty, bins, x], empty, { reduction: 'add' });
  return withGradient(result, [x], (upstream) => [apply('GatherElements', [upstream, bins], x)]);
}

/** 0, 1, 2 and so on along an axis, as float32. */
export function positionsAlong(axis: Axis): Value {
  const count = cast(reshape(sizesOf([axis]), []), 'float32');
  return apply('Range', [scalar(0), count, scalar(1)], { type: 'float32', shape: [axis] });
}

export function cast(x: Value, type: Value['type']): Value {
  return apply('Cast', [x], { ...x, type }, { to: TYPE_CODES[type] });
}
