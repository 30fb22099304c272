import { Command, InvalidArgumentError, Option } from 'commander';
import { parseSpan, utcDay } from '../platform/time.js';
import type { Position } from '../timeline/timeline.js';
import type { AtOptions, CheckOptions, ImportOptions } from './environment-run.js';

const run = (): Promise<typeof import('./environment-run.js')> => import('./environment-run.js');

function parseDate(text: string): number {
  const span = parseSpan(text);
  if (span && text.length === 10) return utcDay(span.first);
  throw new InvalidArgumentError('It must be a date like 2026-03-31.');
}

function parseCoordinates(text: string): Position {
  const [, first, second] = /^\s*([+-]?[\d.]+)\s*,\s*([+-]?[\d.]+)\s*$/.exec(text) ?? [];
  const [latitude, longitude] = [Number(first), Number(second)];
  if (Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180) return { latitude, longitude };
  throw new InvalidArgumentError('It must be a latitude and a longitude in degrees, like 35.91,-79.05.');
}

export function environmentCommand(): Command {
  const command = new Command('environment').description('import and inspect air quality and weather');
  command
    .command('import')
    .description('add EPA daily files, station tables and postal-code centres to a folder')
    .argument('<paths...>', 'files, gzipped or not, or folders of them')
    .requiredOption('--out <dir>', "the folder to add to, which the config's environment key names")
    .addOption(
      new Option('--date-order <order>', 'how to read 01/02/2026 in a file whose dates do not show it').choices([
        'mdy',
        'dmy',
      ]),
    )
    .action(async (paths: string[], options: ImportOptions) => (await run()).runImport(paths, options));
  command
    .command('check')
    .description('leave each station out in turn, and compare interpolation with the regional daily mean')
    .argument('<dir>', 'an imported folder')
    .option('--json', 'print JSON')
    .action(async (dir: string, options: CheckOptions) => (await run()).runCheck(dir, options));
  command
    .command('at')
    .description("show one day's values at one place")
    .argument('<dir>', 'an imported folder')
    .requiredOption('--date <date>', 'the day', parseDate)
    .addOption(new Option('--postal-code <code>', 'the centre of this postal code').conflicts('position'))
    .option('--position <lat,lon>', 'these coordinates, in degrees', parseCoordinates)
    .option('--json', 'print JSON')
    .action(async (dir: string, options: AtOptions) => (await run()).runAt(dir, options));
  return command;
}
