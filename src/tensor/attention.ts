// Scaled dot-product attention (Vaswani et al. 2017).
// B is the batch, H the heads, d a head's width, and Q and K count the queries and the keys.

import { type Axis, type Value, withGradient } from './graph.js';
import { positionsAlong, reshape, sumTo } from './layout.js';
import { FAR_BELOW } from './masks.js';
import { add, matmul, multiply, relu, subtract } from './math.js';
import { softmax } from './normalize.js';
import { fixedSize } from './shapes.js';

/** What queries attend to. */
export interface Memory {
  /** [B, H, K, d] */
  readonly keys: Value;
  /** [B, H, K, d] */
  readonly values: Value;
  /** Added to the scores [B, H, Q, K]: `FAR_BELOW` where a query may not see a key, and 0 elsewhere. */
  readonly mask: Value;
}

/** softmax(q kᵀ / √d + mask) v: [B, H, Q, d] → [B, H, Q, d]. Every query must see some key. */
export function attention(queries: Value, { keys, values, mask }: Memory): Value {
  const scale = 1 / Math.sqrt(fixedSize(queries.shape[3]));
  const shares = softmax(add(multiply(matmul(queries, keys, { transposeB: true }), scale), mask)); // [B, H, Q, K]
  const result = matmul(shares, values);
  return withGradient(result, [queries, keys, values], (upstream) => {
    // The softmax's Σ shares ⊙ byShares equals Σ upstream ⊙ result, which has d terms in place of K (Dao et al. 2022).
    const expected = sumTo(multiply(upstream, result), result.shape.with(3, 1));
    const byScores = multiply(shares, subtract(matmul(upstream, values, { transposeB: true }), expected));
    return [
      multiply(matmul(byScores, keys), scale),
      multiply(matmul(byScores, queries, { transposeA: true }), scale),
      matmul(shares, upstream, { transposeA: true }),
    ];
  });
}

/** Hides the keys at which `padding` [B, K] is 1. */
export function paddingMask(padding: Value): Value {
  return reshape(multiply(padding, FAR_BELOW), [padding.shape[0]!, 1, 1, padding.shape[1]!]);
}

/** [length, length], which hides the keys after each query. That includes any padding on the right. */
export function causalMask(length: Axis): Value {
  const positions = positionsAlong(length);
  return multiply(relu(subtract(positions, reshape(positions, [length, 1]))), FAR_BELOW);
}
