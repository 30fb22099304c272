import { Command } from 'commander';
import type { DiscoverOptions } from './discover-run.js';
import { memoryOption } from './memory.js';
import { deviceOption, parseSeed } from './options.js';

export function discoverCommand(): Command {
  return new Command('discover')
    .description("find temporal features for an early-warning task, with plots and drafts for an analyst's review")
    .argument('<input>', 'the cohort: FHIR, OMOP or MEDS')
    .requiredOption('--recipe <file>', 'the task file, whose libraries declare the attributes to search')
    .requiredOption('--out <dir>', 'where the page and the drafts go; only an unedited discovery is ever replaced')
    .option('--config <file>', "the site's config, for its local code systems, and its air quality and weather")
    .option('--seed <n>', "in place of the recipe's", parseSeed)
    .addOption(memoryOption())
    .addOption(deviceOption())
    .action(async (dir: string, options: DiscoverOptions) =>
      (await import('./discover-run.js')).runDiscover(dir, options),
    );
}
