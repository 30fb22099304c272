// Clusters of series that may differ in length: dynamic time warping, and k-medoids on its distances.

/** With a lower mean silhouette, the items are one cluster. */
const MIN_SILHOUETTE = 0.25;
const MAX_ROUNDS = 20;

/** By step, a vector. */
export type Series = readonly (readonly number[])[];
type Distances = readonly (readonly number[])[];

/** Dependent multivariate DTW (Sakoe and Chiba 1978): the mean Euclidean distance along the best symmetric path. */
export function warpedDistance(a: Series, b: Series): number {
  let above = new Float64Array(b.length + 1).fill(Infinity);
  above[0] = 0;
  for (const left of a) {
    const row = new Float64Array(b.length + 1).fill(Infinity);
    b.forEach((right, j) => {
      const cost = Math.sqrt(left.reduce((sum, value, k) => sum + (value - right[k]!) ** 2, 0));
      row[j + 1] = cost + Math.min(above[j]! + cost, above[j + 1]!, row[j]!);
    });
    above = row;
  }
  return above[b.length]! / (a.length + b.length);
}

function leastBy(items: readonly number[], costOf: (item: number) => number): number {
  const costs = items.map(costOf);
  return items[costs.indexOf(Math.min(...costs))]!;
}

const totalOf = (items: readonly number[], costOf: (item: number) => number): number =>
  items.reduce((sum, item) => sum + costOf(item), 0);

/** Starts as PAM does, greedily, so it needs no seed. */
function kMedoids(distances: Distances, k: number): number[][] {
  const items = [...distances.keys()];
  let medoids: number[] = [];
  const costWith = (added: number): number =>
    totalOf(items, (item) => Math.min(...[...medoids, added].map((medoid) => distances[item]![medoid]!)));
  while (medoids.length < k) medoids.push(leastBy(items, costWith));
  for (let round = 1; ; round++) {
    const nearest = items.map((item) => leastBy(medoids, (medoid) => distances[item]![medoid]!));
    const clusters = [...new Set(nearest)].map((medoid) => items.filter((item) => nearest[item] === medoid));
    const moved = clusters.map((own) => leastBy(own, (centre) => totalOf(own, (item) => distances[centre]![item]!)));
    if (round === MAX_ROUNDS || moved.every((medoid) => medoids.includes(medoid))) return clusters;
    medoids = moved;
  }
}

function silhouetteOf(distances: Distances, clusters: readonly (readonly number[])[]): number {
  const widths = clusters.map((own) =>
    totalOf(own, (item) => {
      const total = (cluster: readonly number[]): number => totalOf(cluster, (other) => distances[item]![other]!);
      const within = total(own) / (own.length - 1);
      const beside = Math.min(...clusters.filter((other) => other !== own).map((other) => total(other) / other.length));
      return (beside - within) / Math.max(within, beside) || 0;
    }),
  );
  return widths.reduce((sum, width) => sum + width) / distances.length;
}

/** The indexes in each cluster. Their number, up to `most`, is that with the best silhouette and none under `minSize`. */
export function clusterSeries(
  series: readonly Series[],
  { most, minSize }: { most: number; minSize: number },
): number[][] {
  const distances = series.map(() => series.map(() => 0));
  series.forEach((a, i) => {
    for (let j = 0; j < i; j++) distances[i]![j] = distances[j]![i] = warpedDistance(a, series[j]!);
  });
  let best = { clusters: [[...series.keys()]], silhouette: MIN_SILHOUETTE };
  for (let k = 2; k <= Math.min(most, series.length / minSize); k++) {
    const clusters = kMedoids(distances, k);
    const silhouette = silhouetteOf(distances, clusters);
    if (silhouette > best.silhouette && clusters.every(({ length }) => length >= minSize))
      best = { clusters, silhouette };
  }
  return best.clusters;
}
