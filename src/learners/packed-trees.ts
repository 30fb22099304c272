// Forests laid out for scoring many rows. Most of a row is zeros, so each tree's way for a row of zeros is known in
// advance, and only the decisions that a row changes cost anything.

import { groupBy } from '../platform/groups.js';
import { createPredictor, type Predictor, type TreeWeights, type Weights } from './predictor.js';
import { LEAF, type Tree } from './tree.js';

/** A table has a leaf for each way in which a tree's decisions may fall, so it suits only small trees. */
const MAX_DECISIONS = 11;
const MAX_TABLE = 2 ** 22;

const decisionsOf = ({ column }: Tree): number[] => [...column.keys()].filter((node) => column[node] !== LEAF);

/** `createPredictor`, for a model that will score many rows. Its margins are the same to the last bit. */
export function servingPredictor(weights: Weights, means: Float64Array): Predictor {
  const predictor = createPredictor(weights, means);
  if (weights.kind !== 'trees') return predictor;
  const trees = weights.forests.flat();
  const width = trees.reduce((most, tree) => Math.max(most, decisionsOf(tree).length), 0);
  if (width > MAX_DECISIONS || trees.length << width > MAX_TABLE) return predictor;
  return { ...predictor, margins: tabledMargins(weights, width) };
}

function tabledMargins({ columns, forests }: TreeWeights, width: number): Predictor['margins'] {
  const trees = forests.flat();
  const leaves = new Float32Array(trees.length << width);
  /** By tree, a place in `leaves`. Its low bits are 1 where that decision goes right. */
  const forZeros = Int32Array.from(trees, (_, tree) => tree << width);
  const decisions = trees.flatMap(({ column, threshold, left, right, value }, tree) => {
    const nodes = decisionsOf(trees[tree]!);
    const bits = column.map((_, node) => 1 << nodes.indexOf(node));
    // A leaf is reached by every way that agrees with its path, however the `free` decisions fall.
    const fill = (node: number, way: number, free: number): void => {
      if (column[node] === LEAF) {
        leaves[way] = value[node]!;
        for (let rest = free; rest > 0; rest = (rest - 1) & free) leaves[way | rest] = value[node]!;
        return;
      }
      fill(left[node]!, way, free ^ bits[node]!);
      fill(right[node]!, way | bits[node]!, free ^ bits[node]!);
    };
    fill(0, tree << width, (1 << nodes.length) - 1);
    for (const node of nodes) if (threshold[node]! < 0) forZeros[tree]! |= bits[node]!;
    return nodes.map((node) => ({ tree, bit: bits[node]!, column: column[node]!, threshold: threshold[node]! }));
  });

  // List 2c has the decisions that column c changes by being above 0, and 2c + 1 by being below. The nearest to 0 first.
  const lists = groupBy(decisions, ({ column, threshold }) => 2 * column + Number(threshold < 0));
  const sorted = Array.from({ length: 2 * columns }, (_, list) =>
    (lists.get(list) ?? []).sort((a, b) => Math.abs(a.threshold) - Math.abs(b.threshold)),
  );
  const starts = new Int32Array(sorted.length + 1);
  sorted.forEach(({ length }, list) => (starts[list + 1] = starts[list]! + length));
  const thresholds = Float32Array.from(sorted.flat(), ({ threshold }) => threshold);
  const owners = Int32Array.from(sorted.flat(), ({ tree }) => tree);
  const bits = Int32Array.from(sorted.flat(), ({ bit }) => bit);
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
