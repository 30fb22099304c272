// Arithmetic, with its gradients. Binary operations broadcast.

import { apply, integers, scalar, type Value, withGradient } from './graph.js';
import { cast, reshape, sumTo, transpose } from './layout.js';
import { broadcast, formatShape, isSameShape } from './shapes.js';

type Operand = Value | number;

const COMPARISONS = ['Equal', 'Greater', 'Less'];

/** An elementwise ONNX operator with no gradient, for use within gradient rules and the optimiser. */
export function elementwise(name: string, ...operands: Operand[]): Value {
  const inputs = operands.map(toValue);
  const shape = inputs.map((operand) => operand.shape).reduce(broadcast);
  return apply(name, inputs, { type: COMPARISONS.includes(name) ? 'bool' : inputs[0]!.type, shape });
}

function toValue(operand: Operand): Value {
  return typeof operand === 'number' ? scalar(operand) : operand;
}

function binary(
  name: string,
  backward: (upstream: Value, a: Value, b: Value) => [Value, Value],
): (a: Operand, b: Operand) => Value {
  return (left, right) => {
    const inputs = [toValue(left), toValue(right)] as const;
    return withGradient(elementwise(name, ...inputs), inputs, (upstream) =>
      backward(upstream, ...inputs).map((gradient, i) => sumTo(gradient, inputs[i]!.shape)),
    );
  };
}

export const add = binary('Add', (upstream) => [upstream, upstream]);
export const subtract = binary('Sub', (upstream) => [upstream, elementwise('Neg', upstream)]);
export const multiply: typeof add = binary('Mul', (upstream, a, b) => [multiply(upstream, b), multiply(upstream, a)]);

export function relu(x: Value): Value {
  const result = elementwise('Relu', x);
  return withGradient(result, [x], (upstream) => [
    multiply(upstream, cast(elementwise('Greater', result, 0), 'float32')),
  ]);
}

export function tanh(x: Value): Value {
  const result = elementwise('Tanh', x);
  return withGradient(result, [x], (upstream) => [multiply(upstream, subtract(1, multiply(result, result)))]);
}

export function exp(x: Value): Value {
  const result = elementwise('Exp', x);
  return withGradient(result, [x], (upstream) => [multiply(upstream, result)]);
}

export function log(x: Value): Value {
  return withGradient(elementwise('Log', x), [x], (upstream) => [elementwise('Div', upstream, x)]);
}

/** Keeps x within ±`bound`. The gradient passes as if it had not, so that a value beyond can come back. */
export function clamp(x: Value, bound: number): Value {
  return withGradient(apply('Clip', [x, scalar(-bound), scalar(bound)], x), [x], (upstream) => [upstream]);
}

export interface MatrixProduct {
  readonly transposeA?: boolean;
  readonly transposeB?: boolean;
  /** Added to the product in the same pass, and broadcast to its shape. */
  readonly plus?: Value | undefined;
}

/** [..., m, k] × [..., k, n] → [..., m, n] */
export function matmul(
  a: Value,
  b: Value,
  { transposeA = false, transposeB = false, plus }: MatrixProduct = {},
): Value {
  const [left, right] = [transposeA ? flip(a) : a, transposeB ? flip(b) : b];
  const rank = left.shape.length;
  if (rank < 2 || !isSameShape(left.shape.toSpliced(-2, 1), right.shape.slice(0, -1))) {
    throw new TypeError(`The matrices ${formatShape(left.shape)} and ${formatShape(right.shape)} do not multiply.`);
  }
  const signature = { ...a, shape: left.shape.with(-1, right.shape.at(-1)!) };
  if (rank > 2 && plus) return add(matmul(a, b, { transposeA, transposeB }), plus);
  const inputs = plus ? [a, b, plus] : [a, b];
  // On the CPU and CUDA, ONNX Runtime folds a stack's transposition, and a constant factor, into its product.
  const result =
    rank > 2
      ? apply('MatMul', [left, right], signature)
      : apply('Gemm', inputs, signature, { transA: Number(transposeA), transB: Number(transposeB) });
  return withGradient(result, inputs, (upstream) => [
    transposeA
      ? matmul(b, upstream, { transposeA: transposeB, transposeB: true })
      : matmul(upstream, b, { transposeB: !transposeB }),
    transposeB
      ? matmul(upstream, a, { transposeA: true, transposeB: transposeA })
      : matmul(a, upstream, { transposeA: !transposeA }),
    ...(plus ? [sumTo(upstream, plus.shape)] : []),
  ]);
}

/** `start` + Σ left × right */
export function sumOfProducts(lefts: readonly Value[], rights: readonly Value[], start?: Value): Value {
  return lefts.reduce((plus, left, i) => matmul(left, rights[i]!, { plus }), start)!;
}

/** Transposes each matrix of a stack. */
function flip(x: Value): Value {
  const order = [...x.shape.keys()];
  return transpose(x, [...order.slice(0, -2), ...order.slice(-2).reverse()]);
}

/** The largest along an axis, which is dropped. Elements that tie share the gradient equally. */
export function max(x: Value, axis: number): Value {
  const largest = apply('ReduceMax', [x, integers(axis)], { ...x, shape: x.shape.with(axis, 1) });
  return withGradient(reshape(largest, x.shape.toSpliced(axis, 1)), [x], (upstream) => {
    const chosen = cast(elementwise('Equal', x, largest), 'float32');
    return [multiply(chosen, elementwise('Div', reshape(upstream, largest.shape), sumTo(chosen, largest.shape)))];
  });
}

/** The log loss of each margin: log(1 + eᵐ) - target × m, in a form that cannot overflow. */
export function logisticLoss(margins: Value, targets: Value): Value {
  const tail = elementwise('Log', add(elementwise('Exp', elementwise('Neg', elementwise('Abs', margins))), 1));
  const loss = subtract(add(elementwise('Relu', margins), tail), multiply(margins, targets));
  return withGradient(loss, [margins], (upstream) => [
    multiply(upstream, subtract(elementwise('Sigmoid', margins), targets)),
  ]);
}
