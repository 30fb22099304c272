import type { Logger } from 'pino';
import type { Config } from '../platform/config.js';
import type { Clock } from '../platform/time.js';
import type { Store } from '../store/store.js';
import type { Catalog } from './catalog.js';
import type { Provider } from './smart/providers.js';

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
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Who is calling, as `response.locals.caller`. */
export interface Caller {
  /** The JWT's issuer and tenant. Empty when the server has no clients. */
  readonly id: string;
  /** The only FHIR servers that its hooks may send us to. */
  readonly fhirServers: readonly string[];
}

export interface Locals {
  caller: Caller;
  /** More for the request's log line. No patient data. */
  log?: object;
}
