// Gradient-boosted trees for two classes (Friedman 2001), grown best leaf first over histograms (Ke et al. 2017).

import { ForechartError } from '../platform/errors.js';
import {
  bestSplit,
  binMatrix,
  columnSelector,
  fillHistogram,
  histogramLength,
  newtonStep,
  type Split,
  type SplitLimits,
  subtractHistogram,
  subtractSums,
  type Sums,
} from './boosting-histograms.js';
import { Partition, type Range } from './boosting-partition.js';
import { logit, sigmoid } from './logistic.js';
import { type Random, sample, seededRandom } from './random.js';
import { type SparseMatrix, transpose } from './sparse.js';
import { LEAF, packTree, type Tree, type TreeNode } from './tree.js';

export interface BoostingData {
  readonly x: SparseMatrix;
  readonly y: Uint8Array;
  /** Log-odds by row, from another model, for the trees to correct. */
  readonly offsets?: Float64Array;
}

export interface BoostingSettings extends SplitLimits {
  /** The most trees. */
  readonly trees: number;
  readonly learningRate: number;
  /** The most leaves in a tree. */
  readonly leaves: number;
  /** The share of the columns that each tree may split on. */
  readonly columnShare: number;
  /** The chance that a tree learns from a row. */
  readonly rowShare: number;
  /** How many trees in a row may fail to lower the tuning loss. */
  readonly patience: number;
  readonly seed: number;
}

interface Leaf {
  readonly node: number;
  readonly range: Range;
  readonly sums: Sums;
  readonly histogram: Float64Array;
  readonly split: Split | undefined;
}

/**
 * At least one tree. Their leaves add up to the log-odds, less any offsets, and a node's cover is its number of rows.
 * With `tuning`, they end where its log loss was least.
 */
export function fitBoosted(train: BoostingData, tuning: BoostingData | undefined, settings: BoostingSettings): Tree[] {
  checkData(train, tuning);
  const start = train.offsets ? 0 : logit(train.y.reduce((sum, y) => sum + y, 0) / train.y.length);
  const nextTree = treeGrower(train, startingMargins(train, start), settings);
  const keep = tuning?.x.rows ? bestCounter(tuning, startingMargins(tuning, start)) : undefined;
  const trees: Tree[] = [];
  let kept = 0;
  while (trees.length < settings.trees && trees.length - kept < Math.max(settings.patience, 1)) {
    const tree = nextTree();
    trees.push(tree);
    kept = keep ? keep(tree) : trees.length;
  }
  const [first = packTree([leafNode(0, train.x.rows)]), ...rest] = trees.slice(0, kept);
  return [{ ...first, value: first.value.map((value, n) => (first.column[n] === LEAF ? value + start : 0)) }, ...rest];
}

function checkData(train: BoostingData, tuning: BoostingData | undefined): void {
  for (const { x, y, offsets } of tuning ? [train, tuning] : [train]) {
    if (x.columns !== train.x.columns || y.length !== x.rows || offsets?.length !== (train.offsets && x.rows)) {
      throw new TypeError('Training and tuning need the same columns, a label a row, and an offset a row or none');
    }
    if (x.values.includes(NaN) || offsets?.includes(NaN)) {
      throw new ForechartError('cannot-train', 'Boosted trees were given a feature or an offset that is NaN.');
    }
  }
  if (!train.y.includes(0) || !train.y.includes(1)) {
    throw new ForechartError('cannot-train', 'Boosted trees need training rows of both classes.');
  }
}

function startingMargins({ y, offsets }: BoostingData, start: number): Float64Array {
  return offsets?.slice() ?? new Float64Array(y.length).fill(start);
}

function leafNode(value: number, cover: number): TreeNode {
  return { column: LEAF, threshold: 0, left: 0, right: 0, value, cover };
}

/** The function returned takes each tree in turn, and says how many of those so far give the least loss. */
function bestCounter({ x, y }: BoostingData, margins: Float64Array): (tree: Tree) => number {
  const partition = new Partition(transpose(x));
  let [seen, best, bestLoss] = [0, 0, logLoss(margins, y)];
  return (tree) => {
    seen++;
    partition.addTree(margins, partition.reset(), tree);
    const loss = logLoss(margins, y);
    if (loss < bestLoss) [best, bestLoss] = [seen, loss];
    return best;
  };
}

