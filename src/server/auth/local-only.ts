import type { NextFunction, Request, Response } from 'express';
import { ForechartError } from '../../platform/errors.js';
import { isLoopbackHost } from '../../platform/urls.js';

const PROXY_HEADER = /^(?:forwarded$|via$|x-forwarded-|x-real-ip$)/;

/**
 * Guards a server that has no clients, and so no authentication. Listening on loopback is not enough: a proxy on the
 * same machine, or a web page whose name was rebound to 127.0.0.1, would reach it.
 */
export function localOnly(request: Request, _response: Response, next: NextFunction): void {
  const { headers } = request;
  const forwarded = Object.keys(headers).some((name) => PROXY_HEADER.test(name));
  if (forwarded || !isLoopbackHost(headers.host?.replace(/:\d+$/, '') ?? '')) {
    const cause = forwarded ? 'came through a proxy' : 'has a Host that is not loopback';
    throw new ForechartError(
      'forbidden',
      `This request ${cause}. Add "clients" to the config to serve other machines.`,
    );
  }
  next();
}
