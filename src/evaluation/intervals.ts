// 95% intervals where a person may have many rows. Each figure's variance comes from how much each person moves it,
// which takes one pass where a bootstrap takes a thousand.

import { logit, sigmoid } from '../learners/logistic.js';
import { counterOf } from './metrics.js';

export const Z_95 = 1.959964;

export interface Estimate {
  readonly value: number;
  /** Missing where the data show no spread, as when a share is 0 or 1. */
  readonly low?: number;
  readonly high?: number;
}

/** A share's interval is taken in log-odds and a ratio's in logarithms, so that neither passes its bounds. */
export function estimate(value: number, error: number, scale: 'share' | 'ratio' | 'plain'): Estimate {
  const slope = { share: 1 / (value * (1 - value)), ratio: 1 / value, plain: 1 }[scale];
  const reach = Z_95 * error * slope;
  if (!(reach > 1e-9 && reach < Infinity)) return { value };
  const at = (offset: number): number =>
    scale === 'share' ? sigmoid(logit(value) + offset) : scale === 'ratio' ? value * Math.exp(offset) : value + offset;
  return { value, low: at(-reach), high: at(reach) };
}

/** One sum over another. A person's rows must come together. */
export class Ratio {
  top = 0;
  bottom = 0;
  people = 0;
  /** How many people have anything in the top sum, and how many have less there than in the bottom one. */
  peopleWith = 0;
  peopleWithout = 0;
  #person = -1;
  #ownTop = 0;
  #ownBottom = 0;
  #topSquares = 0;
  #products = 0;
  #bottomSquares = 0;

