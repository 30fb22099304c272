// One direction of a gated recurrent unit (Cho et al. 2014), in the form that PyTorch, Keras and cuDNN use:
//
//   z = σ(x Wz + bz + h Rz)     r = σ(x Wr + br + h Rr)     n = tanh(x Wn + bn + r ⊙ (h Rn + c))
//   h' = n + z ⊙ (h - n)
//
// T is the length, B the batch, D the input's width and H the state's.

import type { Random } from './batches.js';
import { apply, type Value, withGradient } from './graph.js';
import { asRows, cast, concat, reshape, split, sumTo, transpose, zeros } from './layout.js';
import { add, elementwise, matmul, multiply, subtract, sumOfProducts } from './math.js';
import { type Parameter, type Scope, uniformParameter } from './network.js';
import { scan } from './scan.js';
import { fixedSize } from './shapes.js';

/** The gates are stacked in ONNX's order: z, r, n. */
export interface GruWeights {
  /** W: [3H, D] */
  readonly input: Value;
  /** R: [3H, H] */
  readonly recurrent: Value;
  /** bz, br, bn and c: [4H] */
  readonly bias: Value;
}

export type Direction = 'forward' | 'reverse';

/** The parameters of one direction, with names that begin with `name`. */
export function gruParameters(name: string, D: number, H: number, random: Random): Record<string, Parameter> {
  return {
    [`${name}.input`]: uniformParameter([3 * H, D], Math.sqrt(3 / D), random),
    [`${name}.recurrent`]: uniformParameter([3 * H, H], Math.sqrt(1 / H), random),
    [`${name}.bias`]: { shape: [4 * H], initial: new Float32Array(4 * H) },
  };
}

export function gruWeights(name: string, weight: Scope['weight']): GruWeights {
  return { input: weight(`${name}.input`), recurrent: weight(`${name}.recurrent`), bias: weight(`${name}.bias`) };
}

/** Added to z's logit, this makes z exactly 1, so the state passes through and nothing else gets a gradient. */
const HOLD_STATE = 1e4;

/**
 * The state after each step: x [T, B, D] → [T, B, H]. `padding` [T, B, 1] marks the steps after a row's end.
 * They affect no other step, and the states at them mean nothing.
 */
export function gru(x: Value, padding: Value, weights: GruWeights, direction: Direction): Value {
  const learning = [x, weights.input, weights.recurrent, weights.bias].some((value) => value.tracked);
  return (learning ? steppedGru : fusedGru)(x, padding, weights, direction);
}

/** ONNX's own operator, which keeps its gates to itself and so cannot serve a backward pass. */
function fusedGru(x: Value, padding: Value, { input, recurrent, bias }: GruWeights, direction: Direction): Value {
  const [T, B, H] = [x.shape[0]!, x.shape[1]!, fixedSize(recurrent.shape[1])];
  const lengths = cast(reshape(sumTo(subtract(1, padding), [B, 1]), [B]), 'int32');
  const [b, c] = split(bias, 0, [3 * H, H]) as [Value, Value];
  const stacked = [input, recurrent, concat([b, zeros([2 * H]), c], 0)].map((w) => reshape(w, [1, ...w.shape]));
  const attributes = { hidden_size: H, linear_before_reset: 1, direction };
  return reshape(apply('GRU', [x, ...stacked, lengths], { ...x, shape: [T, 1, B, H] }, attributes), [T, B, H]);
}

/**
 * Only the work that needs the neighbouring step is done step by step. Every product with x, and every weight's
 * gradient, is one large matrix product. The gates stay in separate tensors, since splitting one would copy it.
 */
function steppedGru(x: Value, padding: Value, { input, recurrent, bias }: GruWeights, direction: Direction): Value {
  const [T, B, H] = [x.shape[0]!, x.shape[1]!, fixedSize(recurrent.shape[1])];
  const [Wz, Wr, Wn] = split(input, 0, [H, H, H]) as [Value, Value, Value];
  const [Rz, Rr, Rn] = split(recurrent, 0, [H, H, H]) as [Value, Value, Value];
  const [bz, br, bn, c] = split(bias, 0, [H, H, H, H]) as [Value, Value, Value, Value];
  const rows = asRows(x); // [T × B, D]
  const project = (W: Value, plus: Value): Value => reshape(matmul(rows, W, { transposeB: true, plus }), [T, B, H]);
  const held = add(bz, multiply(asRows(padding), HOLD_STATE));
  const projected = { xz: project(Wz, held), xr: project(Wr, br), xn: project(Wn, bn) };

  const saved = scan(zeros([B, H]), projected, direction === 'reverse', (h, { xz, xr, xn }) => {
    const z = elementwise('Sigmoid', matmul(h, transpose(Rz), { plus: xz }));
    const r = elementwise('Sigmoid', matmul(h, transpose(Rr), { plus: xr }));
    const recalled = multiply(r, matmul(h, transpose(Rn), { plus: c }));
    const n = elementwise('Tanh', add(xn, recalled));
    const retained = multiply(z, subtract(h, n));
    const state = add(n, retained);
    const [before, after] = [elementwise('Identity', h), elementwise('Identity', state)];
    return { state, keep: { before, after, z, r, n, recalled, retained } };
  });
  const { before, after, ...gates } = saved;

  return withGradient(after, [x, input, recurrent, bias], (upstream) => {
    // dz, dr and dn are gradients by the gates' logits, and dc by h Rn + c.
    const logits = scan(zeros([B, H]), { upstream, ...gates }, direction === 'forward', (carried, step) => {
      const dh = add(carried, step.upstream);
      const passed = multiply(dh, step.z);
      const renewed = subtract(dh, passed); // dh ⊙ (1 - z)
      const dz = multiply(renewed, step.retained);
      const dn = subtract(renewed, multiply(multiply(renewed, step.n), step.n));
      const dc = multiply(dn, step.r);
      const dr = multiply(subtract(dn, dc), step.recalled);
      return { state: sumOfProducts([dz, dr, dc], [Rz, Rr, Rn], passed), keep: { dz, dr, dn, dc } };
    });
    const [dz, dr, dn, dc] = Object.values(logits).map(asRows) as [Value, Value, Value, Value]; // [T × B, H]
    const byWeights = (ds: Value[], operand: Value): Value[] => ds.map((d) => matmul(d, operand, { transposeA: true }));
    const byBiases = [dz, dr, dn, dc].map((d) => sumTo(d, [H]));
    return [
      reshape(sumOfProducts([dz, dr, dn], [Wz, Wr, Wn]), x.shape),
      concat(byWeights([dz, dr, dn], rows), 0),
      concat(byWeights([dz, dr, dc], asRows(before)), 0),
      concat(byBiases, 0),
    ];
  });
}
