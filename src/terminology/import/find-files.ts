// Finds the files of each release among files, folders and zip archives, as their publishers name them.
import { appendFileSync, createReadStream, statSync, writeFileSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { Unzip, UnzipInflate } from 'fflate';
import { ForechartError } from '../../platform/errors.js';
import { filesUnder } from '../../platform/files.js';
import { CODES_LINE, ORDER_LINE } from './code-list.js';
import { bytesOf, type InputFile } from './source.js';

/** `start` tells a file that was renamed, if it is named on the command line. */
const ROLES = {
  'icd10cm-order': { name: /^icd.?10.?cm?.order(?!.*addend).*\.txt$/i, start: ORDER_LINE },
  'icd10cm-codes': { name: /^icd.?10.?cm?.codes(?!.*addend).*\.txt$/i, start: CODES_LINE },
  'icd10cm-tabular': { name: /tabular(?!.*addend).*\.xml$/i, start: /<ICD10CM\.tabular/ },
  'snomed-map': {
    name: /^(?:tls_Icd10cmHumanReadableMap|der2_iisssccRefset_ExtendedMap(?!Delta)).*\.(?:tsv|txt)$/i,
    start: /mapTarget/i,
  },
  RXNCONSO: { name: /^RXNCONSO\.RRF$/i },
  RXNREL: { name: /^RXNREL\.RRF$/i },
  RXNSAT: { name: /^RXNSAT\.RRF$/i },
  CONCEPT: { name: /^CONCEPT\.(?:csv|tsv|parquet)$/i, start: /concept_code/i },
  CONCEPT_RELATIONSHIP: { name: /^CONCEPT_RELATIONSHIP\.(?:csv|tsv|parquet)$/i },
  CONCEPT_ANCESTOR: { name: /^CONCEPT_ANCESTOR\.(?:csv|tsv|parquet)$/i },
} satisfies Record<string, { name: RegExp; start?: RegExp }>;

export type Role = keyof typeof ROLES;
export type FoundFile = InputFile & { readonly role: Role };

const ROLE_LIST = Object.entries(ROLES) as [Role, { name: RegExp; start?: RegExp }][];
const ZIP = /\.zip$/i;
const MAX_NESTING = 2;
const MAX_UNPACKED_BYTES = 40 * 2 ** 30;
/** An archive ends with a record that has this signature, and a comment of at most 64 kB. */
const ZIP_END = { signature: Buffer.from('504b0506', 'hex'), within: 2 ** 16 + 22 };

function roleByName(name: string): Role | undefined {
  const bare = basename(name).replace(/\.gz$/i, '');
  return bare.startsWith('.') ? undefined : ROLE_LIST.find(([, role]) => role.name.test(bare))?.[0];
}

async function roleByContent(file: InputFile): Promise<Role | undefined> {
  for await (const chunk of bytesOf(file)) {
    const start = new TextDecoder().decode(chunk.subarray(0, 4096)).trimStart();
    return ROLE_LIST.toReversed().find(([, role]) => role.start?.test(start))?.[0];
  }
  return undefined;
}

export async function findFiles(paths: readonly string[], scratch: string): Promise<FoundFile[]> {
  let [members, unpacked] = [0, 0];

  async function unzip({ path, name }: InputFile): Promise<InputFile[]> {
    const damaged = (cause?: unknown): Error =>
      new ForechartError('invalid-input', `${name} is cut short or damaged. Download it again.`, { cause });
    const tail = createReadStream(path, { start: Math.max(0, statSync(path).size - ZIP_END.within) });
    if (!Buffer.concat(await tail.toArray()).includes(ZIP_END.signature)) throw damaged();

    const files: InputFile[] = [];
    const archive = new Unzip((member) => {
      const isWanted = roleByName(member.name) !== undefined || ZIP.test(member.name);
      // The member's own path is never written to.
      const target = join(scratch, `${members++}-${basename(member.name).replace(/[^\w.]/g, '_')}`);
      if (isWanted) {
        writeFileSync(target, '');
        files.push({ path: target, name: `${name}/${member.name}` });
      }
      member.ondata = (error, bytes) => {
        if (error) throw error;
        if ((unpacked += bytes.length) > MAX_UNPACKED_BYTES) {
          throw new ForechartError('too-large', `${name} unpacks to more than ${MAX_UNPACKED_BYTES / 2 ** 30} GiB.`);
        }
        if (isWanted) appendFileSync(target, bytes);
      };
      // fflate keeps in memory a member that is not started.
      member.start();
    });
    archive.register(UnzipInflate);
    try {
      for await (const chunk of createReadStream(path)) archive.push(chunk as Buffer);
      archive.push(new Uint8Array(), true);
    } catch (error) {
      throw error instanceof ForechartError || 'syscall' in (error as Error) ? error : damaged(error);
    }
    return files;
  }

  async function within(files: readonly InputFile[], depth: number): Promise<FoundFile[]> {
    const found: FoundFile[] = [];
    for (const file of files) {
      const role = roleByName(file.name);
      if (role) found.push({ ...file, role });
      else if (ZIP.test(file.name) && depth < MAX_NESTING) found.push(...(await within(await unzip(file), depth + 1)));
    }
    return found;
  }

  const all: FoundFile[] = [];
  for (const path of new Set(paths.map((each) => resolve(each)))) {
    const isFolder = statSync(path).isDirectory();
    const files = (isFolder ? filesUnder(path) : [path])
      .filter((each) => !each.startsWith(scratch))
      .map((each) => ({ path: each, name: join(basename(path), relative(path, each)) }));
    const found = await within(files, 0);
    const role = found.length === 0 && !isFolder && !ZIP.test(path) ? await roleByContent(files[0]!) : undefined;
    if (role) found.push({ ...files[0]!, role });
    if (found.length === 0) {
      throw new ForechartError(
        'invalid-input',
        `${path} holds nothing to import. Expected: icd10cm_order_YEAR.txt, icd10cm_codes_YEAR.txt, icd10cm_tabular_YEAR.xml, ` +
          'RXNCONSO.RRF, tls_Icd10cmHumanReadableMap_*.tsv, der2_iisssccRefset_ExtendedMap*.txt or CONCEPT.csv.',
      );
    }
    all.push(...found);
  }
  return all;
}
