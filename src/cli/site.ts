import { type Config, readConfig } from '../platform/config.js';
import { loadSiteTerminology } from '../sources/fhir/concept-map.js';
import type { Terminology } from '../terminology/terminology.js';

/** What `--config FILE` gives a command, or the defaults without it. */
export function loadSite(path?: string): { config: Config; terminology: Terminology } {
  const config = readConfig(path);
  return { config, terminology: loadSiteTerminology(config.terminology) };
}
