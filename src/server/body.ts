import express, { type NextFunction, type Request, type Response } from 'express';
import pLimit from 'p-limit';
import { ForechartError } from '../platform/errors.js';
import { MAX_BODY_BYTES } from '../platform/http.js';
import type { Locals } from './dependencies.js';
import { overloaded, type Ticket } from './ops/traffic.js';

const MB = 1024 * 1024;
/** So much of each body is always taken, so that large charts cannot crowd out small ones. */
const UNCOUNTED_BYTES = 256 * 1024;
const MAX_INFLATING = 4;

/** Makes room for a body of this size. False if there is none. */
type Grow = (size: number) => boolean;

/** The parser's own messages quote the body, which is patient data. */
function explain(error: unknown, limit: number): ForechartError {
  const { status, type } = error as { status?: number; type?: string };
  const size = limit >= MB ? `${limit / MB} MB` : `${limit / 1024} kB`;
  if (status === 413) return new ForechartError('too-large', `The body is too large: the limit is ${size}.`);
  if (status === 415)
    return new ForechartError('unsupported-media-type', 'The charset or content encoding is not supported.');
  const cause = type === 'entity.parse.failed' ? 'is not a valid JSON object' : 'could not be read to its end';
  return new ForechartError('invalid-input', `The body ${cause}.`);
}

/**
 * Holds room for a body until its request ends: all at once if its length is declared, or else as it comes. The function
 * returned does the same for a size that is known later.
 */
function holdRoom(request: Request<object>, ticket: Ticket | undefined, limit: number, refuse: () => void): Grow {
  let held = UNCOUNTED_BYTES;
  const grow: Grow = (size) => {
    // The parser refuses one that is over the limit, and keeps none of it.
    if (size <= held || size > limit) return true;
    if (ticket?.reserve(size - held) === false) return false;
    held = size;
    return true;
  };
  if (request.headers['transfer-encoding']) {
    let received = 0;
    request.on('data', ({ length }: Buffer) => grow((received += length)) || refuse());
  }
  return grow;
}

/** Parses a JSON body. Demanding its type also keeps out the posts that any web page may send with no preflight. */
export function jsonBodyUpTo(
  limit: number,
): (request: Request<object>, response: Response, next: NextFunction) => void {
  const rooms = new WeakMap<object, Grow>();
  const parse = express.json({
    limit,
    type: ['application/json', 'application/*+json'],
    verify(request, _response, { length }) {
      if (!rooms.get(request)!(length)) throw overloaded();
    },
  });

  function read(request: Request<object>, response: Response, settle: (error?: unknown) => void): void {
    const grow = holdRoom(request, (response.locals as Partial<Locals>).ticket, limit, () => {
      if (response.headersSent) return;
      // The parser would go on keeping what comes.
      request.pause();
      response.setHeader('Connection', 'close');
      settle(overloaded());
    });
    if (!grow(Number(request.headers['content-length'] ?? 0))) return settle(overloaded());
    rooms.set(request, grow);
    parse(request, response, (error?: unknown) => {
      if (error) return settle(error instanceof ForechartError ? error : explain(error, limit));
      if (request.body !== undefined) return settle();
      settle(
        request.is('*/*') === null || request.headers['content-length'] === '0'
          ? new ForechartError('invalid-input', 'The request has no body.')
          : new ForechartError('unsupported-media-type', 'Send the body with "Content-Type: application/json".'),
      );
    });
  }

  // A compressed body's size is known only once it is in memory.
  const inflating = pLimit(MAX_INFLATING);
  return (request, response, next) => {
    const reading = (): Promise<unknown> =>
      new Promise((settle) => {
        if (request.destroyed) return settle(explain({}, limit));
        // The parser does not call back for a compressed body that breaks off.
        request.on('close', () => request.readableEnded || settle(explain({}, limit)));
        read(request, response, settle);
      });
    void (request.headers['content-encoding'] ? inflating(reading) : reading()).then(next, next);
  };
}

export const jsonBody = jsonBodyUpTo(MAX_BODY_BYTES);
export const smallJsonBody = jsonBodyUpTo(64 * 1024);
