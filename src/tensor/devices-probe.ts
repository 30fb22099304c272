// A program that tries one device, run in a process of its own: a GPU driver may print, hang or crash as it loads.
// It prints one line of JSON, a `ProbeReport`.

import { ModelProto, TensorProto } from './proto.js';
import { type Device, isNative, loadRuntime, openSession, reasonOf } from './runtime.js';

export interface ProbeReport {
  /** Absent when the device gave the right answer. */
  readonly failure?: string;
}

async function tryDevice(device: Device): Promise<ProbeReport> {
  const runtime = await loadRuntime();
  if (!isNative(runtime)) return { failure: 'onnxruntime-node is not installed, or does not load here' };
  const type = {
    tensorType: { elemType: TensorProto.DataType.FLOAT, shape: { dim: [{ dimValue: 2 }, { dimValue: 2 }] } },
  };
  const model = ModelProto.encode({
    irVersion: 7,
    opsetImport: [{ version: 13 }],
    graph: {
      name: 'square',
      input: [{ name: 'x', type }],
      output: [{ name: 'y', type }],
      node: [{ opType: 'MatMul', input: ['x', 'x'], output: ['y'] }],
    },
  }).finish();
  const session = await openSession(model, { device, threads: 1 });
  const { y } = await session.run({ x: new runtime.Tensor(Float32Array.of(1, 2, 3, 4), [2, 2]) });
  const isRight = (y!.data as Float32Array).join() === '7,10,15,22';
  await session.release();
  return isRight ? {} : { failure: 'it multiplies matrices wrongly' };
}

const report = await tryDevice(process.argv[2] as Device).catch((error: unknown) => ({ failure: reasonOf(error) }));
console.log(JSON.stringify(report));
