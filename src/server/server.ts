import { setTimeout as sleep } from 'node:timers/promises';
import type { Express } from 'express';
import { type Logger, pino } from 'pino';
import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import { readSecret } from '../platform/oauth-config.js';
import { shippedPath } from '../platform/paths.js';
import type { Clock } from '../platform/time.js';
import { isLoopbackHost } from '../platform/urls.js';
import { watchCatalog } from '../services/catalog.js';
import { watchDrift } from '../services/drift.js';
import { siteEnvironment } from '../sources/environment/load.js';
import { readSiteData, siteTerminologyOf } from '../sources/fhir/concept-map.js';
import { Store } from '../store/store.js';
import { startEngine } from '../tensor/engine.js';
import type { Device } from '../tensor/runtime.js';
import { classesOf, listen } from './listen.js';
import { Metrics } from './ops/metrics.js';
import { watchRetention } from './ops/retention.js';
import { Traffic } from './ops/traffic.js';
import { createApp } from './routes.js';
import { loadProviders } from './smart/providers.js';
import { Dispatcher } from './work/dispatcher.js';

/** Longer than the 60 s after which most load balancers drop an idle connection, so that they close it first. */
const KEEP_ALIVE_MS = 75_000;
/** For the whole of a request to arrive. */
const REQUEST_TIMEOUT_MS = 120_000;

export interface ServerOptions {
  readonly config: Config;
  /** Holds the installed models, and the database unless the config has a `databaseUrl`. */
  readonly dataDir?: string;
  /** 0 takes a free one. */
  readonly port: number;
  readonly host?: string;
  /** The CPU by default. */
  readonly device?: Device;
  /** How many read and score charts, beside the main thread. None by default. */
  readonly threads?: number;
  readonly clock?: Clock;
  readonly logger?: Logger;
  /** The folder of the built pages. `dist/web` by default. */
  readonly webDir?: string;
}

export interface RunningServer {
  readonly url: string;
  /** Drains as the config says, then closes the store. */
  close(): Promise<void>;
}

/** Forechart with no port yet. */
export interface Forechart {
  readonly handler: Express;
  readonly store: Store;
  readonly traffic: Traffic;
  close(): Promise<void>;
}

/** Loads the terminology, models and services, and opens the store. */
export async function openForechart(options: Omit<ServerOptions, 'port' | 'host'>): Promise<Forechart> {
  const { config, dataDir, clock = Date.now, logger = pino({ enabled: false }) } = options;
  const { threads = 0, webDir = shippedPath('dist', 'web') } = options;
  const metricsToken = config.metrics.token && readSecret(config.metrics.token, 'metrics.token');
  const providers = await loadProviders(config, clock);
  const siteData = readSiteData(config.terminology);
  const terminology = siteTerminologyOf(siteData);
  const environment = siteEnvironment(config, { onReloadError: ({ message }) => logger.error(message) });
  // An idle engine holds nothing open, so a failure below need not close it.
  const engine = startEngine({ device: options.device ?? 'cpu' });
  const models = await watchCatalog({ config, dataDir, engine, environment, terminology, clock, logger });
  const store = await Store.open({ dataDir, databaseUrl: config.databaseUrl }).catch(async (error: unknown) => {
    await models.close();
    throw error;
  });
  const metrics = new Metrics();
  const traffic = new Traffic(config.limits, metrics, logger);
  const catalog = models.current;
  const setup = {
    config: { environment: config.environment, limits: config.limits },
    terminology: siteData,
    device: engine.device,
  };
  const dispatcher = new Dispatcher({ threads, setup, engine, catalog, logger, metrics, traffic });
  const dependencies = {
    dispatcher,
    config,
    catalog,
    providers,
    webDir,
    store,
    clock,
    logger,
    metrics,
    metricsToken,
    traffic,
  };
  const stopDrift = watchDrift(dependencies);
  const stopRetention = watchRetention(dependencies);
  return {
    handler: createApp(dependencies),
    store,
    traffic,
    async close() {
      await dispatcher.close();
      await stopRetention();
      await models.close();
      await stopDrift();
      await engine.close();
      await store.close();
    },
  };
}

/** Listens only once all is loaded. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { config, port, host = '127.0.0.1' } = options;
  if (config.clients.length === 0 && !isLoopbackHost(host)) {
    const advice = `To listen on ${host}, add "clients" to the config, so that every call needs a JWT`;
    throw new ForechartError('invalid-config', `With no clients, Forechart listens on loopback only. ${advice}.`);
  }
  const forechart = await openForechart(options);
  try {
    const { url, server } = await listen(port, host, forechart.handler, classesOf(forechart.handler));
    Object.assign(server, { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_TIMEOUT_MS });
    return {
      url,
      async close() {
        forechart.traffic.beginDrain();
        // A load balancer goes on sending calls until it has seen that readiness fails.
        await sleep(config.drain.delayMs);
        const closed = server[Symbol.asyncDispose]();
        const unfinished = await forechart.traffic.idle(config.drain.timeoutMs);
        if (unfinished > 0) options.logger?.warn({ unfinished }, 'Cut off the requests that outlasted drain.timeoutMs');
        server.closeAllConnections();
        await closed;
        await forechart.close();
      },
    };
  } catch (error) {
    await forechart.close();
    throw error;
  }
}
