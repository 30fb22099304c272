// Inference off the event loop. Calls that arrive while the worker is busy share its next batch; none waits for company.

import { hash } from 'node:crypto';
import pLimit from 'p-limit';
import { ForechartError } from '../platform/errors.js';
import { type Call, CallQueue, type Part, type Row } from './engine-batches.js';
import { type GraphShape, packRows } from './engine-messages.js';
import { EngineThread } from './engine-thread.js';
import type { Device } from './runtime.js';

export type { Row } from './engine-batches.js';

export interface EngineOptions {
  readonly device: Device;
  readonly threads?: number;
}

export interface Engine {
  readonly device: Device;
  /**
   * Takes a graph from int32 [batch, length] or float32 [batch, columns] to float32 [batch, outputs], and holds it until
   * `close()`, once however often it is given. A graph over token ids must ignore the 0s that pad a row on the right.
   */
  load(onnx: Uint8Array): Promise<Graph>;
  /** Finishes the calls already made, then ends the worker. An idle engine does not keep the process alive. */
  close(): Promise<void>;
}

export interface Graph {
  readonly outputs: number;
  /** [rows, outputs], in order. The rows must not change until it settles. */
  run(rows: readonly Row[]): Promise<Float32Array>;
}

/** These bound a batch's memory, and the time for which it holds up other calls. A GPU needs more to keep it busy. */
const BATCH_LIMITS = {
  cpu: { tokens: 2 ** 13, cells: 2 ** 20 },
  gpu: { tokens: 2 ** 15, cells: 2 ** 23 },
};

interface Source {
  readonly id: number;
  /** Kept to load again into a new worker. */
  readonly onnx: Uint8Array;
}

type LoadedGraph = Source & GraphShape;

interface PendingCall extends Call<LoadedGraph> {
  readonly result: Float32Array;
  rowsLeft: number;
  resolve(result: Float32Array): void;
  reject(error: unknown): void;
}

/** Costs nothing until the first `load()`, which starts the worker. */
export function startEngine(options: EngineOptions): Engine {
  return new WorkerEngine(options);
}

class WorkerEngine implements Engine {
  readonly device: Device;
  readonly #threads: number | undefined;
  readonly #inTurn = pLimit(1);
  readonly #queue: CallQueue<LoadedGraph, PendingCall>;
  readonly #graphs = new Map<string, Graph>();
  #thread: EngineThread | undefined;
  #serving: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor({ device, threads }: EngineOptions) {
    this.device = device;
    this.#threads = threads;
    const { tokens, cells } = BATCH_LIMITS[device === 'cpu' ? 'cpu' : 'gpu'];
    this.#queue = new CallQueue(({ columns, outputs }, length) =>
      Math.floor(Math.min(tokens / length, cells / ((columns ?? 0) + outputs))),
    );
  }

  async load(onnx: Uint8Array): Promise<Graph> {
    this.#checkOpen();
    const content = new Uint8Array(onnx);
    const key = hash('sha256', content);
    return this.#inTurn(async () => {
      if (!this.#graphs.has(key)) {
        const source = { id: this.#graphs.size, onnx: content };
        const graph = { ...source, ...(await loadInto(this.#liveThread(), source)) };
        this.#graphs.set(key, { outputs: graph.outputs, run: (rows) => this.#run(graph, rows) });
      }
      return this.#graphs.get(key)!;
    });
  }

  close(): Promise<void> {
    return (this.#closing ??= Promise.resolve(this.#serving).then(() => this.#inTurn(() => this.#thread?.close())));
  }

  async #run(graph: LoadedGraph, rows: readonly Row[]): Promise<Float32Array> {
    this.#checkOpen();
    checkRows(graph, rows);
    const result = new Float32Array(rows.length * graph.outputs);
    if (rows.length === 0) return result;
    return new Promise((resolve, reject) => {
      this.#queue.add({ graph, rows, result, rowsLeft: rows.length, resolve, reject });
      // Starting in a microtask lets calls made together share the first batch.
      this.#serving ??= Promise.resolve().then(() => this.#serve());
    });
  }

  async #serve(): Promise<void> {
    for (let batch; (batch = this.#queue.nextBatch()).length > 0;) await this.#inTurn(this.#runBatch, batch);
    this.#serving = undefined;
  }

  readonly #runBatch = async (batch: readonly Part<PendingCall>[]): Promise<void> => {
    const { graph } = batch[0]!.call;
    try {
      const thread = this.#liveThread();
      if (!thread.loaded.has(graph.id)) await loadInto(thread, graph);
      const rows = packRows(batch.flatMap(({ call, positions }) => positions.map((position) => call.rows[position]!)));
      deliver(batch, await thread.ask({ kind: 'run', graph: graph.id, rows }));
    } catch (error) {
      for (const part of batch) {
        // One caller's bad row must not fail the others in its batch.
        if (batch.length > 1 && this.#thread?.alive) await this.#runBatch([part]);
        else {
          this.#queue.drop(part.call);
          part.call.reject(error);
        }
      }
    }
  };

  #liveThread(): EngineThread {
    if (this.#thread?.alive) return this.#thread;
    return (this.#thread = new EngineThread({ device: this.device, threads: this.#threads, spin: false }));
  }

  #checkOpen(): void {
    if (this.#closing) throw new ForechartError('unavailable', 'The inference engine has been closed.');
  }
}

async function loadInto(thread: EngineThread, { id, onnx }: Source): Promise<GraphShape> {
  const shape = await thread.ask({ kind: 'load', graph: id, onnx });
  thread.loaded.add(id);
  return shape;
}

function checkRows({ columns }: GraphShape, rows: readonly Row[]): void {
  if (columns === undefined) {
    if (rows.some((row) => 'indices' in row || row.length === 0)) {
      throw new TypeError('This graph takes rows of one or more token ids.');
    }
  } else if (!rows.every((row) => 'indices' in row && row.indices.length === row.values.length)) {
    throw new TypeError('This graph takes sparse rows, with a value for each index.');
  }
}

function deliver(batch: readonly Part<PendingCall>[], output: Float32Array): void {
  let start = 0;
  for (const { call, positions } of batch) {
    const { outputs } = call.graph;
    for (const position of positions) call.result.set(output.subarray(start, (start += outputs)), position * outputs);
    call.rowsLeft -= positions.length;
    if (call.rowsLeft === 0) call.resolve(call.result);
  }
}
