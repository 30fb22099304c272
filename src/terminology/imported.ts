// The stored format of imported terminology. A folder holds one file, so that a rename replaces all of it at once:
// a line of JSON that lists the sources and their tables, and then those tables in that order. A table is lines of
// tab-separated UTF-8, sorted by their first cell. It is searched on disk, so its size costs start-up nothing.

import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { ForechartError } from '../platform/errors.js';
import { memoize } from '../platform/memo.js';
import type { RowIndex } from './tables.js';

export const FORMAT_VERSION = 1;
export const DATA_FILE = 'terminology.bin';
/** Of a row in a table that is searched. */
export const MAX_ROW_BYTES = 2000;
const MAX_HEADER_BYTES = 1 << 18;

const sourceSchema = z.object({
  /** docs/terminology.md lists the tables of each kind. */
  kind: z.enum(['icd10cm-order', 'icd10cm-codes', 'icd10cm-tabular', 'snomed-map', 'rxnorm', 'athena']),
  /** The first day of an ICD-10-CM release. */
  from: z.iso.date().optional(),
  files: z.array(z.string()),
  importedAt: z.string(),
  tables: z.array(z.object({ name: z.string(), rows: z.int().min(0), bytes: z.int().min(0) })),
});
const headerSchema = z.object({ formatVersion: z.literal(FORMAT_VERSION), sources: z.array(sourceSchema) });

export type SourceHeader = z.infer<typeof sourceSchema>;
export type SourceKind = SourceHeader['kind'];

export interface StoredTable {
  readonly get: RowIndex;
  /** All of it, or a stretch. */
  bytes(start?: number, length?: number): Buffer;
}

export interface Source {
  readonly header: SourceHeader;
  table(name: string): StoredTable | undefined;
}

/** The file stays open, so an import that replaces it does not change what any thread of a running process sees. */
export interface OpenFile {
  readonly file: number;
  readonly path: string;
}

export interface Imported {
  readonly opened: OpenFile;
  readonly sources: readonly Source[];
  close(): void;
}

function readAt(file: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(file, buffer, 0, length, position));
}

export function openTable(file: number, offset: number, size: number): StoredTable {
  const bytes = (start = 0, length = size): Buffer =>
    readAt(file, offset + start, Math.max(0, Math.min(length, size - start)));

  /** Every search asks at the same few places, of which there is one for each few kilobytes. */
  const probes = new Map<number, { start: number; key?: string }>();
  function rowAfter(position: number): { start: number; key?: string } {
    if (!probes.has(position)) {
      const window = bytes(position, 2 * MAX_ROW_BYTES);
      const next = window.indexOf('\n') + 1;
      const tab = window.indexOf('\t', next);
      probes.set(position, { start: position + next, key: tab > 0 ? window.toString('utf8', next, tab) : undefined });
    }
    return probes.get(position)!;
  }

  function get(key: string): string[] | undefined {
    // The row, if there is one, starts between these. `low` is always the start of a row.
    let [low, high] = [0, size];
    while (high - low > 2 * MAX_ROW_BYTES) {
      const middle = Math.floor((low + high) / 2);
      const row = rowAfter(middle);
      if (row.key !== undefined && row.key <= key) low = row.start;
      else high = middle;
    }
    const text = `\n${bytes(low, high - low + MAX_ROW_BYTES).toString()}`;
    const start = /[\t\n]/.test(key) ? -1 : text.indexOf(`\n${key}\t`);
    return start < 0 ? undefined : text.slice(start + key.length + 2, text.indexOf('\n', start + 1)).split('\t');
  }
  return { get: memoize(get), bytes };
}

export function readSources({ file, path }: OpenFile): Source[] {
  const damaged = new ForechartError('invalid-config', `${path} is damaged. Delete it and import the files again.`);
  const start = readAt(file, 0, MAX_HEADER_BYTES);
  let offset = start.indexOf('\n') + 1;
  let json: { formatVersion?: unknown } | null;
  try {
    json = JSON.parse(start.toString('utf8', 0, offset)) as typeof json;
  } catch {
    throw damaged;
  }
  const version = json?.formatVersion;
  if (typeof version === 'number' && version > FORMAT_VERSION) {
    const fault = `${path} has format ${version}, and this Forechart reads up to ${FORMAT_VERSION}.`;
    throw new ForechartError('invalid-config', `${fault} Upgrade Forechart.`);
  }
  const sources = headerSchema.safeParse(json).data?.sources.map((header): Source => {
    const tables = new Map<string, StoredTable>();
    for (const { name, bytes } of header.tables) {
      tables.set(name, openTable(file, offset, bytes));
      offset += bytes;
    }
    return { header, table: (name) => tables.get(name) };
  });
  if (!sources || offset !== fstatSync(file).size) throw damaged;
  return sources;
}

export function openImported(dir: string): Imported {
  const path = join(dir, DATA_FILE);
  if (!existsSync(path)) {
    throw new ForechartError(
      'invalid-config',
      `${dir} holds no imported terminology. Fill it with: forechart terminology import FILE --out ${dir}`,
    );
  }
  const file = openSync(path, 'r');
  const opened = { file, path };
  try {
    return { opened, sources: readSources(opened), close: () => closeSync(file) };
  } catch (error) {
    closeSync(file);
    throw error;
  }
}

/** Looks in the tables of this name, in the order of `kinds`. */
export function lookupIn(sources: readonly Source[], name: string, ...kinds: SourceKind[]): RowIndex {
  const tables = kinds.flatMap((kind) => sources.find(({ header }) => header.kind === kind)?.table(name) ?? []);
  return (key) => {
    for (const table of tables) {
      const row = table.get(key);
      if (row) return row;
    }
    return undefined;
  };
}
