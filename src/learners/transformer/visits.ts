// A history of visits as one row of integers, and that row as a graph reads it.

import { type Axis, input, integers, type Value } from '../../tensor/graph.js';
import { cast, reshape, split } from '../../tensor/layout.js';
import { subtract } from '../../tensor/math.js';
import { product, sizeArithmetic, sizesOf } from '../../tensor/shapes.js';

export interface Visits {
  /** Tokens with no visit or time, such as age and sex. */
  readonly context: readonly number[];
  /** Oldest first, each with its codes in order of priority. A visit without codes is skipped. */
  readonly visits: readonly { readonly codes: readonly number[]; readonly daysAgo: number }[];
}

// The id 0 is padding.
/** Opens every row, so that none is empty. An encoder alone predicts from its state. */
export const SUMMARY = 1;
export const MASK = 2;
/** The decoder's first input. */
export const START = 3;
export const END = 4;
export const FIRST_CODE_ID = 5;

/** A token is its id, its visit's number, and 1 + its days before the last visit. None of them is 0. */
export const FIELDS = 3;

/** The visit number of the summary token and the context. The last visit has the next, and the count goes back from there. */
export const NO_VISIT = 1;

/** float32 holds every whole number up to here. */
const MAX_DAYS = 2 ** 24 - 1;

/** One row for the engine. Past `maxTokens` the oldest visits go, and of a visit that fits in part, its last codes. */
export function packVisits({ context, visits }: Visits, { maxTokens }: { readonly maxTokens: number }): Int32Array {
  const head = [SUMMARY, ...context].slice(0, maxTokens);
  const coded = visits.filter(({ codes }) => codes.length > 0);
  const count = Math.min(
    maxTokens,
    coded.reduce((total, { codes }) => total + codes.length, head.length),
  );
  const row = new Int32Array(count * FIELDS);
  const put = (position: number, id: number, visit: number, days: number): void => {
    row[position * FIELDS] = id;
    row[position * FIELDS + 1] = visit;
    row[position * FIELDS + 2] = 1 + days;
  };
  head.forEach((id, position) => put(position, id, NO_VISIT, 0));
  for (let back = 1, end = count; end > head.length; back++) {
    const { codes, daysAgo } = coded.at(-back)!;
    const days = Math.round(daysAgo - coded.at(-1)!.daysAgo);
    if (!(days >= 0 && days <= MAX_DAYS))
      throw new TypeError('Visits must come oldest first, each with a finite daysAgo.');
    const start = Math.max(head.length, end - codes.length);
    for (let i = start; i < end; i++) put(i, codes[i - start]!, NO_VISIT + back, days);
    end = start;
  }
  return row;
}

/** Each is [N, 1], for N tokens. */
export interface Tokens {
  /** int32 */
  readonly ids: Value;
  /** int32 */
  readonly visits: Value;
  /** float32, before the last visit */
  readonly days: Value;
}

/** Takes int32 [N, FIELDS] apart. */
export function tokensOf(rows: Value): Tokens {
  const [ids, visits, days] = split(rows, 1, [1, 1, 1]) as [Value, Value, Value];
  return { ids, visits, days: subtract(cast(days, 'float32'), 1) };
}

/** The input `tokens`, which is packed rows with 0 after their ends, as the B × T tokens of a grid. */
export function packedInput(): { tokens: Tokens; grid: [B: Axis, T: Axis] } {
  const packed = input('tokens', 'int32', ['batch', 'length']);
  const size = (): Value => sizeArithmetic('Div', sizesOf(packed.shape.slice(1)), integers(FIELDS));
  const grid: [Axis, Axis] = [packed.shape[0]!, { name: 'positions', size }];
  return { tokens: tokensOf(reshape(packed, [product(grid), FIELDS])), grid };
}
