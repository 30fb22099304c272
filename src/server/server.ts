import { once } from 'node:events';
import { type AddressInfo, isIPv6 } from 'node:net';
import { type Logger, pino } from 'pino';
import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import type { Clock } from '../platform/time.js';
import { isLoopbackHost } from '../platform/urls.js';
import { siteEnvironment } from '../sources/environment/load.js';
import { loadSiteTerminology } from '../sources/fhir/concept-map.js';
import { Store } from '../store/store.js';
import { startEngine } from '../tensor/engine.js';
import type { Device } from '../tensor/runtime.js';
import { createApp } from './app.js';
import { loadModels, terminologyOf } from './models.js';
import { loadServices } from './services.js';

export interface ServerOptions {
  readonly config: Config;
  /** Not needed when the config has a `databaseUrl`. */
  readonly dataDir?: string;
  /** 0 takes a free one. */
  readonly port: number;
  readonly host?: string;
  /** The CPU by default. */
  readonly device?: Device;
  readonly clock?: Clock;
  readonly logger?: Logger;
}

export interface RunningServer {
  readonly url: string;
  /** Lets the calls under way finish, then closes the store. */
  close(): Promise<void>;
}

/** Loads the terminology, models and services, opens the store, and only then listens. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { config, dataDir, port, host = '127.0.0.1', clock = Date.now, logger = pino({ enabled: false }) } = options;
  if (config.clients.length === 0 && !isLoopbackHost(host)) {
    const advice = `To listen on ${host}, add "clients" to the config, so that every call needs a JWT`;
    throw new ForechartError('invalid-config', `With no clients, Forechart listens on loopback only. ${advice}.`);
  }
  const siteTerminology = loadSiteTerminology(config.terminology);
  const environment = siteEnvironment(config, { onReloadError: ({ message }) => logger.error(message) });
  // An idle engine holds nothing open, so a failure below need not close it.
  const engine = startEngine({ device: options.device ?? 'cpu' });
  const models = await loadModels(config, engine, environment);
  const terminology = terminologyOf(models, siteTerminology);
  const services = loadServices(config, models);
  const store = await Store.open({ dataDir, databaseUrl: config.databaseUrl });

  const server = createApp({ config, terminology, models, services, store, clock, logger }).listen(port, host);
  try {
    await once(server, 'listening');
  } catch (error) {
    await store.close();
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    throw new ForechartError('unavailable', `Port ${port} is in use. Choose another with --port.`);
  }
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      await server[Symbol.asyncDispose]();
      await engine.close();
      await store.close();
    },
  };
}
