// Weights as an ONNX model from `features` [rows, columns] to `margins` [rows, outputs], which any runtime can run.

import type { onnx as Onnx } from 'onnx-proto';
import { type LinearWeights, shapeOf, type TreeWeights, type Weights } from '../learners/predictor.js';
import { stackRows } from '../learners/sparse.js';
import { LEAF, type Tree } from '../learners/tree.js';
import { apply, constant, input, sparseConstant, type Value } from '../tensor/graph.js';
import { matmul } from '../tensor/math.js';
import { AttributeProto, ModelProto } from '../tensor/proto.js';
import { serialize } from '../tensor/serialize.js';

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
  const [ids, leafOutputs, leafValues] = [read('nodes_treeids'), read('target_ids'), read('target_weights')];
  // The nodes of all trees, end to end. Each tree is a view of these.
  const all: Tree = {
    column: new Int32Array(read('nodes_featureids')),
    left: new Int32Array(read('nodes_truenodeids')),
    right: new Int32Array(read('nodes_falsenodeids')),
    threshold: new Float32Array(read('nodes_values')),
    value: new Float32Array(ids.length),
    cover: new Float32Array(read('nodes_hitrates')),
  };
  check(
    Object.values(all).every(({ length }) => length === ids.length),
    'a tree is malformed',
  );

  const forests = Array.from({ length: outputs }, (): Tree[] => []);
  for (let k = 0, start = 0, leaf = 0; k < ids.length; k++) {
    // No branch leads to the root, so a node that does is a leaf.
    if (all.left[k] === 0) {
      all.column[k] = LEAF;
      all.value[k] = leafValues[leaf++]!;
    }
    if (ids[k + 1] === ids[k]) continue;
    const tree = nodesBetween(all, start, k + 1);
    const forest = forests[leafOutputs[leaf - 1]!];
    check(forest !== undefined && isSound(tree, columns), 'a tree is malformed');
    forest!.push(tree);
    start = k + 1;
  }
  return { kind: 'trees', columns, forests };
}

function nodesBetween({ column, left, right, threshold, value, cover }: Tree, start: number, end: number): Tree {
  return {
    column: column.subarray(start, end),
    left: left.subarray(start, end),
    right: right.subarray(start, end),
    threshold: threshold.subarray(start, end),
    value: value.subarray(start, end),
    cover: cover.subarray(start, end),
  };
}

/** Children follow their parent, so every walk from the root ends. */
function isSound({ column, left, right, value, cover }: Tree, columns: number): boolean {
  return column.every((read, n) => {
    if (!(cover[n]! > 0 && Number.isFinite(value[n]))) return false;
    if (read === LEAF) return true;
    return (
      read >= 0 && read < columns && Math.min(left[n]!, right[n]!) > n && Math.max(left[n]!, right[n]!) < column.length
    );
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
