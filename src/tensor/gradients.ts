import { inDependencyOrder, scalar, type Target, type Value } from './graph.js';
import { zeros } from './layout.js';
import { add } from './math.js';
import { formatShape } from './shapes.js';

/** Reverse-mode differentiation: the gradient of a scalar by each of `variables`, as more of the same graph. */
export function gradients(loss: Value, variables: readonly Value[], target: Target): Value[] {
  if (loss.shape.length > 0) throw new TypeError(`The loss must be a scalar, not ${formatShape(loss.shape)}.`);
  const sums = new Map<Value, Value>([[loss, scalar(1)]]);
  for (const value of inDependencyOrder([loss], trackedInputs).reverse()) {
    if (!value.tracked) continue;
    const { inputs, backward } = value.gradient!;
    backward(sums.get(value)!, target).forEach((gradient, i) => {
      const earlier = sums.get(inputs[i]!);
      sums.set(inputs[i]!, earlier ? add(earlier, gradient) : gradient);
    });
  }
  return variables.map((value) => sums.get(value) ?? zeros(value.shape));
}

function trackedInputs({ tracked, gradient, source }: Value): Value[] {
  if (tracked && !gradient && source.kind === 'result') {
    throw new TypeError(`${source.operator.name} has no gradient: give it one with withGradient.`);
  }
  return gradient?.inputs.filter((value) => value.tracked) ?? [];
}
