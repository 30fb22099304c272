import { Command } from 'commander';
import { deviceOption } from './options.js';
import { queueOption, threadsOption } from './score.js';
import type { WorkerOptions } from './worker-run.js';

export function workerCommand(): Command {
  return new Command('worker')
    .description('score the shards that `forechart score --queue` hands out, until stopped')
    .addOption(queueOption().makeOptionMandatory())
    .requiredOption('--work-dir <dir>', "this machine's path to the folder that it shares with `forechart score`")
    .option('--config <file>', "the site's config, for the same terminology and environment as the run has")
    .addOption(threadsOption())
    .addOption(deviceOption())
    .action(async (options: WorkerOptions) => (await import('./worker-run.js')).runWorker(options));
}
