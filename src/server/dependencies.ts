import type { Logger } from 'pino';
import type { Config } from '../platform/config.js';
import type { Clock } from '../platform/time.js';
import type { Catalog } from '../services/catalog.js';
import type { Store } from '../store/store.js';
import type { Metrics } from './ops/metrics.js';
import type { Ticket, Traffic } from './ops/traffic.js';
import type { Provider } from './smart/providers.js';
import type { Dispatcher } from './work/dispatcher.js';

/** What the routes work with. */
export interface Dependencies {
  readonly config: Config;
  /** The models may change at any time, so a call asks once and keeps the answer. */
  readonly catalog: () => Catalog;
  /** Where the app's users may sign in. */
  readonly providers: readonly Provider[];
  /** The folder of the built pages. */
  readonly webDir: string;
  readonly store: Store;
  readonly dispatcher: Dispatcher;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly metrics: Metrics;
  /** What a scraper must send. */
  readonly metricsToken?: string;
  readonly traffic: Traffic;
}

/** Who is calling, as `response.locals.caller`. */
export interface Caller {
  /** The JWT's issuer and tenant. Empty when the server has no clients. */
  readonly id: string;
  /** Missing when the server has no clients. */
  readonly issuer?: string;
  /** The only FHIR servers that its hooks may send us to. */
  readonly fhirServers: readonly string[];
}

export interface Locals {
  caller: Caller;
  ticket?: Ticket;
  /** The configured service that was called. */
  service?: string;
  /** The code of the error that was answered. */
  problem?: string;
  /** More for the request's log line. No patient data. */
  log?: object;
}
