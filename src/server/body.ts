import express, { type NextFunction, type Request, type Response } from 'express';
import { ForechartError } from '../platform/errors.js';
import { MAX_BODY_BYTES } from '../platform/http.js';

const MB = 1024 * 1024;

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

/** Parses a JSON body. Demanding its type also keeps out the posts that any web page may send with no preflight. */
export function jsonBodyUpTo(
  limit: number,
): (request: Request<object>, response: Response, next: NextFunction) => void {
  const parse = express.json({ limit, type: ['application/json', 'application/*+json'] });
  return (request, response, next) =>
    parse(request, response, (error?: unknown) => {
      if (error) return next(explain(error, limit));
      if (request.body !== undefined) return next();
      next(
        request.is('*/*') === null || request.headers['content-length'] === '0'
          ? new ForechartError('invalid-input', 'The request has no body.')
          : new ForechartError('unsupported-media-type', 'Send the body with "Content-Type: application/json".'),
      );
    });
}

export const jsonBody = jsonBodyUpTo(MAX_BODY_BYTES);
export const smallJsonBody = jsonBodyUpTo(64 * 1024);
