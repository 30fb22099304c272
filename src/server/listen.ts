import { once } from 'node:events';
import {
  createServer,
  IncomingMessage,
  type RequestListener,
  type Server,
  type ServerOptions,
  ServerResponse,
} from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { Express } from 'express';
import { ForechartError } from '../platform/errors.js';

/**
 * Express changes the prototype of each request and response, which slows all the code that touches them. Those that
 * are made from these classes have it already.
 */
export function classesOf(app: Express): ServerOptions {
  class Request extends IncomingMessage {}
  class Response extends ServerResponse {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];
  return { IncomingMessage: Request, ServerResponse: Response as typeof ServerResponse };
}

/** Port 0 takes a free one. A handler that needs the URL can be added afterwards. */
export async function listen(
  port: number,
  host: string,
  handler?: RequestListener,
  options: ServerOptions = {},
): Promise<{ url: string; server: Server }> {
  const server = createServer(options, handler).listen(port, host);
  try {
    await once(server, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    throw new ForechartError('unavailable', `Port ${port} is in use. Choose another with --port.`);
  }
  return { url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`, server };
}

/** Closes without waiting for the calls under way, or for the connections that a browser opens in advance. */
export async function closeNow(server: Server): Promise<void> {
  const closed = server[Symbol.asyncDispose]();
  server.closeAllConnections();
  await closed;
}
