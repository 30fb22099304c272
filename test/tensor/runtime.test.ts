import { encodeWeights } from '../../src/bundle/onnx.js';
import { stackRows } from '../../src/learners/sparse.js';
import { isNative, loadRuntime, openSession } from '../../src/tensor/runtime.js';

test('a clone runs graphs on the native runtime', async () => {
  const runtime = await loadRuntime();
  expect(isNative(runtime)).toBe(true);
  const coefficients = stackRows(1, 2, () => ({ indices: [0, 1], values: [2, 3] }));
  const model = encodeWeights({ kind: 'linear', coefficients, intercepts: Float32Array.of(1) });
  const session = await openSession(model, { device: 'cpu', threads: 2, keepOnDevice: ['margins'] });
  const { margins } = await session.run({ features: new runtime.Tensor(Float32Array.of(10, 100), [1, 2]) });
  expect(margins.data).toEqual(Float32Array.of(321));
  await session.release();
});
