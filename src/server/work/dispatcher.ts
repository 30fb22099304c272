// Which thread a call runs on. A large chart never runs on the main thread, which would stall every other call. A small
// one runs there, which saves the trip, unless that thread is busy and another has as little to do.

import { setImmediate } from 'node:timers/promises';
import { ForechartError } from '../../platform/errors.js';
import type { Catalog } from '../../services/catalog.js';
import { type Read, SharedReads } from '../../sources/fhir/shared-reads.js';
import type { Metrics } from '../ops/metrics.js';
import type { Traffic } from '../ops/traffic.js';
import { overloaded } from '../outcomes.js';
import { CallReads } from './call-reads.js';
import { bodyOf, doJob, type Job, type ResultOf } from './job.js';
import { type Assignment, ChartThread, type ThreadOptions } from './thread.js';

/** Of a body and its reads together: about 100 resources, and a millisecond or two. */
const SMALL_BYTES = 64 * 1024;
/** What any call costs, in the bytes of a chart that take as long. */
const BYTES_A_CALL = 64 * 1024;
const OUTGROWN = new ForechartError('too-large', 'The chart is too large for this thread.');

const isLarge = ({ bytes }: Assignment): boolean => bytes > SMALL_BYTES;

/** Of those that have the call's models. */
function leastBusy(all: readonly ChartThread[], { catalog }: Assignment): ChartThread | undefined {
  const threads = all.filter((thread) => thread.isReadyFor(catalog));
  const loads = threads.map(({ inHand }) =>
    [...inHand.values()].reduce((sum, { bytes }) => sum + bytes + BYTES_A_CALL, 0),
  );
  return threads[loads.indexOf(Math.min(...loads))];
}

interface Options extends ThreadOptions {
  readonly threads: number;
  readonly metrics: Metrics;
  readonly traffic: Traffic;
}

export class Dispatcher {
  /** The first takes large charts only, so that one of them finds no small call to hold up. */
  readonly #threads: readonly ChartThread[];
  readonly #reads = new SharedReads();
  /** How long the main thread had been idle, in all, when the last small call came. */
  #idleMs = 0;
  #waitingHere = 0;

  /** With no threads, and until they have loaded, every call runs on the main thread. */
  constructor(private readonly options: Options) {
    this.#threads = Array.from({ length: options.threads }, () => new ChartThread(options));
  }

  /** `deadlineMs` is how long it may wait for the FHIR server. */
  async run<J extends Job>(job: J, catalog: Catalog, deadlineMs = 0): Promise<ResultOf<J>> {
    const reads = new CallReads(this.#reads, { deadlineMs, queueMs: this.options.setup.config.limits.queueMs });
    try {
      const result = await this.#runBySize(job, catalog, reads.read);
      // A failed read of a Medication costs a job only that drug, so it may have gone on.
      if (reads.isLate) throw overloaded();
      return result;
    } finally {
      reads.close();
    }
  }

  readyFor(catalog: Catalog): number {
    return this.#threads.filter((thread) => thread.isReadyFor(catalog)).length;
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.map((thread) => thread.close()));
  }

  async #runBySize<J extends Job>(job: J, catalog: Catalog, read: Read): Promise<ResultOf<J>> {
    const assign = (bytes: number, isFinal: boolean): Assignment<J> => {
      const assignment = {
        job,
        catalog,
        bytes,
        isFinal,
        read: async (...asked: Parameters<Read>) => {
          const page = await read(...asked);
          assignment.bytes += page.length;
          if (!isFinal && isLarge(assignment)) throw OUTGROWN;
          return page;
        },
      };
      return assignment;
    };
    const size = bodyOf(job).length;
    if (size > SMALL_BYTES || this.#threads.length === 0) return this.#runLarge(assign(size, true));
    // A chart that proves large as it is read starts again, from the pages that have come.
    const small = assign(size, false);
    const result = await this.#runSmall(small).catch((error: unknown) => {
      if (!isLarge(small)) throw error;
    });
    return isLarge(small) ? this.#runLarge(assign(small.bytes, true)) : result!;
  }

  #runLarge<J extends Job>(assignment: Assignment<J>): Promise<ResultOf<J>> {
    return this.#runOn(leastBusy(this.#threads, assignment), assignment);
  }

  async #runSmall<J extends Job>(assignment: Assignment<J>): Promise<ResultOf<J>> {
    const { idleTime } = performance.nodeTiming;
    const isBusy = idleTime === this.#idleMs && this.options.traffic.inFlight.hooks > 1;
    this.#idleMs = idleTime;
    const isFreer = ({ inHand }: ChartThread, index: number): boolean =>
      index > 0 && inHand.size <= this.#waitingHere + 1 && ![...inHand.values()].some(isLarge);
    const thread = isBusy ? leastBusy(this.#threads.filter(isFreer), assignment) : undefined;
    if (thread) return this.#runOn(thread, assignment);
    // The other calls of this turn of the event loop are handed out first.
    this.#waitingHere++;
    await setImmediate();
    this.#waitingHere--;
    return this.#runOn(undefined, assignment);
  }

  /** With no thread, here. */
  #runOn<J extends Job>(thread: ChartThread | undefined, assignment: Assignment<J>): Promise<ResultOf<J>> {
    const { job, catalog, read } = assignment;
    this.options.metrics.countChart(thread ? 'chart' : 'main');
    return thread ? thread.run(assignment) : doJob(job, catalog, read);
  }
}
