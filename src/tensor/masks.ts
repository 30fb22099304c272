// Masks that hide padding, and masks that drop elements at random.

import { apply, constant, indices, input, integers, type Value } from './graph.js';
import { cast, expand, reshape } from './layout.js';
import { add, elementwise, max, multiply } from './math.js';
import { product, sizeArithmetic, sizesOf } from './shapes.js';
import type { Feeds, Random } from './batches.js';

/** Added to a score, this takes it out of any maximum or softmax. */
export const FAR_BELOW = -1e30;

/** A prime, so that rows of any width go this many rows without repeating a mask. */
const NOISE_LENGTH = 65_521;

/** int32 ids [...] → [..., 1], which is 1 at the padding id 0, and 0 elsewhere. */
export function paddingOf(ids: Value): Value {
  const isPadding = elementwise('Equal', ids, indices([0], []));
  return reshape(cast(isPadding, 'float32'), [...ids.shape, 1]);
}

/** The largest value outside the padding: [length, batch, width] and [length, batch, 1] → [batch, width]. */
export function maxOverTime(x: Value, padding: Value): Value {
  return max(add(x, multiply(padding, FAR_BELOW)), 0);
}

export interface Dropout {
  /** Zeroes each element with the chance `rate`, and scales the rest to keep the mean. */
  readonly drop: (x: Value, rate: number) => Value;
  /** What the graph must be fed to draw one step's masks. */
  readonly draw: (random: Random) => Feeds;
}

/**
 * ONNX's own Dropout keeps a generator that a checkpoint cannot save, and leaves a GPU for the CPU.
 * Here a ring of noise is part of the graph, each mask is a stretch of it, and a step is fed only where each begins.
 */
export function createDropout(random: Random): Dropout {
  const noise = Float32Array.from({ length: NOISE_LENGTH }, random);
  const rings = new Map<number, Value>();
  const starts: string[] = [];

  function ringFor(rate: number): Value {
    if (!rings.has(rate)) {
      rings.set(rate, constant({ data: noise.map((u) => (u < rate ? 0 : 1 / (1 - rate))), shape: [NOISE_LENGTH] }));
    }
    return rings.get(rate)!;
  }

  function drop(x: Value, rate: number): Value {
    if (rate === 0) return x;
    const name = `dropout${starts.length}`;
    starts.push(name);
    const start = input(name, 'int64', [1]);
    const count = product(x.shape);
    const end = sizeArithmetic('Add', start, sizesOf([count]));
    const turns = sizeArithmetic('Add', sizeArithmetic('Div', end, integers(NOISE_LENGTH)), integers(1));
    const repeated = expand(ringFor(rate), [{ name: `${name}.turns`, size: () => turns }, NOISE_LENGTH]);
    const unrolled = reshape(repeated, [product(repeated.shape)]);
    return multiply(x, reshape(apply('Slice', [unrolled, start, end], { ...x, shape: [count] }), x.shape));
  }

  function draw(stepRandom: Random): Feeds {
    const drawStart = (): BigInt64Array => BigInt64Array.of(BigInt(Math.floor(stepRandom() * NOISE_LENGTH)));
    return Object.fromEntries(starts.map((name) => [name, { data: drawStart(), shape: [1] }]));
  }

  return { drop, draw };
}
