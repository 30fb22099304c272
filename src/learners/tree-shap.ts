// TreeSHAP: Lundberg, Erion and Lee, "Consistent Individualized Feature Attribution for Tree Ensembles", algorithm 2.

import { childTaken, LEAF, type Tree } from './tree.js';

/** A column that was split on between the root and here. */
interface Split {
  readonly column: number;
  /** The share of the cover that comes this way when the column is unknown. */
  readonly zero: number;
  /** 1 if the row itself comes this way, else 0. */
  readonly one: number;
}

/** A tree with this many splits has at most 256 explanations, which are worth keeping. */
const MAX_SPLITS_KEPT = 8;

/**
 * Returns a function that adds one tree's exact SHAP values for the row `x` to `phi`. They depend only on the way that
 * the row goes at each split, so a small tree, as boosting grows them, works each case out once.
 */
export function treeExplainer(tree: Tree): (x: Float32Array, phi: Float64Array) => void {
  const splits = [...tree.column.keys()].filter((node) => tree.column[node] !== LEAF);
  if (splits.length > MAX_SPLITS_KEPT)
    return (x, phi) => creditColumns(tree, x, (column, value) => (phi[column]! += value));

  const columns = [...new Set(splits.map((node) => tree.column[node]!))];
  const kept: number[][] = [];
  return (x, phi) => {
    let ways = 0;
    for (const node of splits) ways = 2 * ways + Number(childTaken(tree, node, x) === tree.left[node]);
    let values = kept[ways];
    if (!values) {
      const sums = (values = kept[ways] = columns.map(() => 0));
      creditColumns(tree, x, (column, value) => (sums[columns.indexOf(column)]! += value));
    }
    for (let i = 0; i < columns.length; i++) phi[columns[i]!]! += values[i]!;
  };
}

function creditColumns(tree: Tree, x: Float32Array, credit: (column: number, value: number) => unknown): void {
  /** `weights[i]` is the Shapley weight of the subsets of `path` that have i members. */
  function visit(node: number, path: readonly Split[], weights: readonly number[]): void {
    const column = tree.column[node]!;
    if (column === LEAF) {
      for (const split of path) {
        const weight = unwind(weights, split).reduce((sum, w) => sum + w, 0);
        credit(split.column, weight * (split.one - split.zero) * tree.value[node]!);
      }
      return;
    }
    const earlier = path.find((split) => split.column === column);
    const otherSplits = earlier ? path.filter((split) => split !== earlier) : path;
    const otherWeights = earlier ? unwind(weights, earlier) : weights;
    const taken = childTaken(tree, node, x);
    for (const child of [tree.left[node]!, tree.right[node]!]) {
      const split = {
        column,
        zero: ((earlier?.zero ?? 1) * tree.cover[child]!) / tree.cover[node]!,
        one: child === taken ? (earlier?.one ?? 1) : 0,
      };
      visit(child, [...otherSplits, split], extend(otherWeights, split));
    }
  }
  visit(0, [], [1]);
}

function extend(weights: readonly number[], { zero, one }: Split): number[] {
  const n = weights.length;
  const extended = [];
  for (let i = 0; i <= n; i++) {
    extended.push(((i < n ? zero * weights[i]! * (n - i) : 0) + (i > 0 ? one * weights[i - 1]! * i : 0)) / (n + 1));
  }
  return extended;
}

/** The inverse of `extend`. */
function unwind(weights: readonly number[], { zero, one }: Split): number[] {
  const n = weights.length - 1;
  const unwound = new Array<number>(n);
  let carried = weights[n]!;
  for (let i = n - 1; i >= 0; i--) {
    if (one === 0) unwound[i] = (weights[i]! * (n + 1)) / (zero * (n - i));
    else {
      unwound[i] = (carried * (n + 1)) / (i + 1);
      carried = weights[i]! - (unwound[i]! * zero * (n - i)) / (n + 1);
    }
  }
  return unwound;
}
