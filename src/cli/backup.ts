import { Command } from 'commander';
import { ForechartError } from '../platform/errors.js';
import type { Manifest } from '../store/backup.js';

interface Options {
  dataDir: string;
  config?: string;
  modelsOnly?: boolean;
}

function contentsOf({ files }: Manifest): string {
  const installs = Object.keys(files).filter((path) => path.endsWith('/install.json')).length;
  const models = `${installs} installed model${installs === 1 ? '' : 's'}`;
  return 'forechart.db' in files ? `the database and ${models}` : `${models}, and no database`;
}

async function backup(out: string, { dataDir, config, modelsOnly }: Options): Promise<void> {
  const [{ readConfig }, { backUp }] = await Promise.all([
    import('../platform/config.js'),
    import('../store/backup.js'),
  ]);
  if (readConfig(config).databaseUrl !== undefined && !modelsOnly) {
    const advice = 'Back it up with pg_dump, and the installed models with --models-only: see docs/operations.md';
    throw new ForechartError('invalid-input', `The database is PostgreSQL. ${advice}.`);
  }
  console.log(`Wrote ${out}, with ${contentsOf(await backUp(dataDir, out, Date.now(), modelsOnly))}.`);
}

export function backupCommand(): Command {
  return new Command('backup')
    .description('copy the SQLite database and the installed models, while the server runs')
    .argument('<out>', 'a new folder for the backup')
    .requiredOption('--data-dir <dir>', "the server's data folder")
    .option('--config <file>', "the server's config")
    .option('--models-only', 'leave out the database, as a site with PostgreSQL must')
    .action(backup);
}

export function restoreCommand(): Command {
  return new Command('restore')
    .description('check a backup, and make a data folder of it')
    .argument('<backup>', 'a folder that `forechart backup` wrote')
    .requiredOption('--data-dir <dir>', 'a folder with no database and no models in it')
    .action(async (from: string, { dataDir }: Options) => {
      const manifest = await (await import('../store/backup.js')).restore(from, dataDir);
      console.log(`Restored the backup of ${manifest.createdAt} into ${dataDir}, with ${contentsOf(manifest)}.`);
    });
}
