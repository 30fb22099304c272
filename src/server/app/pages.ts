import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import express, { type RequestHandler, type Response } from 'express';
import { ForechartError } from '../../platform/errors.js';

export interface Framing {
  /** The origins that may put the page in a frame. */
  readonly frameAncestors?: readonly string[];
  /** The origins that the page may put in one. */
  readonly frames?: readonly string[];
}

/** Nothing inline, and nothing from or to another host. */
export function pageHeaders({ frameAncestors = [], frames = [] }: Framing): Record<string, string> {
  const list = (origins: readonly string[]): string => [...new Set(origins)].join(' ') || "'none'";
  const policy = [
    ...['default-src', 'base-uri', 'form-action'].map((directive) => `${directive} 'none'`),
    ...['script-src', 'style-src', 'img-src', 'font-src', 'connect-src'].map((directive) => `${directive} 'self'`),
    `frame-src ${list(frames)}`,
    `frame-ancestors ${list(frameAncestors)}`,
  ];
  return {
    'Content-Security-Policy': policy.join('; '),
    'Referrer-Policy': 'no-referrer',
    'X-Content-Type-Options': 'nosniff',
  };
}

/** Answers each path that is a page with the folder's index.html, and any other with the file of that name. */
export function servePages(dir: string, isPage: RegExp, framing: Framing): RequestHandler {
  const headers = pageHeaders(framing);
  const assets = express.static(dir, {
    index: false,
    redirect: false,
    setHeaders: (response: Response) => void response.set({ ...headers, 'Cache-Control': 'no-cache' }),
  });
  return async (request, response, next) => {
    if (request.method !== 'GET' && request.method !== 'HEAD') return next();
    if (!isPage.test(request.path)) return void assets(request, response, next);
    const html = await readFile(join(dir, 'index.html')).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw error;
      throw new ForechartError(
        'not-built',
        'The pages are not built: dist/web has no index.html for this one. Run `npm run build`.',
      );
    });
    response
      .set({ ...headers, 'Cache-Control': 'no-store' })
      .type('html')
      .send(html);
  };
}
