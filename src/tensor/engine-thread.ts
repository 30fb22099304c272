import { Worker } from 'node:worker_threads';
import { ForechartError } from '../platform/errors.js';
import { shippedPath } from '../platform/paths.js';
import type { Answers, Reply, Request, WorkerSetup } from './engine-messages.js';
import { reasonOf, type SessionSettings } from './runtime.js';

// From the package's root, because under Jest this file is the TypeScript source, which a worker cannot run.
const WORKER_FILE = shippedPath('dist', 'tensor', 'engine-worker.js');
const EXIT_WAIT_MS = 10_000;

/** One life of the engine's worker. It is never terminated: ONNX Runtime aborts the process if that interrupts it. */
export class EngineThread {
  /** The graphs that this worker holds. */
  readonly loaded = new Set<number>();
  readonly #busy = new Int32Array(new SharedArrayBuffer(4));
  readonly #worker: Worker;
  readonly #exited: Promise<void>;
  #onReply: ((reply: Reply) => void) | undefined;
  #alive = true;

  constructor(settings: SessionSettings) {
    const workerData: WorkerSetup = { settings, busy: this.#busy };
    // Some of the main thread's flags, such as --input-type, keep a worker from starting.
    this.#worker = new Worker(WORKER_FILE, { workerData, execArgv: [] });
    this.#worker.on('message', (reply: Reply) => this.#onReply?.(reply));

    // `process.exit()` terminates workers, so it has to wait for the batch in hand.
    const drain = (): void => void Atomics.wait(this.#busy, 0, 1, EXIT_WAIT_MS);
    process.on('exit', drain);
    let reason = 'it exited';
    this.#worker.on('error', (error) => (reason = reasonOf(error)));
    this.#exited = new Promise((resolve) => {
      this.#worker.once('exit', () => {
        this.#alive = false;
        process.off('exit', drain);
        this.#onReply?.({ failure: { code: 'unavailable', message: `The inference thread stopped: ${reason}` } });
        resolve();
      });
    });
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** One request at a time. The worker keeps the process alive only while it has one. */
  async ask<R extends Request>(request: R): Promise<Answers[R['kind']]> {
    const reply = await new Promise<Reply>((resolve) => {
      this.#onReply = resolve;
      this.#worker.ref();
      Atomics.store(this.#busy, 0, 1);
      this.#worker.postMessage(request);
    });
    if (request.kind !== 'close') this.#worker.unref();
    if ('failure' in reply) throw new ForechartError(reply.failure.code, reply.failure.message);
    return reply.answer as Answers[R['kind']];
  }

  async close(): Promise<void> {
    if (this.#alive) await this.ask({ kind: 'close' }).finally(() => this.#exited);
  }
}
