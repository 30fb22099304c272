// Which thread a call runs on. A large chart never runs on the main thread, which would stall every other call. A small
// one runs there, which saves the trip, unless that thread has another call and has had no rest since it last took one.

import { setImmediate } from 'node:timers/promises';
import { ForechartError } from '../../platform/errors.js';
import type { Catalog } from '../../services/catalog.js';
import { NO_LONGER_WANTED, type Read, type Reads, SharedReads } from '../../sources/fhir/shared-reads.js';
import type { Metrics } from '../ops/metrics.js';
import type { Traffic } from '../ops/traffic.js';
import { doJob, type Job, type ResultOf } from './job.js';
import { type Assignment, ChartThread, type ThreadOptions } from './thread.js';

/** Of a body and its reads together: about 500 resources, and a few milliseconds. */
const SMALL_BYTES = 256 * 1024;
/** What any call costs, in the bytes of a chart that take as long. */
const BYTES_A_CALL = 64 * 1024;
const OUTGROWN = new ForechartError('too-large', 'The chart is too large for this thread.');

const isLarge = ({ bytes }: Assignment): boolean => bytes > SMALL_BYTES;

function leastBusy(threads: readonly ChartThread[]): ChartThread | undefined {
  const loads = threads.map(({ inHand }) =>
    [...inHand.values()].reduce((sum, { bytes }) => sum + bytes + BYTES_A_CALL, 0),
  );
  return threads[loads.indexOf(Math.min(...loads))];
}

interface Options extends ThreadOptions {
  readonly threads: number;
  readonly deadlineMs: number;
  readonly metrics: Metrics;
  readonly traffic: Traffic;
}

export class Dispatcher {
  /** The first takes large charts only, so that one of them finds no small call to hold up. */
  readonly #threads: readonly ChartThread[];
  readonly #reads = new SharedReads();
  /** How long the main thread had been idle, in all, when it last took a call. */
  #idleMs = 0;

  /** With no threads, and until they have loaded, every call runs on the main thread. */
  constructor(private readonly options: Options) {
    this.#threads = Array.from({ length: options.threads }, () => new ChartThread(options));
  }

  async run<J extends Job>(job: J, catalog: Catalog): Promise<ResultOf<J>> {
    let reads: Reads | undefined;
    let isOver = false;
    const read: Read = (viewer, link) =>
      isOver
        ? Promise.reject(NO_LONGER_WANTED)
        : (reads ??= this.#reads.open(viewer, this.options.deadlineMs)).get(link);

    const assign = (bytes: number, limit: number): Assignment<J> => {
      const assignment = {
        job,
        catalog,
        bytes,
        read: async (...asked: Parameters<Read>) => {
          const page = await read(...asked);
          if ((assignment.bytes += page.length) > limit) throw OUTGROWN;
          return page;
        },
      };
      return assignment;
    };
    try {
      const size = job.body.bytes.length;
      if (size > SMALL_BYTES || this.#threads.length === 0) return await this.#runLarge(assign(size, Infinity));
      // A chart that proves large as it is read starts again, from the pages that have come.
      const small = assign(size, SMALL_BYTES);
      const result = await this.#runSmall(small).catch((error: unknown) => {
        if (!isLarge(small)) throw error;
      });
      return isLarge(small) ? await this.#runLarge(assign(small.bytes, Infinity)) : result!;
    } finally {
      isOver = true;
      reads?.close();
    }
  }

  readyFor(catalog: Catalog): number {
    return this.#threads.filter((thread) => thread.isReadyFor(catalog)).length;
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.map((thread) => thread.close()));
  }

  #runLarge<J extends Job>(assignment: Assignment<J>): Promise<ResultOf<J>> {
    return this.#runOn(this.#threads, assignment);
  }

  async #runSmall<J extends Job>(assignment: Assignment<J>): Promise<ResultOf<J>> {
    const { idleTime } = performance.nodeTiming;
    if (idleTime === this.#idleMs && this.options.traffic.inFlight.hooks > 1) {
      const free = this.#threads.slice(1).filter(({ inHand }) => ![...inHand.values()].some(isLarge));
      return this.#runOn(free, assignment);
    }
    this.#idleMs = idleTime;
    // The other calls of this turn of the event loop are handed out first.
    await setImmediate();
    return this.#runOn([], assignment);
  }

  /** On the least busy of these that is ready, or else here. */
  #runOn<J extends Job>(threads: readonly ChartThread[], assignment: Assignment<J>): Promise<ResultOf<J>> {
    const { job, catalog, read } = assignment;
    const thread = leastBusy(threads.filter((each) => each.isReadyFor(catalog)));
    this.options.metrics.countChart(thread ? 'chart' : 'main');
    return thread ? thread.run(assignment) : doJob(job, catalog, read);
  }
}
