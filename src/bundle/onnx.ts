// Weights as an ONNX model from `features` [rows, columns] to `margins` [rows, outputs], which any runtime can run.

import proto, { type onnx as Onnx } from 'onnx-proto';
import { type LinearWeights, shapeOf, type TreeWeights, type Weights } from '../learners/predictor.js';
import { stackRows } from '../learners/sparse.js';
import { LEAF, packTree, type Tree, type TreeNode } from '../learners/tree.js';
import { apply, constant, input, sparseConstant, type Value } from '../tensor/graph.js';
import { matmul } from '../tensor/math.js';
import { serialize } from '../tensor/serialize.js';

const { ModelProto, AttributeProto } = proto.onnx;
const { FLOATS } = AttributeProto.AttributeType;

export function encodeWeights(weights: Weights): Uint8Array {
  const features = input('features', 'float32', ['rows', shapeOf(weights).columns]);
  const margins = weights.kind === 'linear' ? linearGraph(features, weights) : treeGraph(features, weights);
  return serialize(weights.kind, { margins });
}

/** Reads what `encodeWeights` writes, and throws on any other graph or shape. */
export function decodeWeights(bytes: Uint8Array, outputs: number, columns: number): Weights {
  const graph = ModelProto.decode(bytes).graph;
  const [node, ...others] = graph?.node ?? [];
  const widthOf = (values?: Onnx.IValueInfoProto[] | null): number =>
    Number(values?.[0]?.type?.tensorType?.shape?.dim?.[1]?.dimValue);
  check(widthOf(graph?.input) === columns, "its input is not as wide as the model's columns");
  check(widthOf(graph?.output) === outputs, "its output is not as wide as the model's labels");
  check(others.length === 0, 'it has more than one operator');
  if (node?.opType === 'Gemm') return readLinear(graph!, outputs, columns);
  check(node?.opType === 'TreeEnsembleRegressor', 'its operator is neither Gemm nor TreeEnsembleRegressor');
  return readTrees(node!, outputs, columns);
}

function linearGraph(features: Value, { coefficients, intercepts }: LinearWeights): Value {
  const { rows, columns, starts, indices, values } = coefficients;
  const positions: number[] = [];
  for (let r = 0; r < rows; r++) {
    for (let k = starts[r]!; k < starts[r + 1]!; k++) positions.push(r * columns + indices[k]!);
  }
  const plus = constant({ data: intercepts, shape: [rows] });
  return matmul(features, sparseConstant(values, positions, [rows, columns]), { transposeB: true, plus });
}

function readLinear(graph: Onnx.IGraphProto, outputs: number, columns: number): LinearWeights {
  const intercepts = toFloats(graph.initializer?.[0]);
  const values = graph.sparseInitializer?.[0]?.values?.floatData ?? [];
  const positions = toNumbers(graph.sparseInitializer?.[0]?.indices?.int64Data);
  check(intercepts.length === outputs && values.length === positions.length, 'some weights are missing');
  check(intercepts.every(Number.isFinite) && values.every(Number.isFinite), 'a weight is not a number');
  const inOrder = positions.every((position, k) => position > (positions[k - 1] ?? -1) && position < outputs * columns);
  check(inOrder, 'its weights are out of order');
  let end = 0;
  const coefficients = stackRows(outputs, columns, (r) => {
    const start = end;
    while (end < positions.length && positions[end]! < (r + 1) * columns) end++;
    return { indices: positions.slice(start, end).map((p) => p - r * columns), values: values.slice(start, end) };
  });
  return { kind: 'linear', coefficients, intercepts };
}

