// Arithmetic on shapes. A mismatch is a TypeError while the graph is written, not a failure when it runs.

import { apply, type Axis, integers, type Shape, type Value } from './graph.js';

export function labelOf(axis: Axis): number | string {
  return typeof axis === 'number' ? axis : axis.name;
}

export function formatShape(shape: Shape): string {
  return `[${shape.map(labelOf).join(', ')}]`;
}

export function isSameShape(a: Shape, b: Shape): boolean {
  return formatShape(a) === formatShape(b);
}

/** NumPy's rule. A dynamic axis fits only itself and 1. */
export function broadcast(a: Shape, b: Shape): Shape {
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, i) => {
    const [left, right] = [a.at(i - rank) ?? 1, b.at(i - rank) ?? 1];
    if (left === 1) return right;
    if (right === 1 || labelOf(left) === labelOf(right)) return left;
    throw new TypeError(`The shapes ${formatShape(a)} and ${formatShape(b)} do not broadcast.`);
  });
}

/** The one axis that these make when they are flattened. */
export function product(shape: readonly number[]): number;
export function product(shape: Shape): Axis;
export function product(shape: Shape): Axis {
  return shape.reduce((a, b) => {
    if (typeof a === 'number' && typeof b === 'number') return a * b;
    if (a === 1 || b === 1) return a === 1 ? b : a;
    return { name: `${labelOf(a)}*${labelOf(b)}`, size: () => sizeArithmetic('Mul', sizesOf([a]), sizesOf([b])) };
  }, 1);
}

/** A shape as an operand: int64 [rank]. */
export function sizesOf(shape: Shape): Value {
  if (shape.every((axis) => typeof axis === 'number')) return integers(...shape);
  const sizes = shape.map((axis) => (typeof axis === 'number' ? integers(axis) : axis.size()));
  return sizes.length === 1 ? sizes[0]! : apply('Concat', sizes, { type: 'int64', shape: [shape.length] }, { axis: 0 });
}

export function sizeArithmetic(name: 'Add' | 'Mul' | 'Div', a: Value, b: Value): Value {
  return apply(name, [a, b], a);
}

export function fixedSize(axis: Axis | undefined): number {
  if (typeof axis !== 'number') throw new TypeError('This operation needs an axis of fixed size.');
  return axis;
}
