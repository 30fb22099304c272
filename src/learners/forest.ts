// A random forest (Breiman 2001) that splits by Gini impurity, over histograms of a sparse matrix.

import { binOf, columnCuts } from './bins.js';
import type { Random } from './random.js';
import { type Dataset, type SparseMatrix, transpose } from './sparse.js';
import { LEAF, packTree, type Tree, type TreeNode } from './tree.js';

export interface ForestOptions {
  readonly trees: number;
  readonly maxDepth: number;
  /** The fewest distinct rows in a leaf. */
  readonly minLeafRows: number;
  /** The chance that a column is considered at a node. */
  readonly columnShare: number;
}

const MAX_CUTS = 16;
/** A column's bins lie between its cuts. Two more cuts give zero, which the matrix leaves out, a bin of its own. */
const BINS = MAX_CUTS + 3;
/** A bin holds its weight, its positive weight and its number of rows. */
const SUMS = 3;

interface Binned {
  readonly cuts: readonly (readonly number[])[];
  /** The bin of each entry of the matrix. */
  readonly bins: Uint8Array;
}

interface Totals {
  readonly weight: number;
  readonly positive: number;
  readonly rows: number;
}

type SplitFinder = (rows: readonly number[], totals: Totals) => { column: number; threshold: number } | undefined;

/** Trees whose leaves add up to the share of positives that the forest votes for. */
export function fitForest(data: Dataset, options: ForestOptions, random: Random): Tree[] {
  const bagWeights = new Float64Array(data.x.rows);
  const bag = { ...data, weights: bagWeights };
  const findSplit = splitFinder(bag, binColumns(data.x), options, random);
  return Array.from({ length: options.trees }, () => {
    bagWeights.fill(0);
    for (let draw = 0; draw < data.x.rows; draw++) {
      const r = Math.floor(random() * data.x.rows);
      bagWeights[r]! += data.weights[r]!;
    }
    return growTree(bag, findSplit, options);
  });
}

function growTree({ x, y, weights }: Dataset, findSplit: SplitFinder, options: ForestOptions): Tree {
  const nodes: TreeNode[] = [];
  function grow(rows: readonly number[], depth: number): number {
    const totals = { weight: 0, positive: 0, rows: rows.length };
    for (const r of rows) {
      totals.weight += weights[r]!;
      totals.positive += weights[r]! * y[r]!;
    }
    const value = totals.positive / totals.weight / options.trees;
    const node = nodes.push({ column: LEAF, threshold: 0, left: 0, right: 0, value, cover: totals.weight }) - 1;
    const isMixed = totals.positive > 0 && totals.positive < totals.weight;
    const split = isMixed && depth < options.maxDepth ? findSplit(rows, totals) : undefined;
    if (split) {
      const sides: [number[], number[]] = [[], []];
      for (const r of rows) sides[valueAt(x, r, split.column) <= split.threshold ? 0 : 1].push(r);
      const [left, right] = [grow(sides[0], depth + 1), grow(sides[1], depth + 1)];
      nodes[node] = { ...split, left, right, value: 0, cover: totals.weight };
    }
    return node;
  }
  const inBag = [...weights.keys()].filter((r) => weights[r]! > 0);
  grow(inBag, 0);
  return packTree(nodes);
}

function splitFinder(bag: Dataset, { cuts, bins }: Binned, options: ForestOptions, random: Random): SplitFinder {
  const { x, y, weights } = bag;
  const histograms = new Float64Array(x.columns * BINS * SUMS);
  const zeroBins = cuts.map((ofColumn) => binOf(ofColumn, 0));
  // Columns are drawn as a node meets them, since most are zero throughout it.
  const drawnAt = new Int32Array(x.columns);
  const isCandidate = new Uint8Array(x.columns);
  let node = 0;

  function fillHistograms(rows: readonly number[], totals: Totals): number[] {
    const candidates: number[] = [];
    node++;
    for (const r of rows) {
      const weight = weights[r]!;
      const positive = weight * y[r]!;
      for (let k = x.starts[r]!, end = x.starts[r + 1]!; k < end; k++) {
        const column = x.indices[k]!;
        if (drawnAt[column] !== node) {
          drawnAt[column] = node;
          isCandidate[column] = Number(random() < options.columnShare);
          if (isCandidate[column]) {
            candidates.push(column);
            histograms.fill(0, column * BINS * SUMS, (column + 1) * BINS * SUMS);
            add(column, zeroBins[column]!, totals.weight, totals.positive, totals.rows);
          }
        }
        if (!isCandidate[column]) continue;
        add(column, bins[k]!, weight, positive, 1);
        add(column, zeroBins[column]!, -weight, -positive, -1);
      }
    }
    return candidates;
  }

  function add(column: number, bin: number, weight: number, positive: number, rows: number): void {
    const at = (column * BINS + bin) * SUMS;
    histograms[at]! += weight;
    histograms[at + 1]! += positive;
    histograms[at + 2]! += rows;
  }

  return (rows, totals) => {
    if (rows.length < 2 * options.minLeafRows) return undefined;
    let best;
    // The Gini impurity falls as Σ positive² / weight, over the two sides, rises.
    let bestPurity = (totals.positive ** 2 / totals.weight) * (1 + 1e-9);
    for (const column of fillHistograms(rows, totals)) {
      let [weight, positive, count] = [0, 0, 0];
      for (let bin = 0, at = column * BINS * SUMS; bin < cuts[column]!.length; bin++, at += SUMS) {
        weight += histograms[at]!;
        positive += histograms[at + 1]!;
        count += histograms[at + 2]!;
        if (Math.min(count, totals.rows - count) < options.minLeafRows) continue;
        const purity = positive ** 2 / weight + (totals.positive - positive) ** 2 / (totals.weight - weight);
        if (purity <= bestPurity) continue;
        bestPurity = purity;
        best = { column, threshold: cuts[column]![bin]! };
      }
    }
    return best;
  };
}

function binColumns(x: SparseMatrix): Binned {
  const cuts = columnCuts(transpose(x), MAX_CUTS);
  return { cuts, bins: Uint8Array.from(x.indices, (column, k) => binOf(cuts[column]!, x.values[k]!)) };
}

function valueAt(x: SparseMatrix, row: number, column: number): number {
  for (let k = x.starts[row]!, end = x.starts[row + 1]!; k < end; k++) if (x.indices[k] === column) return x.values[k]!;
  return 0;
}
