import proto from 'onnx-proto';
import { encodeWeights } from '../../src/bundle/onnx.js';
import { stackRows } from '../../src/learners/sparse.js';

const { ModelProto, TensorProto, AttributeProto } = proto.onnx;
const { FLOAT, INT32, INT64 } = TensorProto.DataType;

/** Three columns to two outputs: [1 + x0 + 10 x1, 2 + 100 x2]. */
export function linearGraph(): Uint8Array {
  const rows = [
    { indices: [0, 1], values: [1, 10] },
    { indices: [2], values: [100] },
  ];
  const coefficients = stackRows(2, 3, (r) => rows[r]);
  return encodeWeights({ kind: 'linear', coefficients, intercepts: Float32Array.of(1, 2) });
}

/** Token ids below 10 to [their sum, their count]. */
export function tokenGraph(inputType = INT32): Uint8Array {
  const matrix = (name: string, elemType: number, width: object) => ({
    name,
    type: { tensorType: { elemType, shape: { dim: [{ dimParam: 'batch' }, width] } } },
  });
  const table = Array.from({ length: 10 }, (_, id) => [id, Math.sign(id)]);
  const keepdims = { name: 'keepdims', type: AttributeProto.AttributeType.INT, i: 0 };
  return ModelProto.encode({
    irVersion: 7,
    opsetImport: [{ version: 13 }],
    graph: {
      name: 'sum',
      input: [matrix('tokens', inputType, { dimParam: 'length' })],
      output: [matrix('sums', FLOAT, { dimValue: 2 })],
      initializer: [
        { name: 'table', dataType: FLOAT, dims: [10, 2], floatData: table.flat() },
        { name: 'axes', dataType: INT64, dims: [1], int64Data: [1] },
      ],
      node: [
        { opType: 'Gather', input: ['table', 'tokens'], output: ['embedded'] },
        { opType: 'ReduceSum', input: ['embedded', 'axes'], output: ['sums'], attribute: [keepdims] },
      ],
    },
  }).finish();
}
