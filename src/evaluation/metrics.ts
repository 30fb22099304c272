/** Like `Outcomes`, for scores that are only read. */
export interface Cases {
  readonly positives: readonly number[] | Float32Array;
  readonly negatives: readonly number[] | Float32Array;
}

export interface Areas {
  /** The chance that a positive outscores a negative, a tie counting half. Undefined with one class. */
  readonly auroc?: number;
  /** The area under the precision-recall steps. Undefined with no positives. */
  readonly auprc?: number;
}

/** Both depend only on where the negatives fall among the positives, so only the positives, which are few, are sorted. */
export function areasOf({ positives, negatives }: Cases): Areas {
  const sorted = new Float64Array(positives).sort();
  if (Number.isNaN(sorted.at(-1))) throw new TypeError('A score is NaN');
  // By the number of positives that a negative reaches: all such negatives, and those that tie with the last of them.
  const reaching = new Uint32Array(sorted.length + 1);
  const tying = new Uint32Array(sorted.length + 1);
  for (let i = 0; i < negatives.length; i++) {
    const score = negatives[i]!;
    if (Number.isNaN(score)) throw new TypeError('A score is NaN');
    const reached = countAtMost(sorted, score);
    reaching[reached]!++;
    if (reached > 0 && sorted[reached - 1] === score) tying[reached]!++;
  }

  let [below, wins, precisions] = [0, 0, 0];
  for (let first = 0, end; first < sorted.length; first = end) {
    end = countAtMost(sorted, sorted[first]!);
    below += reaching[first]!;
    const positivesLeft = sorted.length - first;
    wins += (end - first) * (below + tying[end]! / 2);
    precisions += ((end - first) * positivesLeft) / (positivesLeft + negatives.length - below);
  }
  const pairs = sorted.length * negatives.length;
  return {
    auroc: pairs > 0 ? wins / pairs : undefined,
    auprc: sorted.length > 0 ? precisions / sorted.length : undefined,
  };
}

function countAtMost(sorted: Float64Array, value: number, low = 0, high = sorted.length): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const single = new Float32Array(1);
const bits = new Int32Array(single.buffer);

/** The leading bits of a score in single precision, which never fall as it rises. */
function bucketOf(score: number): number {
  single[0] = score;
  return Math.max(0, bits[0]! >> 15);
}

/** Counts the sorted values up to a score, for millions of scores: a table narrows each search to a step or two. */
export function counterOf(sorted: Float64Array): (score: number) => number {
  const first = bucketOf(sorted[0] ?? 0);
  const buckets = bucketOf(sorted.at(-1) ?? 0) - first + 1;
  const starts = new Uint32Array(buckets + 1);
  for (const value of sorted) starts[bucketOf(value) - first + 1]!++;
  for (let bucket = 0; bucket < buckets; bucket++) starts[bucket + 1]! += starts[bucket]!;
  return (score) => {
    const bucket = bucketOf(score) - first;
    if (bucket < 0) return 0;
    return bucket < buckets ? countAtMost(sorted, score, starts[bucket], starts[bucket + 1]) : sorted.length;
  };
}

export function auroc(cases: Cases): number | undefined {
  return areasOf(cases).auroc;
}

/** The share of `targets` among the k best of the `eligible` labels. A tie goes to the earlier label. */
export function recallAt(
  k: number,
  scores: ArrayLike<number>,
  targets: readonly number[],
  eligible: (label: number) => boolean = () => true,
): number {
  const found = targets.filter((target) => {
    let ahead = 0;
    for (let label = 0; label < scores.length && ahead < k; label++) {
      const isAhead = label < target ? scores[label]! >= scores[target]! : scores[label]! > scores[target]!;
      if (isAhead && eligible(label)) ahead++;
    }
    return ahead < k;
  });
  return found.length / targets.length;
}

/** How many of the `eligible` labels must be listed, best first, to take in every target. A tie counts against it. */
export function coverageError(
  scores: ArrayLike<number>,
  targets: readonly number[],
  eligible: (label: number) => boolean = () => true,
): number {
  const lowest = Math.min(...targets.map((target) => scores[target]!));
  let listed = 0;
  for (let label = 0; label < scores.length; label++) if (scores[label]! >= lowest && eligible(label)) listed++;
  return listed;
}

export function mean(values: readonly number[]): number | undefined {
  return values.length > 0 ? values.reduce((sum, value) => sum + value, 0) / values.length : undefined;
}

export function median(values: readonly number[]): number | undefined {
  const sorted = values.toSorted((a, b) => a - b);
  return mean(sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1));
}

/** Predictions of about the same size, and how often they came true. */
export interface Band {
  readonly from: number;
  readonly to: number;
  readonly cases: number;
  readonly predicted: number;
  readonly observed: number;
}

/** `edges` rise from 0 to 1. An empty band is left out. */
export function calibrationBands(groups: Iterable<Cases>, edges: readonly number[]): Band[] {
  const sums = edges.slice(1).map((to, i) => ({ from: edges[i]!, to, cases: 0, predicted: 0, observed: 0 }));
  function add(probability: number, occurred: number): void {
    const band = sums.find(({ to }) => probability < to) ?? sums.at(-1)!;
    band.cases++;
    band.predicted += probability;
    band.observed += occurred;
  }
  for (const { positives, negatives } of groups) {
    for (const probability of positives) add(probability, 1);
    for (const probability of negatives) add(probability, 0);
  }
  return sums
    .filter(({ cases }) => cases > 0)
    .map((band) => ({ ...band, predicted: band.predicted / band.cases, observed: band.observed / band.cases }));
}
