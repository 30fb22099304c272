import { type OnsetChart, onsetChart } from '../../features/onset/chart.js';
import { sample, seededRandom } from '../../learners/random.js';
import { ForechartError } from '../../platform/errors.js';
import type { OnsetExample } from '../../tasks/onset/examples.js';
import { countPeople } from '../design.js';
import type { OnsetRecipe } from './recipe.js';

export const UNKNOWN = -1;

/** The rows of one split. */
export interface Rows {
  readonly examples: readonly OnsetExample[];
  readonly charts: readonly OnsetChart[];
  /** rows × outcomes: 1, 0 or `UNKNOWN`. */
  readonly labels: Int8Array;
  /** The same, less the negatives that down-sampling leaves out of fitting. */
  readonly sampled: Int8Array;
}

export interface OnsetData {
  readonly outcomes: readonly string[];
  readonly train: Rows;
  readonly tuning: Rows;
  /** How many training people have each code. */
  readonly peopleWith: ReadonlyMap<string, number>;
  readonly people: number;
  isKnown(this: void, code: string): boolean;
}

/** The rows that have a label for this outcome. */
export function rowsWith(labels: Int8Array, outcomes: number, outcome: number): number[] {
  const rows: number[] = [];
  for (let row = 0; row * outcomes < labels.length; row++)
    if (labels[row * outcomes + outcome] !== UNKNOWN) rows.push(row);
  return rows;
}

function rowsOf(examples: readonly OnsetExample[], split: string, recipe: OnsetRecipe): Rows {
  const outcomes = Object.keys(recipe.onset.outcomes);
  const width = outcomes.length;
  const labels = new Int8Array(examples.length * width).map((_, cell) => {
    const truth = examples[Math.floor(cell / width)]!.truth[cell % width];
    return truth === undefined ? UNKNOWN : Number(truth);
  });
  const sampled = labels.slice();
  const random = seededRandom(recipe.seed);
  outcomes.forEach((code, outcome) => {
    const cells = rowsWith(labels, width, outcome).map((row) => row * width + outcome);
    const negatives = cells.filter((cell) => labels[cell] === 0);
    const onsets = cells.length - negatives.length;
    if (onsets === 0 || negatives.length === 0) {
      const fault =
        cells.length === 0 ? 'nobody left to predict for' : `only one class: ${onsets} onsets in ${cells.length} rows`;
      throw new ForechartError('cannot-train', `For ${code}, the ${split} split has ${fault}`);
    }
    const surplus = negatives.length - Math.ceil(onsets * (recipe.negativesPerPositive ?? Infinity));
    if (surplus > 0) for (const cell of sample(negatives, surplus, random)) sampled[cell] = UNKNOWN;
  });
  return {
    examples,
    labels,
    sampled,
    charts: examples.map(({ timeline, at }) => onsetChart(timeline, at, recipe.inputs)),
  };
}

export function prepareData(
  train: readonly OnsetExample[],
  tuning: readonly OnsetExample[],
  recipe: OnsetRecipe,
): OnsetData {
  const rows = rowsOf(train, 'train', recipe);
  const peopleWith = countPeople(train, (row) => rows.charts[row]!.trails.map(({ token }) => token));
  return {
    outcomes: Object.keys(recipe.onset.outcomes),
    train: rows,
    tuning: rowsOf(tuning, 'tuning', recipe),
    peopleWith,
    people: new Set(train.map(({ timeline }) => timeline)).size,
    // A code that few people have teaches little, and could point to one of them.
    isKnown: (code) => (peopleWith.get(code) ?? 0) >= recipe.minPeoplePerFeature,
  };
}
