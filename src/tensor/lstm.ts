// Long short-term memory (Hochreiter and Schmidhuber 1997), with the gates in PyTorch's order:
//
//   i, f, o = σ(x W + b + h R)     g = tanh(x W + b + h R)     c' = f ⊙ c + i ⊙ g     h' = o ⊙ tanh(c')
//
// T is the length, which is fixed, B the batch, D the input's width and H the state's.

import { type Value, withGradient } from './graph.js';
import { asRows, concat, reshape, slice, split, sumTo, transpose, zeros } from './layout.js';
import { add, elementwise, matmul, multiply, subtract, sumOfProducts } from './math.js';
import { scan } from './scan.js';
import { fixedSize } from './shapes.js';

/** The gates are stacked as i, f, g, o. */
export interface LstmWeights {
  /** W: [4H, D] */
  readonly input: Value;
  /** R: [4H, H] */
  readonly recurrent: Value;
  /** b: [4H] */
  readonly bias: Value;
}

type Gates = [i: Value, f: Value, g: Value, o: Value];

/**
 * x [T, B, D] → the hidden state and the memory cell after the last step, each [B, H]. Only `state` has a gradient.
 * As in the GRU, only the work that needs the neighbouring step is done step by step.
 */
export function lstm(x: Value, { input, recurrent, bias }: LstmWeights): { state: Value; cell: Value } {
  const [T, B, H] = [fixedSize(x.shape[0]), x.shape[1]!, fixedSize(recurrent.shape[1])];
  const [W, R, b] = [input, recurrent, bias].map((all) => split(all, 0, [H, H, H, H])) as [Gates, Gates, Gates];
  const rows = asRows(x); // [T × B, D]
  const [xi, xf, xg, xo] = W.map((own, gate) =>
    reshape(matmul(rows, own, { transposeB: true, plus: b[gate] }), [T, B, H]),
  ) as Gates;
  // A scan carries one value, so h and c travel side by side.
  const halves = (pair: Value): [Value, Value] => split(pair, 1, [H, H]) as [Value, Value];
  const last = (steps: Value): Value => reshape(slice(steps, 0, T - 1, T), [B, H]);

  const saved = scan(zeros([B, 2 * H]), { xi, xf, xg, xo }, false, (pair, step) => {
    const [before, remembered] = halves(pair);
    const [i, f, g, o] = [step.xi, step.xf, step.xg, step.xo].map((plus, gate) =>
      elementwise(gate === 2 ? 'Tanh' : 'Sigmoid', matmul(before, transpose(R[gate]!), { plus })),
    ) as Gates;
    const [retained, written] = [multiply(f, remembered), multiply(i, g)];
    const cell = add(retained, written);
    const shown = elementwise('Tanh', cell);
    const state = multiply(o, shown);
    return { state: concat([state, cell], 1), keep: { before, i, f, g, o, retained, written, cell, shown, state } };
  });

  const state = withGradient(last(saved.state), [x, input, recurrent, bias], (upstream) => {
    const { before, i, f, g, o, retained, written, shown, state: h } = saved;
    // The derivatives of c' by the logits of i, f and g, and of h' by the logit of o and by c'.
    const local = {
      byI: multiply(written, subtract(1, i)),
      byF: multiply(retained, subtract(1, f)),
      byG: subtract(i, multiply(written, g)),
      byO: multiply(h, subtract(1, o)),
      byCell: subtract(o, multiply(h, shown)),
      f,
    };
    const logits = scan(concat([upstream, zeros([B, H])], 1), local, true, (pair, step) => {
      const [dh, carried] = halves(pair);
      const dc = add(carried, multiply(dh, step.byCell));
      const keep = {
        i: multiply(dc, step.byI),
        f: multiply(dc, step.byF),
        g: multiply(dc, step.byG),
        o: multiply(dh, step.byO),
      };
      return { state: concat([sumOfProducts(Object.values(keep), R), multiply(dc, step.f)], 1), keep };
    });
    const byLogits = Object.values(logits).map(asRows); // [T × B, H] each
    const stacked = (gradientOf: (byLogit: Value) => Value): Value => concat(byLogits.map(gradientOf), 0);
    return [
      reshape(sumOfProducts(byLogits, W), x.shape),
      stacked((d) => matmul(d, rows, { transposeA: true })),
      stacked((d) => matmul(d, asRows(before), { transposeA: true })),
      stacked((d) => sumTo(d, [H])),
    ];
  });
  return { state, cell: last(saved.cell) };
}
