// Operations that normalise along the last axis, with gradients that reuse what the forward pass found.

import { apply, applyMany, floats, integers, scalar, type Value, withGradient } from './graph.js';
import { expand } from './layout.js';
import { add, log, multiply, subtract } from './math.js';
import { fixedSize } from './shapes.js';

/** Keeps a logarithm finite where a probability has underflowed. */
export const TINY = 1e-30;

/** Zero mean and unit variance (Ba et al. 2016). It has no gain or bias, which a linear layer after it would absorb. */
export function layerNorm(x: Value): Value {
  const ones = floats(new Float32Array(fixedSize(x.shape.at(-1))).fill(1));
  const statistic = { ...x, shape: x.shape.with(-1, 1) };
  const signatures = x.tracked ? [x, statistic, statistic] : [x];
  const [y, , inverseDeviation] = applyMany('LayerNormalization', [x, ones], signatures) as [Value, Value, Value];
  const mean = (of: Value): Value => apply('ReduceMean', [of, integers(-1)], statistic);
  return withGradient(y, [x], (upstream) => {
    const along = multiply(y, mean(multiply(upstream, y)));
    return [multiply(subtract(subtract(upstream, along), mean(upstream)), inverseDeviation)];
  });
}

/** It has no gradient: what uses it brings a cheaper one. */
export function softmax(x: Value): Value {
  return apply('Softmax', [x], x);
}

/** Minus the log of each row's probability for its target: [rows, classes] and int32 [rows, 1] → [rows, 1]. */
export function crossEntropy(logits: Value, targets: Value): Value {
  // WebGPU has no LogSoftmax, and the gradient needs the probabilities anyway.
  const chances = softmax(logits);
  const chance = apply('GatherElements', [chances, targets], { ...logits, shape: targets.shape }, { axis: 1 });
  return withGradient(multiply(log(add(chance, TINY)), -1), [logits], (upstream) => {
    const minusOne = expand(scalar(-1), targets.shape);
    const errors = apply('ScatterElements', [chances, targets, minusOne], logits, { axis: 1, reduction: 'add' });
    return [multiply(errors, upstream)];
  });
}
