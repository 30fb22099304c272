import { createWriteStream, existsSync, mkdirSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ForechartError } from '../../platform/errors.js';
import { privateFolder, replaceWhole, temporary, writingIn } from '../../platform/files.js';
import { DATA_FILE, FORMAT_VERSION, type Imported, openImported, type Source, type SourceHeader } from '../imported.js';
import { importAthena } from './athena.js';
import { findFiles, type FoundFile, type Role } from './find-files.js';
import { importIcd10cm } from './icd10cm.js';
import { importRxNorm } from './rxnorm.js';
import { importSnomedMap } from './snomed-map.js';
import type { NewSource, NewTable } from './source.js';

const CHUNK_BYTES = 2 ** 22;
/** The full RxNorm release holds the prescribable one, and a SNOMED CT release holds its map in up to three forms. */
const LESSER_COPIES = [/(?:^|[\\/])prescribe[\\/]/i, /HumanReadable/i, /ExtendedMapFull/i];

interface Entry {
  readonly header: SourceHeader;
  readonly tables: readonly Pick<NewTable, 'chunks'>[];
}

const slotOf = ({ kind, from = '' }: Pick<SourceHeader, 'kind' | 'from'>): string => `${kind} ${from}`;

function twice(a: { name: string }, b: { name: string }): ForechartError {
  return new ForechartError(
    'invalid-input',
    `${a.name} and ${b.name} would take each other's place. Import one of them, or give a mid-year update alone, with --from.`,
  );
}

async function readSources(found: readonly FoundFile[], scratch: string, from?: string): Promise<NewSource[]> {
  function one(role: Role): FoundFile | undefined {
    let files = found.filter((file) => file.role === role);
    for (const lesser of LESSER_COPIES) {
      if (files.some(({ name }) => !lesser.test(name))) files = files.filter(({ name }) => !lesser.test(name));
    }
    if (files.length > 1) throw twice(files[0]!, files[1]!);
    return files[0];
  }
  function needed(role: Role, by: Role): FoundFile {
    const file = one(role);
    if (file) return file;
    throw new ForechartError(
      'invalid-input',
      `${one(by)!.name} needs the ${role} file of the same release. Import them together.`,
    );
  }

  const sources: NewSource[] = [];
  for (const file of found) {
    const { role } = file;
    if (role !== 'icd10cm-order' && role !== 'icd10cm-codes' && role !== 'icd10cm-tabular') continue;
    const source = await importIcd10cm(role, file, from);
    const rival = sources.find((other) => slotOf(other) === slotOf(source));
    if (rival) throw twice(rival.files[0]!, file);
    sources.push(source);
  }
  const map = one('snomed-map');
  if (map) sources.push(await importSnomedMap(map));
  const rrf = (['RXNCONSO', 'RXNREL', 'RXNSAT'] as const).find(one);
  if (rrf) {
    const [concepts, relationships] = [needed('RXNCONSO', rrf), needed('RXNREL', rrf)];
    sources.push(await importRxNorm({ concepts, relationships, attributes: one('RXNSAT') }));
  }
  const athena = (['CONCEPT', 'CONCEPT_RELATIONSHIP', 'CONCEPT_ANCESTOR'] as const).find(one);
  if (athena) {
    const [relationships, ancestors] = [one('CONCEPT_RELATIONSHIP'), one('CONCEPT_ANCESTOR')];
    sources.push(await importAthena({ concepts: needed('CONCEPT', athena), relationships, ancestors }, scratch));
  }
  return sources;
}

function entryOf({ kind, from, files, tables }: NewSource): Entry {
  const sizes = tables.map(({ name, rows, bytes }) => ({ name, rows, bytes }));
  const importedAt = new Date().toISOString();
  return { header: { kind, from, files: files.map(({ name }) => name), importedAt, tables: sizes }, tables };
}

function keptEntry(source: Source): Entry {
  const tables = source.header.tables.map(({ name, bytes }) => ({
    *chunks() {
      for (let start = 0; start < bytes; start += CHUNK_BYTES) yield source.table(name)!.bytes(start, CHUNK_BYTES);
    },
  }));
  return { header: source.header, tables };
}

async function* encode(entries: readonly Entry[]): AsyncGenerator<string | Uint8Array> {
  yield `${JSON.stringify({ formatVersion: FORMAT_VERSION, sources: entries.map(({ header }) => header) })}\n`;
  for (const table of entries.flatMap(({ tables }) => tables)) yield* table.chunks();
}

/** Replaces the folder's contents, wholly or not at all. Of two imports that write at once, one is refused. */
async function store(dir: string, added: readonly Entry[]): Promise<void> {
  const [path, lockPath] = [join(dir, DATA_FILE), join(dir, 'import.lock')];
  const lock = await open(lockPath, 'wx').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') throw error;
    throw new ForechartError(
      'conflict',
      `Another import is writing to ${dir}. If none is running, delete ${lockPath}.`,
    );
  });
  const unlock = temporary(lockPath);
  let earlier: Imported | undefined;
  try {
    await lock.close();
    earlier = existsSync(path) ? openImported(dir) : undefined;
    const slots = new Set(added.map(({ header }) => slotOf(header)));
    const kept = (earlier?.sources ?? []).filter(({ header }) => !slots.has(slotOf(header))).map(keptEntry);
    const entries = [...kept, ...added].sort((a, b) => slotOf(a.header).localeCompare(slotOf(b.header)));
    await replaceWhole(path, (partial) => pipeline(encode(entries), createWriteStream(partial, { flush: true })));
  } finally {
    earlier?.close();
    unlock();
  }
}

/**
 * Adds the releases in `paths` to `dir`, each in the place of an earlier import of its kind and date. All are read
 * before anything is written.
 * @param from the first day of the ICD-10-CM files, if their names do not give it
 */
export async function importTerminology(paths: readonly string[], dir: string, from?: string): Promise<SourceHeader[]> {
  mkdirSync(dir, { recursive: true });
  // Archives unpack to gigabytes, which the system's temporary folder may hold in memory.
  const scratch = privateFolder(resolve(dir));
  try {
    const read = async (): Promise<NewSource[]> =>
      readSources(await findFiles(paths, scratch.path), scratch.path, from);
    const added = (await writingIn(dir, read)).map(entryOf);
    await store(dir, added);
    return added.map(({ header }) => header);
  } finally {
    scratch.remove();
  }
}
