import { ReadFailure } from '../../platform/http.js';
import type { Read, Reads, SharedReads } from '../../sources/fhir/shared-reads.js';
import { overloaded } from '../outcomes.js';

export const NO_LONGER_WANTED = new ReadFailure('the answer is no longer wanted');

interface ReadLimits {
  readonly deadlineMs: number;
  readonly queueMs: number;
}

/** One call's FHIR reads, on whichever threads it runs. */
export class CallReads {
  /** Between its reads, it has waited longer for the CPU than a call may. */
  isLate = false;
  readonly #began = performance.now();
  #reads: Reads | undefined;
  #isClosed = false;

  constructor(
    private readonly shared: SharedReads,
    private readonly limits: ReadLimits,
  ) {}

  readonly read: Read = (viewer, link) => {
    const { deadlineMs, queueMs } = this.limits;
    if (this.#isClosed) return Promise.reject(NO_LONGER_WANTED);
    this.isLate ||= performance.now() - this.#began > deadlineMs + queueMs;
    if (this.isLate) return Promise.reject(overloaded());
    return (this.#reads ??= this.shared.open(viewer, deadlineMs)).get(link);
  };

  close(): void {
    this.#isClosed = true;
    this.#reads?.close();
  }
}
