import type { Random } from '../../learners/random.js';
import type { NextVisitRecipe } from './recipe.js';

/** The rows that one label's model is fitted on. */
export interface RowSample {
  readonly rows: number[];
  readonly y: Uint8Array;
  readonly weights: Float64Array;
}

const [EASY, HARD, POSITIVE] = [0, 1, 2];

/**
 * Keeps every positive and thins the negatives.
 *
 * `under-sample` keeps one negative for each positive, as SCOPE does. `weighted` samples the `hard` negatives apart
 * from the rest, and weights each row by how many it stands for, so the loss is still that of the whole cohort.
 */
export function sampleRows(
  sampling: NextVisitRecipe['sampling'],
  total: number,
  { positives, hard }: { positives: ArrayLike<number>; hard: ArrayLike<number> },
  random: Random,
): RowSample {
  const classes = new Uint8Array(total);
  if (sampling.method === 'weighted') for (let i = 0; i < hard.length; i++) classes[hard[i]!] = HARD;
  for (let i = 0; i < positives.length; i++) classes[positives[i]!] = POSITIVE;
  const left = new Int32Array(3);
  for (let row = 0; row < total; row++) left[classes[row]!]!++;

  let quota = total;
  if (sampling.method === 'under-sample') quota = Math.max(1, positives.length);
  else if (sampling.method === 'weighted') quota = Math.max(sampling.negatives, positives.length);
  const wanted = left.map((size) => Math.min(size, quota));
  const weightOf = Array.from(left, (size, c) => (sampling.method === 'weighted' ? size / wanted[c]! : 1));

  // Systematic sampling from a random start. A person's rows are adjacent and alike, so it reaches more people than
  // a simple random sample does.
  const credit = Float64Array.from([EASY, HARD, POSITIVE], (c) => Math.floor(random() * left[c]!));
  const rows: number[] = [];
  for (let row = 0; row < total; row++) {
    const c = classes[row]!;
    if ((credit[c]! += wanted[c]!) < left[c]!) continue;
    credit[c]! -= left[c]!;
    rows.push(row);
  }
  return {
    rows,
    y: new Uint8Array(rows.map((row) => Number(classes[row] === POSITIVE))),
    weights: new Float64Array(rows.map((row) => weightOf[classes[row]!]!)),
  };
}
