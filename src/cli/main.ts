#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { ForechartError } from '../platform/errors.js';
import { backupCommand, restoreCommand } from './backup.js';
import { calibrateCommand } from './calibrate.js';
import { demoCommand } from './demo.js';
import { discoverCommand } from './discover.js';
import { environmentCommand } from './environment.js';
import { evaluateCommand } from './evaluate.js';
import { explainCommand } from './explain.js';
import { exportCommand } from './export.js';
import { modelsCommand } from './models.js';
import { nearestCommand } from './nearest.js';
import { predictCommand } from './predict.js';
import { rulesCommand } from './rules.js';
import { scoreCommand } from './score.js';
import { serveCommand } from './serve.js';
import { terminologyCommand } from './terminology.js';
import { trainCommand } from './train.js';
import { workerCommand } from './worker.js';

const { version, description } = createRequire(import.meta.url)('../../package.json') as {
  version: string;
  description: string;
};

const program = new Command('forechart').description(description).version(version);
program.hook('preAction', async () => {
  // All of a chart's events are alive at once, from which V8 concludes that events live long, and makes them in the old
  // generation. There they keep each finished chart alive, and every minor collection takes six times as long.
  (await import('node:v8')).setFlagsFromString('--no-allocation-site-pretenuring');
});
program.addCommand(demoCommand());
program.addCommand(serveCommand());
program.addCommand(backupCommand()).addCommand(restoreCommand());
program.addCommand(predictCommand());
program.addCommand(scoreCommand());
program.addCommand(workerCommand());
program.addCommand(exportCommand());
program.addCommand(terminologyCommand());
program.addCommand(trainCommand());
program.addCommand(evaluateCommand());
program.addCommand(calibrateCommand());
program.addCommand(modelsCommand());
program.addCommand(explainCommand());
program.addCommand(nearestCommand());
program.addCommand(discoverCommand());
program.addCommand(rulesCommand());
program.addCommand(environmentCommand());

try {
  await program.parseAsync();
} catch (error) {
  // A system error (no such file, no space, no permission) names its own cause. Anything else is a bug: keep its stack.
  if (!(error instanceof ForechartError || (error instanceof Error && 'syscall' in error))) throw error;
  console.error(`forechart: ${error.message}`);
  process.exitCode = 1;
}
