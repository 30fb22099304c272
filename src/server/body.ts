import express, { type NextFunction, type Request, type Response } from 'express';
import pLimit from 'p-limit';
import { ForechartError } from '../platform/errors.js';
import { MAX_BODY_BYTES } from '../platform/http.js';
import type { Locals } from './dependencies.js';
import { parseBody } from './json.js';
import type { Ticket } from './ops/traffic.js';
import { overloaded } from './outcomes.js';

const MB = 1024 * 1024;
/** So much of each body is always taken, so that large charts cannot crowd out small ones. */
const UNCOUNTED_BYTES = 256 * 1024;
const MAX_INFLATING = 4;
const OTHER_CHARSET = /charset=(?!"?utf-?8\b)/i;

type Middleware = (request: Request<object>, response: Response, next: NextFunction) => void;

/** Makes room for a body of this size. False if there is none. */
type Grow = (size: number) => boolean;

function explain(error: unknown, limit: number): ForechartError {
  const { status } = error as { status?: number };
  const size = limit >= MB ? `${limit / MB} MB` : `${limit / 1024} kB`;
  if (status === 413) return new ForechartError('too-large', `The body is too large: the limit is ${size}.`);
  if (status === 415)
    return new ForechartError('unsupported-media-type', 'Send UTF-8, as it is or with gzip, deflate or br.');
  return new ForechartError('invalid-input', 'The body could not be read to its end.');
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

/** Makes `request.body` the bytes. Demanding its type also keeps out the posts that any web page may send with no preflight. */
function unparsedBodyUpTo(limit: number): Middleware {
  const parse = express.raw({
    limit,
    type: ['application/json', 'application/*+json'],
    verify(_request, response, { length }) {
      if (!(response as Response<unknown, { grow: Grow }>).locals.grow(length)) throw overloaded();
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
    response.locals.grow = grow;
    parse(request, response, (error?: unknown) => {
      if (error) return settle(error instanceof ForechartError ? error : explain(error, limit));
      const bytes = request.body as Buffer | undefined;
      if (bytes?.length)
        return settle(
          OTHER_CHARSET.test(request.headers['content-type']!) ? explain({ status: 415 }, limit) : undefined,
        );
      settle(
        bytes || request.is('*/*') === null || request.headers['content-length'] === '0'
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

/** Reads and parses a JSON body. */
export function jsonBodyUpTo(limit: number): Middleware {
  const read = unparsedBodyUpTo(limit);
  return (request, response, next) =>
    read(request, response, (error?: unknown) => {
      if (error) return next(error);
      try {
        request.body = parseBody(request.body as Uint8Array);
      } catch (invalid) {
        return next(invalid);
      }
      next();
    });
}

/** Takes the body off its request, which may outlive it in the old generation: enough of those bring on a full collection. */
export function takeBody(request: Request<object>): Uint8Array {
  const body = request.body as Uint8Array;
  request.body = undefined;
  return body;
}

/** A chart is parsed on the thread that scores it. */
export const chartBody = unparsedBodyUpTo(MAX_BODY_BYTES);
export const jsonBody = jsonBodyUpTo(MAX_BODY_BYTES);
export const smallJsonBody = jsonBodyUpTo(64 * 1024);
