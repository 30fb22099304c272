// Limited-memory BFGS with a backtracking line search (Nocedal and Wright, Numerical Optimization, algorithm 7.5).

export interface Objective {
  /** Returns the value at `point` and writes the gradient there. */
  evaluate(point: Float64Array, gradient: Float64Array): number;
  /** An approximate inverse of the Hessian at the point last evaluated, applied in place. */
  preconditioner(): (vector: Float64Array) => void;
}

interface Correction {
  readonly step: Float64Array;
  readonly change: Float64Array;
  readonly curvature: number;
}

const MEMORY = 6;
const MAX_ITERATIONS = 500;
const MAX_HALVINGS = 40;
const SUFFICIENT_DECREASE = 1e-4;

/** Minimises a smooth convex function in place, until a step promises to gain less than `tolerance`. */
export function minimise(objective: Objective, point: Float64Array, tolerance: number): void {
  let gradient = new Float64Array(point.length);
  let value = objective.evaluate(point, gradient);
  let precondition = objective.preconditioner();
  let corrections: Correction[] = [];

  for (let iteration = 1; iteration <= MAX_ITERATIONS; iteration++) {
    const direction = inverseHessianTimes(gradient, corrections, precondition);
    const promised = dot(direction, gradient);
    if (!(promised > 2 * tolerance)) return;

    const step = new Float64Array(point.length);
    const nextGradient = new Float64Array(point.length);
    const origin = point.slice();
    let nextValue = Infinity;
    for (let halvings = 0, length = 1; ; halvings++, length /= 2) {
      if (halvings === MAX_HALVINGS) return point.set(origin);
      for (let j = 0; j < point.length; j++) point[j] = origin[j]! + (step[j] = -length * direction[j]!);
      nextValue = objective.evaluate(point, nextGradient);
      if (nextValue <= value - SUFFICIENT_DECREASE * length * promised) break;
    }

    const change = nextGradient.slice();
    addScaled(change, gradient, -1);
    const curvature = dot(step, change);
    if (curvature > 0) corrections = [{ step, change, curvature }, ...corrections.slice(0, MEMORY - 1)];
    // The Hessian moves most in the first steps, so it is looked at again after 1, 2, 4, 8... of them.
    if ((iteration & (iteration - 1)) === 0) {
      precondition = objective.preconditioner();
      if (iteration <= 4) corrections = [];
    }
    [value, gradient] = [nextValue, nextGradient];
  }
}

/** The two-loop recursion. `corrections` has the newest first. */
function inverseHessianTimes(
  gradient: Float64Array,
  corrections: readonly Correction[],
  precondition: (vector: Float64Array) => void,
): Float64Array {
  const result = gradient.slice();
  const alphas = corrections.map(({ step, change, curvature }) => {
    const alpha = dot(step, result) / curvature;
    addScaled(result, change, -alpha);
    return alpha;
  });
  precondition(result);
  for (let i = corrections.length - 1; i >= 0; i--) {
    const { step, change, curvature } = corrections[i]!;
    addScaled(result, step, alphas[i]! - dot(change, result) / curvature);
  }
  return result;
}

function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let j = 0; j < a.length; j++) sum += a[j]! * b[j]!;
  return sum;
}

function addScaled(target: Float64Array, source: Float64Array, factor: number): void {
  for (let j = 0; j < target.length; j++) target[j]! += factor * source[j]!;
}
