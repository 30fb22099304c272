// Tests between two models on the same people. Each p is two-sided.

import { createRequire } from 'node:module';
import type JStat from 'jstat';
import { once } from '../platform/memo.js';
import type { Difference, PairedScores } from './bootstrap.js';
import { aurocError, influenceOf, Z_95 } from './intervals.js';

/** Few commands need it, and every one that reports would otherwise wait for it to load. */
const jStat = once(() => createRequire(import.meta.url)('jstat') as typeof JStat);

export interface Tested extends Difference {
  readonly p: number;
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/**
 * The Z test of AUROC(a) − AUROC(b) where a person may have several rows (Obuchowski 1997). With a row each, it is
 * DeLong's. Undefined with fewer than two people of either class.
 */
export function aurocTest({ people, truth, a, b }: PairedScores): Tested | undefined {
  const numbers = new Map([...new Set(people)].map((person, number) => [person, number]));
  const ranked = {
    items: Uint32Array.from(people.keys()),
    people: numbers.size,
    personOf: (row: number) => numbers.get(people[row]!)!,
    isCase: (row: number) => truth[row] === 1,
  };
  const [ofA, ofB] = [influenceOf(ranked, (row) => a[row]!), influenceOf(ranked, (row) => b[row]!)];
  if (Math.min(ofA.peopleWith, ofA.peopleWithout) < 2) return undefined;
  const [difference, error] = [ofA.auroc - ofB.auroc, aurocError(ofA, ofB)];
  const p = difference === 0 ? 1 : 2 * jStat().normal.cdf(-Math.abs(difference) / error, 0, 1);
  return { difference, low: difference - Z_95 * error, high: difference + Z_95 * error, p };
}

/**
 * The F test of two counts for each person, by a Poisson model with a level for each person and a free dispersion. The
 * interval is Student's, for the mean difference. Undefined with fewer than two people who have any count.
 */
export function countsTest(a: readonly number[], b: readonly number[]): Tested | undefined {
  const counted = [...a.keys()].filter((person) => a[person]! + b[person]! > 0);
  if (counted.length < 2) return undefined;
  const differences = a.map((count, person) => count - b[person]!);
  const difference = sum(differences) / a.length;
  const error = Math.sqrt(sum(differences.map((value) => (value - difference) ** 2)) / (a.length - 1) / a.length);
  const reach = jStat().studentt.inv(0.975, a.length - 1) * error;

  // Given a person's total, their count under `a` is binomial with one share for all.
  const share = sum(a) / (sum(a) + sum(b));
  const term = (total: number, part: number): number => (total > 0 ? total * Math.log(2 * part) : 0);
  const deviance = 2 * (term(sum(a), share) + term(sum(b), 1 - share));
  // Where one model never warns, its share gives no variance, and the even share that is being tested stands in.
  const fitted = share > 0 && share < 1 ? share : 0.5;
  const pearson = counted.map((person) => {
    const total = a[person]! + b[person]!;
    return (a[person]! - total * fitted) ** 2 / (total * fitted * (1 - fitted));
  });
  const degrees = counted.length - 1;
  const statistic = deviance / (sum(pearson) / degrees);
  const p = difference === 0 ? 1 : Number.isFinite(statistic) ? 1 - jStat().centralF.cdf(statistic, 1, degrees) : 0;
  return { difference, low: difference - reach, high: difference + reach, p };
}

/** McNemar's exact test, from how many cases each model caught and the other missed. */
export function mcNemar(onlyA: number, onlyB: number): number {
  if (onlyA === onlyB) return 1;
  return Math.min(1, 2 * jStat().ibeta(0.5, Math.max(onlyA, onlyB), Math.min(onlyA, onlyB) + 1));
}
