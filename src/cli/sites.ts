// A mistyped `--hold-out-site` would hold out nobody.

import type { People } from '../evaluation/sample.js';
import { ForechartError } from '../platform/errors.js';
import { isAmong, type SplitRule } from '../tasks/splits.js';

const SITES_NAMED = 20;

export function assertSites(wanted: readonly string[], found: ReadonlySet<string>): void {
  const sites = [...found].sort();
  const stray = wanted.find((site) => !isAmong(sites, site));
  if (stray === undefined) return;
  const known =
    sites.length > 0
      ? `The sites: ${sites.slice(0, SITES_NAMED).join(', ')}`
      : 'No patient has a site: see docs/validation.md';
  throw new ForechartError('invalid-input', `--hold-out-site: nobody is of the site ${stray}. ${known}`);
}

/** The same people. Reading them all ends in an error if the rule names a site that none of them is of. */
export function checkingSites(people: People, rule: SplitRule | undefined): People {
  if (rule?.by !== 'site') return people;
  return {
    ...people,
    async *batches(split, only) {
      const found = new Set<string>();
      for await (const batch of people.batches(split, only)) {
        for (const { site } of batch) if (site !== undefined) found.add(site);
        yield batch;
      }
      if (split === undefined && only === undefined) assertSites(rule.sites, found);
    },
  };
}
