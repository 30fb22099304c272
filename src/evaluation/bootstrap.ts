// Whether one model ranks better than another, by the paired percentile bootstrap over people.

import { binOf } from '../learners/bins.js';
import { type Random, seededRandom } from '../learners/random.js';
import { ForechartError } from '../platform/errors.js';
import { mean } from './metrics.js';

/** By row: whose it is, whether the event came (1 or 0), and each model's score. */
export interface PairedScores {
  readonly people: readonly (string | number)[];
  readonly truth: ArrayLike<number>;
  readonly a: ArrayLike<number>;
  readonly b: ArrayLike<number>;
}

export interface Difference {
  readonly difference: number;
  readonly low: number;
  readonly high: number;
}

/** Takes how many times each person was drawn. NaN when that leaves one class. */
type WeightedAuroc = (copies: Int32Array) => number;

/**
 * The mean over tasks of AUROC(a) − AUROC(b), and its 95% interval. A draw of people serves every task, and brings all
 * of a person's rows. A task with one class, in the data or in a draw, is left out of that mean.
 */
export function pairedBootstrap(
  tasks: readonly PairedScores[],
  { draws, seed }: { readonly draws: number; readonly seed: number },
): Difference {
  const numbers = new Map<string | number, number>();
  const aurocs = tasks.map(({ people, truth, a, b }) => {
    for (const person of people) if (!numbers.has(person)) numbers.set(person, numbers.size);
    const owners = people.map((person) => numbers.get(person)!);
    return { a: weightedAuroc(owners, truth, a), b: weightedAuroc(owners, truth, b) };
  });
  const copies = new Int32Array(numbers.size).fill(1);
  const meanDifference = (): number | undefined =>
    mean(aurocs.map(({ a, b }) => a(copies) - b(copies)).filter((gap) => !Number.isNaN(gap)));

  const difference = meanDifference();
  if (difference === undefined) {
    throw new ForechartError('invalid-input', 'Models can be compared only on a task with rows of both classes.');
  }
  const random = seededRandom(seed);
  const differences = new Float64Array(draws);
  for (let draw = 0; draw < draws;) {
    drawPeople(copies, random);
    const drawn = meanDifference();
    if (drawn !== undefined) differences[draw++] = drawn;
  }
  differences.sort();
  const tail = Math.floor(0.025 * draws);
  return { difference, low: differences[tail]!, high: differences[draws - 1 - tail]! };
}

function drawPeople(copies: Int32Array, random: Random): void {
  copies.fill(0);
  for (let i = 0; i < copies.length; i++) copies[Math.floor(random() * copies.length)]!++;
}

/** Sorts once. After that a draw needs only running totals of the negatives, read at each positive's place among them. */
function weightedAuroc(owners: readonly number[], truth: ArrayLike<number>, scores: ArrayLike<number>): WeightedAuroc {
  if (truth.length !== owners.length || scores.length !== owners.length) throw new TypeError('The lengths differ');
  const rows = [...owners.keys()];
  if (rows.some((r) => Number.isNaN(scores[r]))) throw new TypeError('A score is NaN');
  const positives = rows.filter((r) => truth[r]);
  const negatives = rows.filter((r) => !truth[r]).sort((r, s) => scores[r]! - scores[s]!);
  const rising = negatives.map((r) => scores[r]!);
  const falling = rising.map((score) => -score).reverse();
  const below = Int32Array.from(positives, (r) => binOf(rising, scores[r]!));
  const notAbove = Int32Array.from(positives, (r) => negatives.length - binOf(falling, -scores[r]!));
  const positiveOwners = Int32Array.from(positives, (r) => owners[r]!);
  const negativeOwners = Int32Array.from(negatives, (r) => owners[r]!);
  const totals = new Int32Array(negatives.length + 1);
  return (copies) => {
    let negativeCount = 0;
    for (let n = 0; n < negativeOwners.length; n++) totals[n + 1] = negativeCount += copies[negativeOwners[n]!]!;
    let positiveCount = 0;
    let wins = 0;
    for (let p = 0; p < positiveOwners.length; p++) {
      const count = copies[positiveOwners[p]!]!;
      positiveCount += count;
      wins += (count * (totals[below[p]!]! + totals[notAbove[p]!]!)) / 2;
    }
    return wins / (positiveCount * negativeCount);
  };
}