function treeGraph(features: Value, { forests }: TreeWeights): Value {
  const trees = forests.flatMap((forest, output) => forest.map((tree) => ({ tree, output })));
  const nodes = trees.flatMap(({ tree, output }, id) => Array.from(tree.column, (_, n) => ({ tree, output, id, n })));
  type Node = (typeof nodes)[number];
  const isLeaf = ({ tree, n }: Node): boolean => tree.column[n] === LEAF;
  const leaves = nodes.filter(isLeaf);
  const field = (of: Node[], name: keyof Tree): number[] => of.map(({ tree, n }) => tree[name][n]!);
  const place = (of: Node[], name: 'output' | 'id' | 'n'): number[] => of.map((node) => node[name]);
  const margins = { ...features, shape: features.shape.with(1, forests.length) };
  return apply('ai.onnx.ml.TreeEnsembleRegressor', [features], margins, {
    n_targets: forests.length,
    nodes_modes: { strings: nodes.map((node) => (isLeaf(node) ? 'LEAF' : 'BRANCH_LEQ')) },
    nodes_treeids: place(nodes, 'id'),
    nodes_nodeids: place(nodes, 'n'),
    nodes_featureids: field(nodes, 'column').map((column) => Math.max(column, 0)),
    nodes_truenodeids: field(nodes, 'left'),
    nodes_falsenodeids: field(nodes, 'right'),
    nodes_values: Float32Array.from(field(nodes, 'threshold')),
    nodes_hitrates: Float32Array.from(field(nodes, 'cover')),
    target_treeids: place(leaves, 'id'),
    target_nodeids: place(leaves, 'n'),
    target_ids: place(leaves, 'output'),
    target_weights: Float32Array.from(field(leaves, 'value')),
  });
}

function readTrees({ attribute }: Onnx.INodeProto, outputs: number, columns: number): TreeWeights {
  const read = (name: string): number[] => {
    const found = attribute?.find((candidate) => candidate.name === name);
    return found?.type === FLOATS ? found.floats! : toNumbers(found?.ints);
  };
  const [ids, features, lefts, rights] = ['treeids', 'featureids', 'truenodeids', 'falsenodeids'].map((name) =>
    read(`nodes_${name}`),
  ) as [number[], number[], number[], number[]];
  const [thresholds, covers] = [read('nodes_values'), read('nodes_hitrates')];
  const [leafOutputs, leafValues] = [read('target_ids'), read('target_weights')];

  const forests = Array.from({ length: outputs }, (): Tree[] => []);
  let nodes: TreeNode[] = [];
  let leaf = 0;
  ids.forEach((id, k) => {
    const [left, right] = [lefts[k]!, rights[k]!];
    // No branch leads to the root, so a node that does is a leaf.
    const [column, value] = left === 0 ? [LEAF, leafValues[leaf++]!] : [features[k]!, 0];
    nodes.push({ column, left, right, value, threshold: thresholds[k]!, cover: covers[k]! });
    if (ids[k + 1] === id) return;
    const forest = forests[leafOutputs[leaf - 1]!];
    check(forest !== undefined && isSound(nodes, columns), 'a tree is malformed');
    forest!.push(packTree(nodes));
    nodes = [];
  });
  return { kind: 'trees', columns, forests };
}

/** Children follow their parent, so every walk from the root ends. */
function isSound(nodes: readonly TreeNode[], columns: number): boolean {
  return nodes.every(({ column, left, right, value, cover }, n) => {
    if (!(cover > 0 && Number.isFinite(value))) return false;
    if (column === LEAF) return true;
    return column >= 0 && column < columns && Math.min(left, right) > n && Math.max(left, right) < nodes.length;
  });
}

/** ONNX stores numbers either as bytes or as a list, and bundles hold both. */
function toFloats(tensor: Onnx.ITensorProto | undefined): Float32Array {
  const bytes = Uint8Array.from(tensor?.rawData ?? []);
  return bytes.length > 0 ? new Float32Array(bytes.buffer) : Float32Array.from(tensor?.floatData ?? []);
}

/** protobuf.js gives 64-bit integers as objects. */
function toNumbers(integers: readonly (number | { toNumber(): number })[] | null | undefined): number[] {
  return (integers ?? []).map((integer) => (typeof integer === 'number' ? integer : integer.toNumber()));
}

function check(condition: boolean, fault: string): void {
  if (!condition) throw new Error(fault);
}
