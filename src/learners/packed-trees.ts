// Forests laid out for scoring many rows. Most of a row is zeros, so each tree's way for a row of zeros is known in
// advance, and only the decisions that a row changes cost anything.

import { createPredictor, type Predictor, type TreeWeights, type Weights } from './predictor.js';
import { LEAF, type Tree } from './tree.js';

/** A table has a leaf for each way in which a tree's decisions may fall, so it suits only small trees. */
const MAX_DECISIONS = 11;
const MAX_TABLE = 2 ** 22;

function decisionCount({ column }: Tree): number {
  let count = 0;
  for (let node = 0; node < column.length; node++) if (column[node] !== LEAF) count++;
  return count;
}

interface Decision {
  readonly tree: number;
  readonly bit: number;
  readonly threshold: number;
  /** List 2c has the decisions that column c changes by being above 0, and 2c + 1 by being below. */
  readonly list: number;
}

/** `createPredictor`, for a model that will score many rows. Its margins are the same to the last bit. */
export function servingPredictor(weights: Weights, means: Float64Array): Predictor {
  const predictor = createPredictor(weights, means);
  if (weights.kind !== 'trees') return predictor;
  const trees = weights.forests.flat();
  const width = trees.reduce((most, tree) => Math.max(most, decisionCount(tree)), 0);
  if (width > MAX_DECISIONS || trees.length << width > MAX_TABLE) return predictor;
  return { ...predictor, margins: tabledMargins(weights, width) };
}

/** A leaf is reached by every way that agrees with its path, however the `free` decisions fall. */
function fill(
  leaves: Float32Array,
  tree: Tree,
  bits: readonly number[],
  node: number,
  way: number,
  free: number,
): void {
  if (tree.column[node] === LEAF) {
    const value = (leaves[way] = tree.value[node]!);
    for (let rest = free; rest > 0; rest = (rest - 1) & free) leaves[way | rest] = value;
    return;
  }
  fill(leaves, tree, bits, tree.left[node]!, way, free ^ bits[node]!);
  fill(leaves, tree, bits, tree.right[node]!, way | bits[node]!, free ^ bits[node]!);
}

function tabledMargins({ columns, forests }: TreeWeights, width: number): Predictor['margins'] {
  const trees = forests.flat();
  const leaves = new Float32Array(trees.length << width);
  /** By tree, a place in `leaves`. Its low bits are 1 where that decision goes right. */
  const forZeros = new Int32Array(trees.length);
  const decisions: Decision[] = [];
  trees.forEach((nodes, tree) => {
    const bits: number[] = [];
    let bit = 1;
    forZeros[tree] = tree << width;
    for (let node = 0; node < nodes.column.length; node++) {
      bits.push(bit);
      if (nodes.column[node] === LEAF) continue;
      const threshold = nodes.threshold[node]!;
      if (threshold < 0) forZeros[tree] |= bit;
      decisions.push({ tree, bit, threshold, list: 2 * nodes.column[node]! + Number(threshold < 0) });
      bit <<= 1;
    }
    fill(leaves, nodes, bits, 0, tree << width, bit - 1);
  });

  // Within a list, the nearest to 0 first.
  decisions.sort((a, b) => a.list - b.list || Math.abs(a.threshold) - Math.abs(b.threshold));
  const starts = new Int32Array(2 * columns + 1);
  for (const { list } of decisions) starts[list + 1]!++;
  for (let list = 0; list < 2 * columns; list++) starts[list + 1]! += starts[list]!;
  const thresholds = new Float32Array(decisions.map(({ threshold }) => threshold));
  const owners = new Int32Array(decisions.map(({ tree }) => tree));
  const bits = new Int32Array(decisions.map(({ bit }) => bit));
  const [ways, isTaken] = [new Int32Array(trees.length), new Uint8Array(columns)];

  return ({ indices, values }) => {
    ways.set(forZeros);
    isTaken.fill(0);
    // Of a column that is given twice, the last value counts.
    for (let i = indices.length - 1; i >= 0; i--) {
      if (isTaken[indices[i]!]) continue;
      isTaken[indices[i]!] = 1;
      const value = Math.fround(values[i]!);
      const isBelow = value < 0;
      const list = 2 * indices[i]! + Number(isBelow);
      for (let k = starts[list]!, end = starts[list + 1]!; k < end && value <= thresholds[k]! === isBelow; k++)
        ways[owners[k]!]! ^= bits[k]!;
    }
    const margins = new Float64Array(forests.length);
    for (let output = 0, tree = 0; output < forests.length; output++) {
      let sum = 0;
      for (const end = tree + forests[output]!.length; tree < end; tree++) sum += leaves[ways[tree]!]!;
      margins[output] = sum;
    }
    return margins;
  };
}
