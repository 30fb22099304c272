// What only some next-visit models do: rank a chart's own codes beyond the labels, recommend, and generate.

import { sample, seededRandom } from '../learners/random.js';
import type { Model, Scores } from '../scoring/model.js';
import { categoriesOf, type NextVisitExample, partlyEntered } from '../tasks/next-visit.js';
import { mean, recallAt } from './metrics.js';
import type { LabelRates } from './next-visit.js';

export interface Recalls {
  readonly recallAt3?: number;
  readonly recallAt10?: number;
}

export interface RestFigures extends Recalls {
  readonly expectedOverObserved?: number;
}

export interface SetFigures {
  /** Means over visits. */
  readonly precision?: number;
  readonly recall?: number;
  readonly exact?: number;
}

export interface ExtraFigures {
  /** Of all of a visit's categories, labels or not. `share` is how many of them are labels. */
  readonly anyCategory: { readonly share?: number; readonly model: Recalls; readonly ownHistory: Recalls };
  /** With one category of each visit entered: the recall of the rest, and how many are expected for each that comes. */
  readonly recommender?: {
    readonly rows: number;
    readonly model: RestFigures;
    readonly withoutIt: RestFigures;
  };
  readonly generated?: { readonly model: SetFigures; readonly lastVisit: SetFigures };
}

type Scorer = Pick<Model, 'labels' | 'score'>;

interface Tried {
  readonly started: NextVisitExample;
  readonly before: Scores;
  readonly after?: Scores;
  readonly visit?: string[];
}

/** `score` gives what `add` takes, and the plain scores as `before`. */
export function extrasTally(
  model: Scorer,
  rates: readonly LabelRates[],
  recommends: boolean,
): {
  score(this: void, example: NextVisitExample): Promise<Tried>;
  add(example: NextVisitExample, tried: Tried): void;
  figures(): ExtraFigures;
} {
  const { labels } = model;
  const random = seededRandom(1);
  const [ours, own] = [recallTally(), recallTally()];
  const [told, untold] = [restTally(labels), restTally(labels)];
  const [generated, repeated] = [setTally(), setTally()];
  let [labelled, all, generates, withMore] = [0, 0, false, 0];
  return {
    async score(example) {
      const started = partlyEntered(example, labels, sample(categoriesOf(example.diagnoses), 1, random));
      const before = await model.score(example.timeline, example);
      const after = recommends ? await model.score(example.timeline, started) : undefined;
      return { started, before, after, visit: await before.generate?.() };
    },
    add(example, { started, before, after, visit }) {
      const came = categoriesOf(example.diagnoses);
      const history = ownHistoryOf(example, labels, rates);
      ours.add(
        before.probabilities,
        came.map((code) => before.codes.indexOf(code)),
      );
      own.add(
        history.points,
        came.map((code) => history.codes.indexOf(code)),
      );
      labelled += example.positives.length;
      all += came.length;
      if (after) {
        told.add(started, after.probabilities);
        untold.add(started, before.probabilities);
        withMore += Number(started.positives.length > 0);
      }
      if (visit) {
        generates = true;
        generated.add(visit, came);
        repeated.add(history.last, came);
      }
    },
    figures: () => ({
      anyCategory: { share: all > 0 ? labelled / all : undefined, model: ours.figures(), ownHistory: own.figures() },
      ...(recommends && { recommender: { rows: withMore, model: told.figures(), withoutIt: untold.figures() } }),
      ...(generates && { generated: { model: generated.figures(), lastVisit: repeated.figures() } }),
    }),
  };
}

/** The main report's baseline, with the person's other categories after the labels. */
function ownHistoryOf(
  example: NextVisitExample,
  labels: readonly string[],
  rates: readonly LabelRates[],
): { codes: string[]; points: number[]; last: string[] } {
  const days = example.earlierDiagnoses().map(categoriesOf);
  const last = days.at(-1)!;
  const [codes, points] = [[...labels], rates.map(({ newPrevalence = 0 }) => newPrevalence)];
  for (const code of [...days.flat(), ...last, ...last]) {
    const index = codes.includes(code) ? codes.indexOf(code) : codes.push(code) - 1;
    points[index] = (points[index] ?? 0) + 1;
  }
  return { codes, points, last };
}

/** The labels that a visit has beside those entered. */
function restTally(labels: readonly string[]): {
  add(example: NextVisitExample, probabilities: ArrayLike<number>): void;
  figures(): RestFigures;
} {
  const recalls = recallTally();
  let [expected, observed] = [0, 0];
  return {
    add({ entered = [], positives }, probabilities) {
      const given = categoriesOf(entered);
      const rest = labels.map((code, label) => (given.includes(code) ? 0 : probabilities[label]!));
      if (positives.length > 0) recalls.add(rest, positives);
      expected += rest.reduce((sum, probability) => sum + probability);
      observed += positives.length;
    },
    figures: () => ({ ...recalls.figures(), expectedOverObserved: observed > 0 ? expected / observed : undefined }),
  };
}

/** A target of -1 was not ranked at all. */
function recallTally(): { add(scores: ArrayLike<number>, targets: readonly number[]): void; figures(): Recalls } {
  const [at3, at10]: [number[], number[]] = [[], []];
  return {
    add(scores, targets) {
      const ranked = targets.filter((target) => target >= 0);
      const within = (k: number): number =>
        ranked.length > 0 ? (recallAt(k, scores, ranked) * ranked.length) / targets.length : 0;
      at3.push(within(3));
      at10.push(within(10));
    },
    figures: () => ({ recallAt3: mean(at3), recallAt10: mean(at10) }),
  };
}

function setTally(): { add(said: readonly string[], came: readonly string[]): void; figures(): SetFigures } {
  const [precisions, recalls]: [number[], number[]] = [[], []];
  return {
    add(said, came) {
      const right = said.filter((code) => came.includes(code)).length;
      precisions.push(right / Math.max(1, said.length));
      recalls.push(right / came.length);
    },
    figures: () => ({
      precision: mean(precisions),
      recall: mean(recalls),
      exact: mean(precisions.map((precision, row) => Number(precision === 1 && recalls[row] === 1))),
    }),
  };
}
