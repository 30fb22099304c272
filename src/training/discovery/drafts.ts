// The step that the paper leaves to an analyst, as a first draft: for each cluster, the declared feature that best
// tells it from the other rows and predicts the outcome. It is chosen on `train`, and must then hold on `tuning`.

import { isDeepStrictEqual } from 'node:util';
import { hasValues, type TemporalFeature } from '../../features/temporal/declared.js';
import { groupBy } from '../../platform/groups.js';
import { memoize } from '../../platform/memo.js';
import { candidatesFor } from './candidates.js';
import type { Cluster } from './clusters.js';
import { sortedValues } from './grid.js';
import { gainOn } from './scores.js';
import { measure, rateOf, type Study } from './study.js';

/** The chance of confirming any draft where there is nothing to find, shared among the drafts (Bonferroni). */
const SIGNIFICANCE = 0.01;
/** Features of one attribute whose ranks correlate this well say the same thing. */
const SAME_CORRELATION = 0.7;
/** The least AUROC with which a feature tells a cluster from all the training rows. */
const MIN_SEPARATION = 0.65;

export interface Draft {
  readonly feature: TemporalFeature;
  /** Which of its values go with the outcome. */
  readonly risk: 'high' | 'low';
  readonly tuningAuroc: number;
  readonly confirmed: boolean;
  /** Whether one of the task's libraries has it already. */
  readonly declared: boolean;
  /** Those that it describes, from the most surely at high risk to the most surely at low. */
  readonly clusters: Cluster[];
}

interface Candidate {
  readonly feature: TemporalFeature;
  /** By training and tuning row: its rank among the training rows, from -½ to ½. Unknown is 0. */
  readonly ranks: Float32Array;
  /** Its AUROC for the outcome on `train`, less a half. */
  readonly gain: number;
}

function ranksOf(values: Float32Array, trainRows: number): Float32Array {
  const sorted = values
    .subarray(0, trainRows)
    .filter((value) => !Number.isNaN(value))
    .sort();
  function countBelow(value: number, orEqual: boolean): number {
    let low = 0;
    for (let high = sorted.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (sorted[middle]! < value || (orEqual && sorted[middle] === value)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
  return values.map((value) =>
    Number.isNaN(value) ? 0 : (countBelow(value, false) + countBelow(value, true) - sorted.length) / (2 * trainRows),
  );
}

const meanRank = (ranks: Float32Array, rows: readonly number[]): number =>
  rows.reduce((sum, row) => sum + ranks[row]!, 0) / rows.length;

function correlationOf(a: Float32Array, b: Float32Array): number {
  const dot = (x: Float32Array, y: Float32Array): number => x.reduce((sum, value, row) => sum + value * y[row]!, 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

/** By cluster. Each distinct declaration is measured once, by the code that `train` measures it with. */
function measuredCandidates(study: Study, clusters: readonly Cluster[]): Candidate[][] {
  const { grids, splits, examples } = study;
  const sortedOf = memoize((key) => {
    const grid = grids.find(({ tracks }) => tracks.some((track) => track.key === key))!;
    return sortedValues(
      grid.tracks.find((track) => track.key === key)!,
      grid,
      splits.train.length,
    );
  });
  const lists = clusters.map((cluster) => candidatesFor(cluster, sortedOf));
  const features = [...new Map(lists.flat().map((feature) => [JSON.stringify(feature), feature])).values()];
  const columns = measure(features, examples.slice(0, splits.train.length + splits.tuning.length), study);
  const positives = splits.train.filter((row) => examples[row]!.occurred);
  const measured = new Map(
    features.map((feature, index) => {
      const ranks = columns[index]!;
      ranks.set(ranksOf(ranks, splits.train.length));
      const gain = meanRank(ranks, positives) / (1 - positives.length / splits.train.length);
      return [JSON.stringify(feature), { feature, ranks, gain }];
    }),
  );
  return lists.map((list) => list.map((feature) => measured.get(JSON.stringify(feature))!));
}

/** A cluster at high risk must lie on the feature's risky side, and one at low risk on the other. */
function bestFor(cluster: Cluster, candidates: readonly Candidate[], baseRate: number): Candidate | undefined {
  let best: { candidate?: Candidate; merit: number } = { merit: 0 };
  for (const candidate of candidates) {
    const { feature, ranks, gain } = candidate;
    // A rule gives results beyond a level as a reason, and never their absence.
    if ((feature.atLeast ?? feature.atMost) !== undefined && gain < 0) continue;
    const separation = meanRank(ranks, cluster.rows);
    const merit = separation * gain * Math.sign(cluster.outcomeRate - baseRate);
    if (0.5 + Math.abs(separation) >= MIN_SEPARATION && merit > best.merit) best = { candidate, merit };
  }
  return best.candidate;
}

/** What a feature measures, whatever it is called. */
const definitionOf = ({
  of,
  measure,
  last,
  until,
  to,
  atLeast,
  atMost,
  per,
  minusPrevious,
}: TemporalFeature): unknown[] => [
  [of, measure, last, until, to, atLeast, atMost],
  [per ?? '1 day', minusPrevious ?? false],
];

/** The strongest first. A cluster that no candidate describes is in none. `library` holds the task's features. */
export function draftFeatures(
  study: Study,
  clusters: readonly Cluster[],
  library: readonly TemporalFeature[],
): Draft[] {
  const baseRate = rateOf(study, study.splits.train);
  const candidates = measuredCandidates(study, clusters);
  const chosen = [...groupBy(clusters, (cluster) => bestFor(cluster, candidates[clusters.indexOf(cluster)]!, baseRate))]
    .flatMap(([candidate, own]) => (candidate ? { ...candidate, own } : []))
    .sort((a, b) => Math.abs(b.gain) - Math.abs(a.gain));
  const distinct: typeof chosen = [];
  for (const one of chosen) {
    const same = distinct.find(
      ({ feature, ranks }) =>
        feature.of === one.feature.of && Math.abs(correlationOf(ranks, one.ranks)) >= SAME_CORRELATION,
    );
    if (same) same.own.push(...one.own);
    else distinct.push(one);
  }

  const excessOf = ({ outcomeRate, rows }: Cluster): number => (outcomeRate - baseRate) * Math.sqrt(rows.length);
  const names = new Set(library.map(({ name }) => name));
  return distinct.map(({ feature, ranks, gain, own }) => {
    const risk = gain > 0 ? 'high' : 'low';
    const { difference = 0, p = 1 } =
      gainOn(
        study,
        'tuning',
        ranks.map((rank) => rank * Math.sign(gain)),
      ) ?? {};
    const declared = library.find((other) => isDeepStrictEqual(definitionOf(other), definitionOf(feature)));
    let { name } = feature;
    for (let copy = 2; names.has(name); copy++) name = `${feature.name} (${copy})`;
    names.add(name);
    // Where the library says which values are a reason for risk, that is clinical judgement, and it stands.
    const attribute = study.attributes[feature.of]!;
    const isOpen = hasValues(attribute) && attribute.risk === undefined;
    return {
      feature: declared ?? { ...feature, name, ...(isOpen && { risk }) },
      risk,
      tuningAuroc: 0.5 + difference,
      confirmed: difference > 0 && p < SIGNIFICANCE / distinct.length,
      declared: declared !== undefined,
      clusters: own.sort((a, b) => excessOf(b) - excessOf(a)),
    };
  });
}
