// AdamW (Loshchilov and Hutter 2019) with PyTorch's constants.

import type { Feeds } from './batches.js';
import { input, type Value } from './graph.js';
import { concat, reshape, sumTo } from './layout.js';
import { add, elementwise, matmul, multiply, subtract } from './math.js';
import { product } from './shapes.js';

const BETA_1 = 0.9;
const BETA_2 = 0.999;
const EPSILON = 1e-8;
const MAX_WARM_UP_STEPS = 100;
const WARM_UP_SHARE = 0.1;
const FINAL_RATE_SHARE = 0.1;

export interface AdamSettings {
  /** The peak of the schedule. */
  readonly learningRate: number;
  /** Applies to matrices. Vectors, such as biases, do not decay. */
  readonly weightDecay: number;
  /** A gradient with a larger norm, taken over all the weights, is scaled down to this. */
  readonly maxGradientNorm: number;
}

/** The weights, and running means of their gradients and squared gradients. */
export const STATE_NAMES = ['weights', 'means', 'squares'] as const;
export type AdamState<T> = Readonly<Record<(typeof STATE_NAMES)[number], T>>;

export function freshState(weights: Float32Array): AdamState<Float32Array> {
  return { weights, means: new Float32Array(weights.length), squares: new Float32Array(weights.length) };
}

/** A straight climb to the peak, then half a cosine down to a tenth of it. Steps count from 0. */
export function scheduledRate(peak: number, step: number, totalSteps: number): number {
  const warmUp = Math.min(MAX_WARM_UP_STEPS, Math.ceil(totalSteps * WARM_UP_SHARE));
  if (step < warmUp) return (peak * (step + 1)) / warmUp;
  const cosine = (1 + Math.cos((Math.PI * (step - warmUp)) / (totalSteps - warmUp))) / 2;
  return peak * (FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * cosine);
}

/** Some parameters, and their state as vectors that hold them end to end. */
export interface AdamGroup extends AdamState<Value> {
  readonly parameters: readonly Value[];
  readonly gradients: readonly Value[];
}

/** Each group's state after one step, and the gradient's norm before clipping. The graph is fed `adamFeeds`. */
export function adamUpdate(
  groups: readonly AdamGroup[],
  { maxGradientNorm }: AdamSettings,
): { readonly states: AdamState<Value>[]; readonly gradientNorm: Value } {
  const fed = (name: string): Value => input(name, 'float32', []);
  const flat = groups.map(({ gradients }) => flatten(gradients));
  const rows = flat.map((gradient) => reshape(gradient, [1, ...gradient.shape]));
  const gradientNorm = elementwise(
    'Sqrt',
    sumTo(
      concat(
        rows.map((row) => matmul(row, row, { transposeB: true })),
        0,
      ),
      [],
    ),
  );
  const excess = elementwise('Relu', subtract(multiply(gradientNorm, 1 / maxGradientNorm), 1));
  const clip = elementwise('Reciprocal', add(excess, 1));

  // Scalars are multiplied first, which saves passes over the vectors.
  const [intoMeans, intoSquares] = [multiply(clip, 1 - BETA_1), multiply(clip, Math.sqrt(1 - BETA_2))];
  const states = groups.map(({ parameters, ...before }, i) => {
    const means = add(multiply(before.means, BETA_1), multiply(flat[i]!, intoMeans));
    const scaled = multiply(flat[i]!, intoSquares);
    const squares = add(multiply(before.squares, BETA_2), multiply(scaled, scaled));
    const direction = elementwise('Div', means, add(elementwise('Sqrt', squares), fed('epsilon')));
    const decayed = flatten(
      parameters.map((value) => (value.shape.length > 1 ? multiply(value, fed('decay')) : value)),
    );
    return { weights: subtract(decayed, multiply(direction, fed('stepSize'))), means, squares };
  });
  return { states, gradientNorm };
}

/** The corrections for the means' start at zero are folded into the step size and epsilon. */
export function adamFeeds(step: number, totalSteps: number, { learningRate, weightDecay }: AdamSettings): Feeds {
  const rate = scheduledRate(learningRate, step, totalSteps);
  const correction = Math.sqrt(1 - BETA_2 ** (step + 1));
  const scalars = {
    stepSize: (rate * correction) / (1 - BETA_1 ** (step + 1)),
    epsilon: EPSILON * correction,
    decay: 1 - rate * weightDecay,
  };
  return Object.fromEntries(
    Object.entries(scalars).map(([name, x]) => [name, { data: Float32Array.of(x), shape: [] }]),
  );
}

function flatten(values: readonly Value[]): Value {
  const vectors = values.map((value) => reshape(value, [product(value.shape)]));
  return concat(vectors, 0);
}
