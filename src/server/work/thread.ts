// A chart thread, as the main thread sees it. One that ends is replaced.

import { Worker } from 'node:worker_threads';
import type { BirpcReturn } from 'birpc';
import type { Logger } from 'pino';
import { ForechartError } from '../../platform/errors.js';
import { failureOf } from '../../platform/failure.js';
import { shippedPath } from '../../platform/paths.js';
import { type Catalog, dataOf } from '../../services/catalog.js';
import type { Read } from '../../sources/fhir/shared-reads.js';
import type { Engine, Graph } from '../../tensor/engine.js';
import { NO_LONGER_WANTED } from './call-reads.js';
import { type MainCalls, openChannel, type ThreadCalls, type ThreadSetup } from './channel.js';
import { bodyOf, type Job, type ResultOf } from './job.js';

// From the package's root, because under Jest this file is the TypeScript source, which a worker cannot run.
const WORKER_FILE = shippedPath('dist', 'server', 'work', 'worker.js');
const RETRY_AFTER_MS = 60_000;

export interface ThreadOptions {
  readonly setup: ThreadSetup;
  readonly engine: Engine;
  readonly catalog: () => Catalog;
  readonly logger: Logger;
}

/** One call's job, and its way to the FHIR server. */
export interface Assignment<J extends Job = Job> {
  readonly job: J;
  readonly catalog: Catalog;
  readonly read: Read;
  /** Of its body and of what it has read so far. */
  readonly bytes: number;
  /** It will not be given up and run again, so its body is not needed here. */
  readonly isFinal: boolean;
}

export class ChartThread {
  readonly inHand = new Map<number, Assignment>();
  #worker!: Worker;
  #channel!: BirpcReturn<ThreadCalls, MainCalls>;
  #catalog: Catalog | undefined;
  #isLoading = false;
  #isClosed = false;
  #restart: NodeJS.Timeout | undefined;
  #nextId = 0;

  constructor(private readonly options: ThreadOptions) {
    this.#start();
  }

  /** Whether it has these very models. One that is behind begins to catch up. */
  isReadyFor(catalog: Catalog): boolean {
    this.#follow();
    return this.#catalog === catalog;
  }

  async run<J extends Job>(assignment: Assignment<J>): Promise<ResultOf<J>> {
    const { job, isFinal } = assignment;
    const { buffer, length } = bodyOf(job);
    // A short body is a part of a buffer that others share.
    const moved = isFinal && length > 0 && length === buffer.byteLength ? [buffer as ArrayBuffer] : [];
    const id = this.#nextId++;
    this.inHand.set(id, assignment);
    try {
      return (await this.#channel.run({ id, job, sentAt: process.hrtime.bigint(), moved })) as ResultOf<J>;
    } finally {
      this.inHand.delete(id);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#restart);
    await this.#worker.terminate();
  }

  #start(): void {
    const { setup, engine, logger } = this.options;
    const graphs: Graph[] = [];
    const worker = (this.#worker = new Worker(WORKER_FILE, { workerData: setup, execArgv: [] }));
    this.#channel = openChannel<ThreadCalls, MainCalls>(worker, {
      read: (id, viewer, link) => this.inHand.get(id)?.read(viewer, link) ?? Promise.reject(NO_LONGER_WANTED),
      async loadGraph(onnx) {
        const graph = await engine.load(onnx);
        return { graph: graphs.push(graph) - 1, outputs: graph.outputs };
      },
      runGraph: (graph, rows) => graphs[graph]!.run(rows),
      logError: (message) => logger.error(message),
    });
    worker.unref();
    worker.on('error', (error) => this.#report(error));
    worker.on('exit', () => {
      const hadLoaded = this.#catalog !== undefined;
      this.#catalog = undefined;
      this.#channel.$close(new ForechartError('unavailable', 'The thread that had this call stopped. Try again.'));
      if (!this.#isClosed) this.#restart = setTimeout(() => this.#start(), hadLoaded ? 0 : RETRY_AFTER_MS);
    });
    this.#follow();
  }

  #follow(): void {
    const wanted = this.options.catalog();
    if (this.#catalog === wanted || this.#isLoading || this.#channel.$closed) return;
    [this.#catalog, this.#isLoading] = [undefined, true];
    void this.#channel
      .load(dataOf(wanted))
      .then(
        () => (this.#catalog = wanted),
        (error: unknown) => {
          if (!this.#channel.$closed) this.#report(error);
          void this.#worker.terminate();
        },
      )
      .finally(() => (this.#isLoading = false));
  }

  #report(error: unknown): void {
    const { code } = error as NodeJS.ErrnoException;
    this.options.logger.error({ code }, `A chart thread stopped. ${failureOf(error).message}`);
  }
}
