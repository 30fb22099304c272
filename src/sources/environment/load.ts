import type { Clock } from '../../platform/time.js';
import type { Environment, EnvironmentVariable } from './environment.js';
import { interpolate, type Neighbour, neighboursOf } from './interpolate.js';
import { centreOf } from './postal-codes.js';
import { readStored, revisionOf, type Stored } from './store.js';

const RECHECK_MS = 1000;
/** Pairs of variable and position whose neighbours are kept. */
const MAX_REMEMBERED = 20_000;

export interface LoadOptions {
  readonly clock?: Clock;
  /** A later import could not be read, so the earlier data stays in use. Called once for each such import. */
  readonly onReloadError?: (error: Error) => void;
}

function environmentOf({ series, postalCodes }: Stored): Environment {
  const remembered = new Map<string, Neighbour[]>();
  return {
    variables: [...series.keys()],
    locate: ({ position, postalCode }) => position ?? (postalCode ? centreOf(postalCodes, postalCode) : undefined),
    daily(variable, position, first, last) {
      const key = `${variable} ${position.latitude} ${position.longitude}`;
      let neighbours = remembered.get(key);
      if (!neighbours) {
        if (remembered.size >= MAX_REMEMBERED) remembered.clear();
        remembered.set(key, (neighbours = neighboursOf(series.get(variable) ?? [], position)));
      }
      return interpolate(variable, neighbours, first, last);
    },
  };
}

/** For a site that has imported nothing: every value is unknown. */
export const NO_ENVIRONMENT: Environment = environmentOf({ series: new Map(), postalCodes: new Map() });

/** Reads a folder that `forechart environment import` wrote. A later import shows within a second. */
export function loadEnvironment(dir: string, { clock = Date.now, onReloadError }: LoadOptions = {}): Environment {
  let revision = revisionOf(dir);
  let loaded = environmentOf(readStored(dir));
  let checked = clock();

  const current = (): Environment => {
    const now = clock();
    if (Math.abs(now - checked) < RECHECK_MS) return loaded;
    checked = now;
    try {
      const latest = revisionOf(dir);
      if (latest !== revision) {
        revision = latest;
        loaded = environmentOf(readStored(dir));
      }
    } catch (error) {
      onReloadError?.(error as Error);
    }
    return loaded;
  };

  return {
    get variables(): readonly EnvironmentVariable[] {
      return current().variables;
    },
    locate: (home) => current().locate(home),
    daily: (variable, position, first, last) => current().daily(variable, position, first, last),
  };
}

/** That of the config's `environment`. */
export function siteEnvironment(
  { environment }: { readonly environment?: string },
  options?: LoadOptions,
): Environment {
  return environment === undefined ? NO_ENVIRONMENT : loadEnvironment(environment, options);
}
