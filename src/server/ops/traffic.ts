// The requests under way: their ids, their log lines, and how many are let in.

import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { NextFunction, Request, Response } from 'express';
import type { Logger } from 'pino';
import type { Config } from '../../platform/config.js';
import type { Locals } from '../dependencies.js';
import { overloaded } from '../outcomes.js';
import type { Metrics } from './metrics.js';

/** As proxies make them. Any other text could be patient data, and is not logged. */
const REQUEST_ID = /^(?:[0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/i;
const UNLOGGED = new Set(['/healthz', '/readyz', '/metrics']);
/** nginx's status for a caller that left before its answer. */
const CALLER_LEFT = 499;

/** Anyone may reach the app's sign-in, so its requests cannot take the places of hooks. */
export type Lane = 'hooks' | 'app';

/** What one request holds until it ends. */
export interface Ticket {
  /** Takes room for more of its body, if there is any. */
  reserve(bytes: number): boolean;
}

interface Held extends Ticket {
  lane?: Lane;
  bytes: number;
}

/** The route's pattern, never the URL: that can hold an id. */
function routeOf({ route }: Request): string | undefined {
  const path = (route as { path?: string | string[] | RegExp } | undefined)?.path;
  return (Array.isArray(path) ? path[0] : path)?.toString();
}

export class Traffic {
  readonly inFlight: Record<Lane, number> = { hooks: 0, app: 0 };
  bytesInFlight = 0;
  isDraining = false;
  readonly #open = new Map<Response, Held>();
  readonly #events = new EventEmitter();
  #turnStarted: number | undefined;

  constructor(
    private readonly limits: Config['limits'],
    private readonly metrics: Metrics,
    private readonly logger: Logger,
  ) {}

  /** Comes first: gives a request its id, and logs and counts it when it ends. */
  readonly observe = (request: Request, response: Response<unknown, Locals>, next: NextFunction): void => {
    const started = performance.now();
    const given = request.headers['x-request-id'];
    const requestId = typeof given === 'string' && REQUEST_ID.test(given) ? given : randomUUID();
    response.setHeader('X-Request-Id', requestId);
    if (this.isDraining) response.setHeader('Connection', 'close');
    const held: Held = { bytes: 0, reserve: (bytes) => this.#reserve(response, bytes) };
    this.#open.set(response, held);
    response.locals.ticket = held;

    const { socket, method } = request;
    const end = (): void => {
      if (!this.#open.delete(response)) return;
      socket.off('close', end);
      if (held.lane) this.inFlight[held.lane]--;
      this.bytesInFlight -= held.bytes;
      if (this.#open.size === 0) this.#events.emit('idle');

      const route = routeOf(request);
      const status = response.writableEnded ? response.statusCode : CALLER_LEFT;
      if (status === 200 && UNLOGGED.has(route ?? '')) return;
      const ms = performance.now() - started;
      const { caller, service, problem, log } = response.locals;
      const client = caller?.issuer;
      this.metrics.countRequest({ route, service, client, status, problem }, ms);
      this.logger.info({ requestId, method, route, service, client, status, problem, ms: Math.round(ms), ...log });
    };
    response.on('close', end);
    // The answer to a pipelined request has no socket until its turn, and is not told if the connection ends first.
    if (!response.socket) socket.setMaxListeners(0).on('close', end);
    next();
  };

  /** Takes a place in the lane, or throws. */
  admit(response: Response, lane: Lane): void {
    const { requestsInFlight, queueMs } = this.limits;
    if (this.inFlight[lane] >= requestsInFlight || this.#waitedMs() > queueMs) throw overloaded();
    const held = this.#open.get(response);
    if (!held) return;
    held.lane = lane;
    this.inFlight[lane]++;
  }

  /** From now on, readiness fails and each connection ends with its answer. */
  beginDrain(): void {
    this.isDraining = true;
    for (const response of this.#open.keys()) if (!response.headersSent) response.setHeader('Connection', 'close');
  }

  /** Waits until no request is under way, or the time is up. Gives how many are left. */
  async idle(timeoutMs: number): Promise<number> {
    if (this.#open.size > 0)
      await once(this.#events, 'idle', { signal: AbortSignal.timeout(timeoutMs) }).catch(() => undefined);
    return this.#open.size;
  }

  #reserve(response: Response, bytes: number): boolean {
    const held = this.#open.get(response);
    if (!held || this.bytesInFlight + bytes > this.limits.megabytesInFlight * 2 ** 20) return false;
    held.bytes += bytes;
    this.bytesInFlight += bytes;
    return true;
  }

  /**
   * When the CPU is the bottleneck, the queue is of sockets that are not yet read, which no count shows. A turn of the
   * event loop reads those that were ready at its start, so each has waited at least as long as the turn has lasted.
   */
  #waitedMs(): number {
    const now = performance.now();
    if (this.#turnStarted === undefined) {
      this.#turnStarted = now;
      setImmediate(() => (this.#turnStarted = undefined));
    }
    return now - this.#turnStarted;
  }
}
