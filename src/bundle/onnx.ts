// Weights as an ONNX model from `features` [rows, columns] to `margins` [rows, outputs], which any runtime can run.

import proto, { type onnx as Onnx } from 'onnx-proto';
import { type LinearWeights, shapeOf, type TreeWeights, type Weights } from '../learners/predictor.js';
import { stackRows } from '../learners/sparse.js';
import { LEAF, packTree, type Tree, type TreeNode } from '../learners/tree.js';

const { ModelProto, TensorProto, AttributeProto } = proto.onnx;
const { FLOAT, INT64 } = TensorProto.DataType;
const { INT, INTS, FLOATS, STRINGS } = AttributeProto.AttributeType;
const ML_DOMAIN = 'ai.onnx.ml';
const MODES = { leaf: Buffer.from('LEAF'), branch: Buffer.from('BRANCH_LEQ') };

export function encodeWeights(weights: Weights): Uint8Array {
  const { outputs, columns } = shapeOf(weights);
  const matrix = (name: string, width: number): Onnx.IValueInfoProto => ({
    name,
    type: { tensorType: { elemType: FLOAT, shape: { dim: [{ dimParam: 'rows' }, { dimValue: width }] } } },
  });
  return ModelProto.encode({
    irVersion: 7,
    producerName: 'forechart',
    opsetImport: [
      { domain: '', version: 13 },
      { domain: ML_DOMAIN, version: 1 },
    ],
    graph: {
      name: weights.kind,
      input: [matrix('features', columns)],
      output: [matrix('margins', outputs)],
      ...(weights.kind === 'linear' ? linearGraph(weights) : treeGraph(weights)),
    },
  }).finish();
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

function linearGraph({ coefficients, intercepts }: LinearWeights): Onnx.IGraphProto {
  const { rows, columns, starts, indices, values } = coefficients;
  const positions: number[] = [];
  for (let r = 0; r < rows; r++) {
    for (let k = starts[r]!; k < starts[r + 1]!; k++) positions.push(r * columns + indices[k]!);
  }
  return {
    node: [
      {
        opType: 'Gemm',
        input: ['features', 'coefficients', 'intercepts'],
        output: ['margins'],
        attribute: [{ name: 'transB', type: INT, i: 1 }],
      },
    ],
    initializer: [{ name: 'intercepts', dataType: FLOAT, dims: [rows], floatData: [...intercepts] }],
    sparseInitializer: [
      {
        dims: [rows, columns],
        values: { name: 'coefficients', dataType: FLOAT, dims: [values.length], floatData: [...values] },
        indices: { dataType: INT64, dims: [positions.length], int64Data: positions },
      },
    ],
  };
}

function readLinear(graph: Onnx.IGraphProto, outputs: number, columns: number): LinearWeights {
  const intercepts = Float32Array.from(graph.initializer?.[0]?.floatData ?? []);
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

function treeGraph({ forests }: TreeWeights): Onnx.IGraphProto {
  const trees = forests.flatMap((forest, output) => forest.map((tree) => ({ tree, output })));
  const nodes = trees.flatMap(({ tree, output }, id) => Array.from(tree.column, (_, n) => ({ tree, output, id, n })));
  type Node = (typeof nodes)[number];
  const isLeaf = ({ tree, n }: Node): boolean => tree.column[n] === LEAF;
  const leaves = nodes.filter(isLeaf);
  const ints = (name: string, values: number[]): Onnx.IAttributeProto => ({ name, type: INTS, ints: values });
  const floats = (name: string, values: number[]): Onnx.IAttributeProto => ({ name, type: FLOATS, floats: values });
  const field = (of: Node[], name: keyof Tree): number[] => of.map(({ tree, n }) => tree[name][n]!);
  const place = (of: Node[], name: 'output' | 'id' | 'n'): number[] => of.map((node) => node[name]);
  const columns = field(nodes, 'column').map((column) => Math.max(column, 0));
  const attribute = [
    { name: 'n_targets', type: INT, i: forests.length },
    { name: 'nodes_modes', type: STRINGS, strings: nodes.map((node) => (isLeaf(node) ? MODES.leaf : MODES.branch)) },
    ints('nodes_treeids', place(nodes, 'id')),
    ints('nodes_nodeids', place(nodes, 'n')),
    ints('nodes_featureids', columns),
    ints('nodes_truenodeids', field(nodes, 'left')),
    ints('nodes_falsenodeids', field(nodes, 'right')),
    floats('nodes_values', field(nodes, 'threshold')),
    floats('nodes_hitrates', field(nodes, 'cover')),
    ints('target_treeids', place(leaves, 'id')),
    ints('target_nodeids', place(leaves, 'n')),
    ints('target_ids', place(leaves, 'output')),
    floats('target_weights', field(leaves, 'value')),
  ];
  const operator = { opType: 'TreeEnsembleRegressor', domain: ML_DOMAIN };
  return { node: [{ ...operator, input: ['features'], output: ['margins'], attribute }] };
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

/** protobuf.js gives 64-bit integers as objects. */
function toNumbers(integers: readonly (number | { toNumber(): number })[] | null | undefined): number[] {
  return (integers ?? []).map((integer) => (typeof integer === 'number' ? integer : integer.toNumber()));
}

function check(condition: boolean, fault: string): void {
  if (!condition) throw new Error(fault);
}
