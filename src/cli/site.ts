import { type Config, readConfig } from '../platform/config.js';
import type { Environment } from '../sources/environment/environment.js';
import { siteEnvironment } from '../sources/environment/load.js';
import { loadSiteTerminology } from '../sources/fhir/concept-map.js';
import type { Terminology } from '../terminology/terminology.js';

export interface Site {
  readonly config: Config;
  readonly terminology: Terminology;
  readonly environment: Environment;
}

/** What `--config FILE` gives a command, or the defaults without it. */
export function loadSite(path?: string): Site {
  const config = readConfig(path);
  return { config, terminology: loadSiteTerminology(config.terminology), environment: siteEnvironment(config) };
}
