import { auroc } from '../../evaluation/metrics.js';
import { addOutcome, noOutcomes, type Outcomes } from '../../learners/outcomes.js';
import { sample, seededRandom } from '../../learners/random.js';
import { ForechartError } from '../../platform/errors.js';
import { groupBy } from '../../platform/groups.js';
import { indexesTo, type Labelled } from './table.js';

export interface Fold {
  readonly train: readonly number[];
  readonly test: readonly number[];
}

/** With fewer people of either class, neither the choice of a model nor its calibration means anything. */
const MIN_PEOPLE = 25;

/** Folds by person, each with a like share of those who have the outcome. */
export function stratifiedFolds(examples: readonly Labelled[], folds: number, seed: number): Fold[] {
  const rows = indexesTo(examples.length);
  const people = [...groupBy(rows, (row) => examples[row]!.timeline).values()];
  const shuffled = sample(people, people.length, seededRandom(seed));
  const cases = shuffled.filter((own) => own.some((row) => examples[row]!.occurred));
  const others = shuffled.filter((own) => !own.some((row) => examples[row]!.occurred));
  if (Math.min(cases.length, others.length) < MIN_PEOPLE) {
    const counts = `${cases.length} people with the outcome and ${others.length} without`;
    throw new ForechartError('cannot-train', `The cohort has ${counts} to learn from, and needs ${MIN_PEOPLE} of each`);
  }
  const foldOf = new Uint8Array(rows.length);
  [...cases, ...others].forEach((own, person) => own.forEach((row) => (foldOf[row] = person % folds)));
  return indexesTo(folds).map((fold) => ({
    train: rows.filter((row) => foldOf[row] !== fold),
    test: rows.filter((row) => foldOf[row] === fold),
  }));
}

/** `margins` are those of `rows`, in order. */
export function outcomesOf(margins: ArrayLike<number>, y: Uint8Array, rows = indexesTo(y.length)): Outcomes {
  const outcomes = noOutcomes();
  rows.forEach((row, index) => addOutcome(outcomes, margins[index]!, y[row] === 1));
  return outcomes;
}

export function aurocOf(margins: ArrayLike<number>, y: Uint8Array, rows?: readonly number[]): number {
  return auroc(outcomesOf(margins, y, rows?.slice()))!;
}