  add(person: number, top: number, bottom = 1): void {
    const isNext = person !== this.#person;
    const a = isNext ? 0 : this.#ownTop;
    const b = isNext ? 0 : this.#ownBottom;
    const c = (this.#ownTop = a + top);
    const d = (this.#ownBottom = b + bottom);
    this.#person = person;
    this.top += top;
    this.bottom += bottom;
    if (isNext) this.people++;
    if (a === 0 && c > 0) this.peopleWith++;
    if (a >= b && c < d) this.peopleWithout++;
    this.#topSquares += c * c - a * a;
    this.#products += c * d - a * b;
    this.#bottomSquares += d * d - b * b;
  }

  get value(): number {
    return this.top / this.bottom;
  }

  /** The delta method's, which for a row a person is the standard error of a mean. */
  get error(): number {
    const { value, people } = this;
    const squares = this.#topSquares - 2 * value * this.#products + value ** 2 * this.#bottomSquares;
    return Math.sqrt((Math.max(0, squares) * people) / (people - 1)) / this.bottom;
  }

  estimate(scale: Parameters<typeof estimate>[2]): Estimate {
    return estimate(this.value, this.error, scale);
  }
}

/** Things of both classes that are ranked, and whose they are. */
export interface Ranked {
  readonly items: Uint32Array;
  /** People are numbered from 0, below this. */
  readonly people: number;
  personOf(this: void, item: number): number;
  isCase(this: void, item: number): boolean;
}

/** A score's two areas. The arrays are by person. */
export interface Influence {
  readonly auroc: number;
  readonly auprc: number;
  /** How much their cases move the AUROC, and how much their other rows do. */
  readonly ofCases: Float64Array;
  readonly ofOthers: Float64Array;
  readonly peopleWith: number;
  readonly peopleWithout: number;
  readonly people: number;
  /** The infinitesimal jackknife's. It takes another pass. */
  auprcError(): number;
}

/** Only the cases, which are few, are sorted. The areas are NaN with one class. */
export function influenceOf({ items, people, personOf, isCase }: Ranked, scoreOf: (item: number) => number): Influence {
  const cases = items.filter(isCase);
  const sorted = Float64Array.from(cases, scoreOf).sort();
  const countAtMost = counterOf(sorted);
  const [positives, negatives] = [cases.length, items.length - cases.length];
  // These are by the number of cases that a score reaches, and hold where that ends a run of tied cases.
  const byReach = (): Float64Array => new Float64Array(positives + 1);
  const [lower, reaching, tying] = [byReach(), byReach(), byReach()];
  for (let end = 1; end <= positives; end++)
    lower[end] = end > 1 && sorted[end - 2] === sorted[end - 1] ? lower[end - 1]! : end - 1;

  const [ofCases, ofOthers] = [new Float64Array(people), new Float64Array(people)];
  const [caseCounts, otherCounts] = [new Uint32Array(people), new Uint32Array(people)];
  for (let i = 0; i < items.length; i++) {
    const item = items[i]!;
    if (isCase(item)) continue;
    const score = scoreOf(item);
    const reached = countAtMost(score);
    const ties = reached > 0 && sorted[reached - 1] === score ? reached - lower[reached]! : 0;
    reaching[reached]!++;
    if (ties > 0) tying[reached]!++;
    const person = personOf(item);
    ofOthers[person]! += (positives - reached + ties / 2) / positives;
    otherCounts[person]!++;
  }

  // `gains` and `losses` are what one more case, or other row, of that reach does to the precisions below it.
  const [placements, precisions, gains, losses] = [byReach(), byReach(), byReach(), byReach()];
  let [below, auroc, auprc] = [0, 0, 0];
  for (let first = 0, end; first < positives; first = end) {
    end = countAtMost(sorted[first]!);
    below += reaching[first]!;
    const flagged = positives - first + negatives - below;
    placements[end] = (below + tying[end]! / 2) / negatives;
    precisions[end] = (positives - first) / flagged;
    gains[end] = gains[first]! + ((end - first) * (1 - precisions[end]!)) / flagged;
    losses[end] = losses[first]! + ((end - first) * precisions[end]!) / flagged;
    auroc += (end - first) * placements[end]!;
    auprc += (end - first) * precisions[end]!;
  }
  [auroc, auprc] = [auroc / positives, auprc / positives];
  for (const item of cases) {
    ofCases[personOf(item)]! += (placements[countAtMost(scoreOf(item))]! - auroc) / positives;
    caseCounts[personOf(item)]!++;
  }
  let [peopleWith, peopleWithout, present] = [0, 0, 0];
  for (let person = 0; person < people; person++) {
    ofOthers[person] = (ofOthers[person]! - otherCounts[person]! * auroc) / negatives;
    peopleWith += Math.sign(caseCounts[person]!);
    peopleWithout += Math.sign(otherCounts[person]!);
    present += Math.sign(caseCounts[person]! + otherCounts[person]!);
  }

  function auprcError(): number {
    const moves = new Float64Array(people);
    for (let i = 0; i < items.length; i++) {
      const item = items[i]!;
      const reached = countAtMost(scoreOf(item));
      moves[personOf(item)]! += isCase(item) ? precisions[reached]! - auprc + gains[reached]! : -losses[reached]!;
    }
    return Math.sqrt(moment(moves, moves, present)) / positives;
  }
  return { auroc, auprc, ofCases, ofOthers, peopleWith, peopleWithout, people: present, auprcError };
}

function moment(x: Float64Array, y: Float64Array, people: number): number {
  return (people / (people - 1)) * x.reduce((sum, value, person) => sum + value * y[person]!, 0);
}

/** Of an AUROC, or of its lead over another's on the same items (Obuchowski 1997). With a row a person, it is DeLong's. */
export function aurocError(own: Influence, other?: Influence): number {
  const [cases, others] = (['ofCases', 'ofOthers'] as const).map((side) =>
    other ? own[side].map((value, person) => value - other[side][person]!) : own[side],
  ) as [Float64Array, Float64Array];
  const variance =
    moment(cases, cases, own.peopleWith) +
    moment(others, others, own.peopleWithout) +
    2 * moment(cases, others, own.people);
  return Math.sqrt(Math.max(0, variance));
}
