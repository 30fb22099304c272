import { Command, InvalidArgumentError, Option } from 'commander';
import { parseSpan } from '../platform/time.js';
import { EVENT_KINDS } from '../timeline/timeline.js';
import { parseCount } from './options.js';
import type { FolderOptions, ImportOptions, UnmappedOptions } from './terminology-run.js';

const run = (): Promise<typeof import('./terminology-run.js')> => import('./terminology-run.js');

function parseDate(text: string): string {
  if (text.length === 10 && parseSpan(text)) return text;
  throw new InvalidArgumentError('It must be a date like 2027-04-01.');
}

export function terminologyCommand(): Command {
  const command = new Command('terminology').description(
    "import code sets and maps, and find a data set's unmapped codes",
  );
  command
    .command('import')
    .description("import ICD-10-CM, RxNorm, NLM's SNOMED CT map or an Athena download")
    .argument('<paths...>', 'zip archives, folders or files, as downloaded')
    .option('--out <dir>', "the folder to add to; by default, the config's terminology.imported")
    .option('--config <file>', "the site's config")
    .option('--from <date>', "the day an ICD-10-CM release came into force, if its files' names do not say", parseDate)
    .action(async (paths: string[], options: ImportOptions) => (await run()).runImport(paths, options));
  command
    .command('list')
    .description('list what has been imported')
    .argument('[dir]', "an imported folder; by default, the config's terminology.imported")
    .option('--config <file>', "the site's config")
    .option('--json', 'print JSON')
    .action(async (dir: string | undefined, options: FolderOptions) => (await run()).runList(dir, options));
  command
    .command('unmapped')
    .description("list a data set's most frequent unmapped codes")
    .argument('<input>', 'FHIR, OMOP or MEDS')
    .option('--config <file>', "the site's config, for its imports and maps")
    .addOption(new Option('--kind <kind>', 'only this kind of record').choices(EVENT_KINDS))
    .option('--top <count>', 'how many codes of each kind', parseCount, 20)
    .option('--out <file>', "write a .csv file to fill in, which the config's terminology.mapFiles can then name")
    .option('--json', 'print JSON')
    .action(async (input: string, options: UnmappedOptions) => (await run()).runUnmapped(input, options));
  return command;
}
