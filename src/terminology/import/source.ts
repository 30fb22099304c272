// What each importer is given, and what it gives back.
import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ForechartError } from '../../platform/errors.js';
import { isGzipped } from '../../platform/table.js';
import { MAX_ROW_BYTES, type SourceKind } from '../imported.js';

/** A name is kept for display and for the ingredients that it spells out. */
export const MAX_NAME_LENGTH = 400;

export interface InputFile {
  /** Where it can be read, which for an archive's member is a scratch file. */
  readonly path: string;
  /** As the user knows it, from the argument's last part down: `2027.zip/icd10cm_order_2027.txt`. */
  readonly name: string;
}

export interface NewTable {
  readonly name: string;
  readonly rows: number;
  readonly bytes: number;
  chunks(): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export interface NewSource {
  readonly kind: SourceKind;
  readonly from?: string;
  readonly files: readonly InputFile[];
  readonly tables: readonly NewTable[];
}

export function textTable(name: string, text: string, rows: number): NewTable {
  const bytes = Buffer.from(text);
  return { name, rows, bytes: bytes.length, chunks: () => [bytes] };
}

/** Each row's first cell is its key. */
export function sortedTable(name: string, rows: readonly (readonly string[])[]): NewTable {
  const lines = rows.map((cells) => `${cells.map((cell) => cell.replace(/[\t\r\n]/g, ' ')).join('\t')}\n`).sort();
  const long = lines.find((line) => Buffer.byteLength(line) > MAX_ROW_BYTES);
  if (long === undefined) return textTable(name, lines.join(''), lines.length);
  throw new ForechartError('too-large', `The entry for ${long.split('\t')[0]} is over ${MAX_ROW_BYTES} bytes long.`);
}

/** The file's bytes, gunzipped if need be. */
export async function* bytesOf({ path, name }: InputFile): AsyncGenerator<Buffer> {
  const raw = createReadStream(path, { highWaterMark: 2 ** 20 });
  const stream: Readable = (await isGzipped(path)) ? pipeline(raw, createGunzip(), () => {}) : raw;
  try {
    yield* stream as AsyncIterable<Buffer>;
  } catch (cause) {
    throw new ForechartError('invalid-input', `Cannot read ${name}: ${(cause as Error).message}`, { cause });
  }
}
