// Tests between two models on the same people. Each p is two-sided.

import jStat from 'jstat';
import { groupBy } from '../platform/groups.js';
import type { Difference, PairedScores } from './bootstrap.js';

export interface Tested extends Difference {
  readonly p: number;
}

const Z_95 = 1.959964;
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** By row, the share of the other class that it is ranked rightly against, a tie counting half. */
function placements(truth: ArrayLike<number>, scores: ArrayLike<number>): number[] {
  const rows = Array.from(truth, (_, row) => row);
  const positives = sum(Array.from(truth));
  const result = rows.map(() => 0);
  let [positivesBelow, negativesBelow] = [0, 0];
  for (const tied of groupBy(
    rows.sort((a, b) => scores[a]! - scores[b]!),
    (row) => scores[row],
  ).values()) {
    const tiedPositives = sum(tied.map((row) => truth[row]!));
    const tiedNegatives = tied.length - tiedPositives;
    for (const row of tied) {
      result[row] = truth[row]
        ? (negativesBelow + tiedNegatives / 2) / (rows.length - positives)
        : 1 - (positivesBelow + tiedPositives / 2) / positives;
    }
    positivesBelow += tiedPositives;
    negativesBelow += tiedNegatives;
  }
  return result;
}

/**
 * The Z test of AUROC(a) − AUROC(b) where a person may have several rows (Obuchowski 1997). With a row each, it is
 * DeLong's. Undefined with fewer than two people of either class.
 */
export function aurocTest({ people, truth, a, b }: PairedScores): Tested | undefined {
  const [ofA, ofB] = [placements(truth, a), placements(truth, b)];
  const clusters = [...groupBy(people.keys(), (row) => people[row]).values()];
  const [positive, negative] = [1, 0].map((label) => {
    const own = clusters.map((rows) => rows.filter((row) => truth[row] === label));
    const totals = own.map((rows) => sum(rows.map((row) => ofA[row]! - ofB[row]!)));
    const rows = sum(own.map(({ length }) => length));
    const difference = sum(totals) / rows;
    const residuals = totals.map((total, cluster) => (total - own[cluster]!.length * difference) / rows);
    return { difference, residuals, people: own.filter(({ length }) => length > 0).length };
  });
  if (Math.min(positive!.people, negative!.people) < 2) return undefined;
  const moment = (x: readonly number[], y: readonly number[], count: number): number =>
    (count / (count - 1)) * sum(x.map((value, cluster) => value * y[cluster]!));
  const variance =
    moment(positive!.residuals, positive!.residuals, positive!.people) +
    moment(negative!.residuals, negative!.residuals, negative!.people) +
    2 * moment(positive!.residuals, negative!.residuals, clusters.length);
  const [{ difference }, error] = [positive!, Math.sqrt(Math.max(0, variance))];
  const p = difference === 0 ? 1 : 2 * jStat.normal.cdf(-Math.abs(difference) / error, 0, 1);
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
  const reach = jStat.studentt.inv(0.975, a.length - 1) * error;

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
  const p = difference === 0 ? 1 : Number.isFinite(statistic) ? 1 - jStat.centralF.cdf(statistic, 1, degrees) : 0;
  return { difference, low: difference - reach, high: difference + reach, p };
}

/** McNemar's exact test, from how many cases each model caught and the other missed. */
export function mcNemar(onlyA: number, onlyB: number): number {
  if (onlyA === onlyB) return 1;
  return Math.min(1, 2 * jStat.ibeta(0.5, Math.max(onlyA, onlyB), Math.min(onlyA, onlyB) + 1));
}
