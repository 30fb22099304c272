// What the main thread and a chart thread ask of each other.

import type { MessagePort, Worker } from 'node:worker_threads';
import { type BirpcReturn, createBirpc } from 'birpc';
import type { Config } from '../../platform/config.js';
import { type ErrorCode, ForechartError } from '../../platform/errors.js';
import { ReadFailure } from '../../platform/http.js';
import type { CatalogData } from '../../services/catalog.js';
import type { SiteData } from '../../sources/fhir/concept-map.js';
import type { Viewer } from '../../sources/fhir/shared-reads.js';
import type { Row } from '../../tensor/engine.js';
import type { Device } from '../../tensor/runtime.js';
import type { Job, ResultOf } from './job.js';

/** A thread gets what the main thread read, since the files may have changed by the time that it starts. */
export interface ThreadSetup {
  readonly config: Pick<Config, 'environment' | 'limits'>;
  readonly terminology: SiteData;
  readonly device: Device;
}

export interface ThreadCalls {
  load(catalog: CatalogData): Promise<void>;
  /** `sentAt` is by `process.hrtime`, which all threads share. What is in `moved` is handed over, and not copied. */
  run(call: { id: number; job: Job; sentAt: bigint; moved: ArrayBuffer[] }): Promise<ResultOf<Job>>;
}

/** The main thread does the FHIR reads, so that calls share them, and has the engine, so that they share its batches. */
export interface MainCalls {
  read(id: number, viewer: Viewer, link: string): Promise<Uint8Array>;
  loadGraph(onnx: Uint8Array): Promise<{ graph: number; outputs: number }>;
  runGraph(graph: number, rows: readonly Row[]): Promise<Float32Array>;
  logError(message: string): void;
}

/** birpc's, with the arguments as `a` and the error as `e`. */
interface Message {
  readonly a?: readonly [{ readonly moved?: ArrayBuffer[] }?];
  readonly e?: unknown;
  readonly ours?: { readonly message: string; readonly code?: ErrorCode; readonly status?: number };
}

/** A copied error keeps only its message and its stack. */
function serialize(message: Message): Message {
  const { e } = message;
  if (e instanceof ForechartError) return { ...message, ours: { message: e.message, code: e.code } };
  return e instanceof ReadFailure ? { ...message, ours: { message: e.message, status: e.status } } : message;
}

function deserialize(received: Message): Message {
  if (!received.ours) return received;
  const { message, code, status } = received.ours;
  return { ...received, e: code ? new ForechartError(code, message) : new ReadFailure(message, status) };
}

export function openChannel<Remote extends object, Local extends object>(
  port: MessagePort | Worker,
  local: Local,
): BirpcReturn<Remote, Local> {
  return createBirpc<Remote, Local>(local, {
    post: (message: Message) => port.postMessage(message, message.a?.[0]?.moved),
    on: (listener) => void port.on('message', listener),
    serialize,
    deserialize,
    timeout: -1,
  });
}
