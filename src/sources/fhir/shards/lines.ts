// Files as lines of ASCII. Such text is copied rather than decoded, and V8 parses it fastest.

import { isAscii } from 'node:buffer';
import { appendFileSync, closeSync, createReadStream, openSync, readSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { ForechartError } from '../../../platform/errors.js';

/** Of a line, or of a file that is one JSON text. */
export const MAX_TEXT_BYTES = 256 * 2 ** 20;
/** V8 would give a longer string pages of its own, which costs more than copying it. */
const CHUNK_BYTES = 2 ** 16;
const CHUNKS_A_TURN = 32;
const BUFFERED_BYTES = 32 * 2 ** 20;
export const NEWLINE = 10;

export const isGzipped = (path: string): boolean => /\.gz$/i.test(path);

export const tooLong = (path: string): ForechartError =>
  new ForechartError('too-large', `${path} has a JSON text of over 256 MB. Write it as NDJSON, a resource a line.`);

/** The same JSON, with `\u` escapes for all but ASCII. */
export function escapeNonAscii(json: string): string {
  return json.replace(/[\x80-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** `text` has a character for each byte of UTF-8. Files that were joined have a byte order mark at each joint. */
function asciiOf(text: string): string {
  return text
    .replace(/^\xef\xbb\xbf/gm, '')
    .replace(/[\x80-\xff]+/g, (run) => escapeNonAscii(Buffer.from(run, 'latin1').toString()));
}

/** Each chunk takes the place of the last. */
async function* chunksOf(path: string, start: number, end: number): AsyncGenerator<Buffer> {
  const [file, buffer] = [openSync(path, 'r'), Buffer.allocUnsafe(CHUNK_BYTES)];
  try {
    for (let position = start, chunks = 1, length; position < end; position += length, chunks++) {
      length = readSync(file, buffer, 0, Math.min(CHUNK_BYTES, end - position), start > 0 ? position : null);
      if (length === 0) return;
      yield buffer.subarray(0, length);
      if (chunks % CHUNKS_A_TURN === 0) await setImmediate();
    }
  } finally {
    closeSync(file);
  }
}

/** A file's JSON, or a range of it, in pieces that end where a line does. */
export async function* textsOf(path: string, start = 0, end = Infinity): AsyncGenerator<string> {
  const chunks: AsyncIterable<Buffer> = isGzipped(path)
    ? pipeline(createReadStream(path), createGunzip({ chunkSize: 16 * CHUNK_BYTES }), () => {})
    : chunksOf(path, start, end);
  let [begun, isPlain] = ['', true];
  try {
    for await (const chunk of chunks) {
      for (let from = 0; from < chunk.length; from += CHUNK_BYTES) {
        const bytes = chunk.subarray(from, from + CHUNK_BYTES);
        const [text, isChunkPlain] = [bytes.toString('latin1'), isAscii(bytes)];
        const [first, last] = [text.indexOf('\n') + 1, text.lastIndexOf('\n') + 1];
        isPlain &&= isChunkPlain;
        if (first > 0) {
          begun += text.slice(0, first);
          yield isPlain ? begun : asciiOf(begun);
          if (last > first) yield isChunkPlain ? text.slice(first, last) : asciiOf(text.slice(first, last));
          [begun, isPlain] = ['', isChunkPlain];
        }
        if ((begun += text.slice(last)).length > MAX_TEXT_BYTES) throw tooLong(path);
      }
    }
  } catch (cause) {
    if (cause instanceof ForechartError) throw cause;
    const { message, code = '' } = cause as NodeJS.ErrnoException;
    const meaning = code.startsWith('Z_') ? '. The archive is cut short or damaged: copy or export it again.' : '';
    throw new ForechartError('invalid-input', `Cannot read ${path}: ${message}${meaning}`, { cause });
  }
  if (begun) yield asciiOf(begun);
}

export function forEachLine(text: string, use: (line: string) => void): void {
  for (let start = 0, end; start < text.length; start = end + 1) {
    end = text.indexOf('\n', start);
    if (end < 0) end = text.length;
    use(text.slice(start, end));
  }
}

/** FNV-1a, with the high bits mixed into the low. Each seed spreads the same keys anew. */
export function hashOf(key: string, seed = 0): number {
  let hash = 0x811c9dc5 ^ seed;
  for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 8;
}

/** Appends to many private files, with a fixed amount of memory and no file held open. */
export class Spill {
  readonly #buffers: (Buffer | undefined)[] = [];
  readonly #used: Int32Array;
  readonly #capacity: number;

  constructor(
    files: number,
    private readonly pathOf: (file: number) => string,
  ) {
    this.#used = new Int32Array(files);
    this.#capacity = Math.min(2 ** 18, Math.ceil(BUFFERED_BYTES / files));
  }

  write(file: number, ascii: string): void {
    if (this.#used[file]! + ascii.length > this.#capacity) this.#flush(file);
    if (ascii.length > this.#capacity) return this.#append(file, Buffer.from(ascii, 'latin1'));
    const buffer = (this.#buffers[file] ??= Buffer.allocUnsafe(this.#capacity));
    this.#used[file]! += buffer.write(ascii, this.#used[file]!, 'latin1');
  }

  close(): void {
    for (const file of this.#used.keys()) this.#flush(file);
  }

  #flush(file: number): void {
    if (this.#used[file]! > 0) this.#append(file, this.#buffers[file]!.subarray(0, this.#used[file]));
    this.#used[file] = 0;
  }

  #append(file: number, bytes: Buffer): void {
    appendFileSync(this.pathOf(file), bytes, { mode: 0o600 });
  }
}
