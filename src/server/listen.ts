import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { ForechartError } from '../platform/errors.js';

/** Port 0 takes a free one. A handler that needs the URL can be added afterwards. */
export async function listen(
  port: number,
  host: string,
  handler?: RequestListener,
): Promise<{ url: string; server: Server }> {
  const server = createServer(handler).listen(port, host);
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
