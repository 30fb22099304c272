// The engine's worker thread. ONNX Runtime's `run()` blocks the thread that calls it.

import { parentPort, workerData } from 'node:worker_threads';
import { ForechartError } from '../platform/errors.js';
import {
  denseMatrix,
  type GraphShape,
  type PackedRows,
  type Reply,
  type Request,
  tokenMatrix,
  type WorkerSetup,
} from './engine-messages.js';
import { FATAL_ONLY, type InferenceSession, loadRuntime, openSession, reasonOf } from './runtime.js';

const { settings, busy } = workerData as WorkerSetup;
const port = parentPort!;
const { Tensor } = await loadRuntime();
const graphs = new Map<number, GraphShape & { readonly session: InferenceSession }>();

port.on('message', (request: Request) => {
  void replyTo(request).then((reply) => {
    Atomics.store(busy, 0, 0);
    Atomics.notify(busy, 0);
    port.postMessage(reply);
    if (request.kind === 'close') port.close();
  });
});

async function replyTo(request: Request): Promise<Reply> {
  const { kind } = request;
  try {
    if (kind === 'load') return { answer: await load(request.graph, request.onnx) };
    if (kind === 'run') return { answer: await run(request.graph, request.rows) };
    for (const { session } of graphs.values()) await session.release();
    return { answer: undefined };
  } catch (error) {
    if (error instanceof ForechartError) return { failure: { code: error.code, message: error.message } };
    const message = `The model did not ${kind} on ${settings.device}: ${reasonOf(error)}`;
    return { failure: { code: 'unavailable', message } };
  }
}

async function load(graph: number, onnx: Uint8Array): Promise<GraphShape> {
  const session = await openSession(onnx, settings).catch(async (error: unknown) => {
    // The device is to blame only if the CPU takes the same graph.
    const onCpu = await openSession(onnx, { device: 'cpu', threads: 1 }).catch((fault: unknown) => {
      throw invalidGraph(reasonOf(fault));
    });
    await onCpu.release();
    throw error;
  });
  const shape = shapeOf(session);
  if (!shape) {
    await session.release();
    throw invalidGraph('it must map one matrix of token ids or of features to one float32 matrix of fixed width');
  }
  graphs.set(graph, { ...shape, session });
  return shape;
}

function shapeOf({ inputMetadata, outputMetadata }: InferenceSession): GraphShape | undefined {
  const [input, output] = [inputMetadata, outputMetadata].map(([value, ...others]) =>
    value?.isTensor && value.shape.length === 2 && others.length === 0 ? value : undefined,
  );
  const [columns, outputs] = [input?.shape[1], output?.shape[1]];
  if (output?.type !== 'float32' || typeof outputs !== 'number') return undefined;
  if (input?.type === 'int32') return { outputs };
  return input?.type === 'float32' && typeof columns === 'number' ? { columns, outputs } : undefined;
}

function invalidGraph(reason: string): ForechartError {
  return new ForechartError('invalid-bundle', `The model's ONNX graph does not load: ${reason}`);
}

async function run(graph: number, rows: PackedRows): Promise<Float32Array> {
  const { session, columns, outputs } = graphs.get(graph)!;
  const count = rows.lengths.length;
  const matrix = columns === undefined ? tokenMatrix(rows) : denseMatrix(rows, columns);
  const input = new Tensor(columns === undefined ? 'int32' : 'float32', matrix, [count, matrix.length / count]);
  const feeds = { [session.inputNames[0]!]: input };
  const [output] = Object.values(await session.run(feeds, { logSeverityLevel: FATAL_ONLY }));
  if (output!.size !== count * outputs) {
    throw new ForechartError('invalid-bundle', "The model's ONNX graph does not give one row for each row of input.");
  }
  return output!.data as Float32Array;
}
