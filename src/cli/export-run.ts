import { generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { type ClientKey, loadClientKey } from '../platform/client-key.js';
import { formatCount } from '../platform/counts.js';
import { ForechartError } from '../platform/errors.js';
import { cancelExport, type ExportOptions, exportTo, type Summary } from '../sources/bulk/export.js';
import { FHIR_ID } from '../sources/fhir/elements.js';

const MAX_NOTES = 20;

export interface ExportFlags {
  readonly out?: string;
  readonly group?: string;
  readonly system?: boolean;
  readonly clientId?: string;
  readonly key?: string;
  readonly tokenUrl?: string;
  readonly scope?: string;
  readonly allowOrigin?: string[];
  readonly type?: string[];
  readonly typeFilter?: string[];
  readonly until?: string;
  readonly full?: boolean;
  readonly cancel?: boolean;
  readonly parallel: number;
  readonly retries: number;
}

export interface KeyFlags {
  readonly algorithm: 'RS384' | 'ES384';
}

const readKey = (file: string): Promise<ClientKey> => loadClientKey(new TextDecoder().decode(readFileSync(file)), file);

export async function runKey(file: string, { algorithm }: KeyFlags): Promise<void> {
  if (!existsSync(file)) {
    const { privateKey } =
      algorithm === 'ES384'
        ? generateKeyPairSync('ec', { namedCurve: 'P-384' })
        : generateKeyPairSync('rsa', { modulusLength: 2048 });
    writeFileSync(file, privateKey.export({ type: 'pkcs8', format: 'pem' }), { mode: 0o600, flag: 'wx' });
    console.error(`Wrote a new private key to ${file}. Keep it secret, and register its public key set.`);
  }
  console.log(JSON.stringify({ keys: [(await readKey(file)).publicKey] }, null, 2));
}

async function optionsOf(base: string, flags: ExportFlags): Promise<ExportOptions> {
  const { out, clientId, key, tokenUrl, scope, until, parallel, retries } = flags;
  const group = flags.group?.trim().replace(/^Group\//, '');
  if (!out) throw new ForechartError('invalid-input', 'Name a folder with --out.');
  if (group !== undefined && !FHIR_ID.test(group)) throw new ForechartError('invalid-input', '--group must be an id.');
  const signsIn = [clientId, key, tokenUrl, scope].some((flag) => flag !== undefined);
  if (signsIn && !(clientId && key))
    throw new ForechartError('invalid-input', 'To sign in, give both --client-id and --key.');
  const operation = `${group ? `Group/${group}/` : flags.system ? '' : 'Patient/'}$export`;
  return {
    source: { base, operation, filters: flags.typeFilter ?? [] },
    client: clientId && key ? { id: clientId, key: await readKey(key), tokenUrl, scope } : undefined,
    origins: flags.allowOrigin ?? [],
    types: flags.type,
    isFull: flags.full,
    tell: (line) => console.error(line),
    ...{ out, until, parallel, retries },
  };
}

function print({ counts, gaps, upTo, downloaded, brokenLines, notes }: Summary, out: string): void {
  const more = notes.length - MAX_NOTES;
  for (const note of more > 0 ? [`${more} earlier notes are left out.`, ...notes.slice(more)] : notes)
    console.error(note);
  console.log(
    `Downloaded ${formatCount(downloaded)} resources, and set aside ${formatCount(brokenLines)} broken lines.`,
  );
  console.log(`${out} holds${upTo ? `, as of ${upTo}` : ''}:`);
  for (const [type, count] of counts) {
    console.log(`  ${type.padEnd(25)}${formatCount(count).padStart(14)}${gaps.includes(type) ? '  incomplete' : ''}`);
  }
  if (gaps.length > 0) console.log('An incomplete type counts as unknown. The next run asks for all of it again.');
}

export async function runExport(base: string, flags: ExportFlags): Promise<void> {
  const options = await optionsOf(base, flags);
  if (!flags.cancel) print(await exportTo(options), options.out);
  else console.log((await cancelExport(options)) ? 'The export is cancelled.' : 'No export is under way.');
}