function logLoss(margins: Float64Array, y: Uint8Array): number {
  let loss = 0;
  for (let r = 0; r < y.length; r++) {
    const against = y[r] ? -margins[r]! : margins[r]!;
    loss += Math.max(against, 0) + Math.log1p(Math.exp(-Math.abs(against)));
  }
  return loss;
}

function fillDerivatives(derivatives: Float64Array, margins: Float64Array, y: Uint8Array): void {
  for (let r = 0; r < y.length; r++) {
    const p = sigmoid(margins[r]!);
    derivatives[2 * r] = p - y[r]!;
    derivatives[2 * r + 1] = p * (1 - p);
  }
}

/** The rows that a tree learns from, never none, and the rest. */
function drawRows(partition: Partition, share: number, random: Random): [Range, Range] {
  const all = partition.reset();
  if (share >= 1) return [all, { start: 0, end: 0 }];
  const draws = new Float32Array(all.end);
  for (let r = 0; r < draws.length; r++) draws[r] = random();
  draws[Math.floor(random() * draws.length)] = 0;
  return partition.splitBy(all, draws, share);
}

/** The function returned fits one more tree, and adds it to `margins`. */
function treeGrower({ x, y }: BoostingData, margins: Float64Array, settings: BoostingSettings): () => Tree {
  const limits = { ...settings, minLeafRows: Math.max(settings.minLeafRows, 1) };
  const random = seededRandom(settings.seed);
  const byColumn = transpose(x);
  const binned = binMatrix(x, byColumn, limits.minLeafRows);
  const selectColumns = columnSelector(binned);
  const columnCount = Math.ceil(settings.columnShare * binned.columns.length);
  const partition = new Partition(byColumn);
  const derivatives = new Float64Array(2 * x.rows);
  const histograms: Float64Array[] = [];

  return () => {
    fillDerivatives(derivatives, margins, y);
    const [inBag, outOfBag] = drawRows(partition, settings.rowShare, random);
    const matrix = selectColumns(sample(binned.columns, columnCount, random));
    const nodes: TreeNode[] = [];
    const leaves: Leaf[] = [];

    function measure(range: Range, slot: number): { histogram: Float64Array; sums: Sums } {
      histograms[slot] ??= new Float64Array(histogramLength(binned.columns));
      const histogram = histograms[slot].subarray(0, histogramLength(matrix.columns));
      return { histogram, sums: fillHistogram(histogram, matrix, derivatives, partition.order, range) };
    }

    function addLeaf(range: Range, sums: Sums, histogram: Float64Array, maySplit: boolean): number {
      const node = nodes.push(leafNode(settings.learningRate * newtonStep(sums, settings.l2), sums.rows)) - 1;
      const split = maySplit ? bestSplit(histogram, matrix.columns, sums, limits) : undefined;
      leaves.push({ node, range, sums, histogram, split });
      return node;
    }

    const root = measure(inBag, 0);
    addLeaf(inBag, root.sums, root.histogram, true);
    for (let count = 1; count < settings.leaves; count++) {
      const parent = leaves.reduce((a, b) => ((b.split?.gain ?? 0) > (a.split?.gain ?? 0) ? b : a));
      if (!parent.split) break;
      leaves.splice(leaves.indexOf(parent), 1);
      const { column, threshold, left: leftSums } = parent.split;
      const rightSums = subtractSums(parent.sums, leftSums);
      const [leftRange, rightRange] = partition.split(parent.range, column, threshold);
      const maySplit = count + 1 < settings.leaves;
      // Only the smaller child's rows are read. The larger one's histogram is what that leaves of its parent's.
      const isLeftSmaller = leftSums.rows < rightSums.rows;
      const smaller = maySplit ? measure(isLeftSmaller ? leftRange : rightRange, count).histogram : parent.histogram;
      if (maySplit) subtractHistogram(parent.histogram, smaller);
      const left = addLeaf(leftRange, leftSums, isLeftSmaller ? smaller : parent.histogram, maySplit);
      const right = addLeaf(rightRange, rightSums, isLeftSmaller ? parent.histogram : smaller, maySplit);
      nodes[parent.node] = { column, threshold, left, right, value: 0, cover: parent.sums.rows };
    }

    const tree = packTree(nodes);
    for (const { node, range } of leaves) partition.add(margins, range, tree.value[node]!);
    partition.addTree(margins, outOfBag, tree);
    return tree;
  };
}
