import { Command } from 'commander';
import type * as Run from './models-run.js';

const run = (): Promise<typeof Run> => import('./models-run.js');

function subcommand(name: string, description: string): Command {
  return new Command(name).description(description).option('--config <file>', "the server's config");
}

export function modelsCommand(): Command {
  const dataDir = ['--data-dir <dir>', "the server's data folder"] as const;
  return new Command('models')
    .description('install a model in a running server, list the models, roll one back, or see their drift')
    .addCommand(
      subcommand('install', 'check a bundle and put it in use; servers on the folder follow within seconds')
        .argument('<bundle>', 'the folder that train or calibrate wrote')
        .requiredOption(...dataDir)
        .action(async (bundle: string, options: Run.InFolder) => (await run()).install(bundle, options)),
    )
    .addCommand(
      subcommand('list', "list each task's model, and the earlier installs")
        .option(...dataDir)
        .option('--json', 'print JSON')
        .action(async (options: Run.Options) => (await run()).list(options)),
    )
    .addCommand(
      subcommand('rollback', "undo a task's last install")
        .argument('<task>', 'the task')
        .requiredOption(...dataDir)
        .action(async (task: string, options: Run.InFolder) => (await run()).rollback(task, options)),
    )
    .addCommand(
      subcommand('drift', "compare the last week's charts and card rates with each model's reference")
        .option(...dataDir)
        .option('--json', 'print JSON')
        .option('--check', 'exit with status 2 if a model has drifted')
        .action(async (options: Run.Options) => (await run()).drift(options)),
    );
}
