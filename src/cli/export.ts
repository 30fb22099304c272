import { Command, InvalidArgumentError, Option } from 'commander';
import { parseAsOf } from '../platform/time.js';
import { canonicalUrl, isSecureUrl } from '../platform/urls.js';
import type { ExportFlags, KeyFlags } from './export-run.js';
import { parseCount } from './options.js';

const run = (): Promise<typeof import('./export-run.js')> => import('./export-run.js');

function parseUrl(text: string): string {
  const url = URL.parse(text);
  if (url && isSecureUrl(text) && !url.username && !url.password) return text.trim();
  throw new InvalidArgumentError('It must be an https URL, or an http URL on loopback, with no password.');
}

function parseBase(text: string): string {
  const base = canonicalUrl(parseUrl(text));
  if (!/[?#]|(?:\$|%24)export$|\/Group\/[^/]+$/.test(base)) return base;
  throw new InvalidArgumentError('Give only the FHIR base URL, and choose the patients with --group or --system.');
}

function parseTypes(text: string, earlier: string[] = []): string[] {
  const types = text.split(/[\s,;]+/).filter(Boolean);
  if (types.length > 0 && types.every((type) => /^[A-Z][a-z][A-Za-z]+$/.test(type))) return [...earlier, ...types];
  throw new InvalidArgumentError('Spell resource types as FHIR does, like Condition,MedicationRequest.');
}

function parseFilter(text: string, earlier: string[] = []): string[] {
  if (/^[A-Z][A-Za-z]+\?.+=/.test(text)) return [...earlier, text].sort();
  throw new InvalidArgumentError('It must be a search, like Observation?category=laboratory.');
}

function parseRetries(text: string): number {
  return text === '0' ? 0 : parseCount(text);
}

export function exportCommand(): Command {
  const command = new Command('export')
    .description('fetch records by FHIR Bulk Data; run it again to resume, or to bring the folder up to date')
    .argument('<url>', "the FHIR server's base URL", parseBase)
    .option('--out <dir>', 'a new folder, or that of an earlier export (required)')
    .addOption(new Option('--group <id>', "this Group's patients, instead of all").conflicts('system'))
    .option('--system', 'ask at the system level, instead of for all patients')
    .option('--client-id <id>', 'the id under which the key is registered')
    .option('--key <file>', 'the private key, as PEM or a JWK; see "forechart export key"')
    .option('--token-url <url>', 'the token endpoint, if the server does not publish it', parseUrl)
    .option('--scope <scopes>', 'ask for these, instead of a system scope for each type')
    .option(
      '--allow-origin <origin>',
      'another origin that may serve tokens, status or files; repeat it for more',
      (text, earlier: string[] = []) => [...earlier, parseUrl(text)],
    )
    .option('--type <types>', 'these resource types, instead of those that Forechart reads', parseTypes)
    .option('--type-filter <search>', 'only the resources of its type that match; repeat it for more', parseFilter)
    .option('--until <date>', 'leave out what changed after this date or instant', (text) =>
      new Date(parseAsOf(text, '--until')).toISOString(),
    )
    .option('--full', 'fetch everything anew, instead of what changed')
    .option('--cancel', 'give up the export that was broken off, here and on the server')
    .option('--parallel <count>', 'files to download at once', parseCount, 4)
    .option('--retries <count>', 'further tries of a request that fails', parseRetries, 10)
    .action(async (url: string, flags: ExportFlags) => (await run()).runExport(url, flags));
  command
    .command('key')
    .description('make a private key, unless the file exists, and print the public key set to register')
    .argument('<file>', 'where the private key is kept')
    .addOption(new Option('--algorithm <name>', 'of a new key').choices(['RS384', 'ES384']).default('RS384'))
    .action(async (file: string, flags: KeyFlags) => (await run()).runKey(file, flags));
  return command;
}
