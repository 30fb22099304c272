// Files as lines of ASCII. Such text is copied rather than decoded, and V8 parses it fastest.

import { isAscii } from 'node:buffer';
import { appendFileSync, createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ForechartError } from '../../../platform/errors.js';

/** Of a line, or of a file that is one JSON text. */
export const MAX_TEXT_BYTES = 256 * 2 ** 20;
const CHUNK_BYTES = 2 ** 19;
const BUFFERED_BYTES = 32 * 2 ** 20;
const NEWLINE = 10;

export const isGzipped = (path: string): boolean => /\.gz$/i.test(path);

export const tooLong = (path: string): ForechartError =>
  new ForechartError('too-large', `${path} has a JSON text of over 256 MB. Write it as NDJSON, a resource a line.`);

/** The same JSON, with `\u` escapes for all but ASCII. */
export function escapeNonAscii(json: string): string {
  return json.replace(/[\x80-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function asciiOf(bytes: Buffer): string {
  const text = bytes.toString('latin1');
  if (isAscii(bytes)) return text;
  // Files that were joined have a byte order mark at each joint.
  return text
    .replace(/^\xef\xbb\xbf/gm, '')
    .replace(/[\x80-\xff]+/g, (run) => escapeNonAscii(Buffer.from(run, 'latin1').toString()));
}

/** A file's JSON, or a range of it, in pieces that end where a line does. */
export async function* textsOf(path: string, start = 0, end = Infinity): AsyncGenerator<string> {
  let input: Readable = createReadStream(path, { start, end: end - 1, highWaterMark: CHUNK_BYTES });
  if (isGzipped(path)) input = pipeline(input, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  let [begun, bytes]: [Buffer[], number] = [[], 0];
  try {
    for await (const chunk of input as AsyncIterable<Buffer>) {
      const [first, last] = [chunk.indexOf(NEWLINE) + 1, chunk.lastIndexOf(NEWLINE) + 1];
      if (first > 0) {
        yield asciiOf(Buffer.concat([...begun, chunk.subarray(0, first)]));
        if (last > first) yield asciiOf(chunk.subarray(first, last));
        [begun, bytes] = [[], 0];
      }
      begun.push(chunk.subarray(last));
      if ((bytes += chunk.length - last) > MAX_TEXT_BYTES) throw tooLong(path);
    }
  } catch (cause) {
    if (cause instanceof ForechartError) throw cause;
    const { message, code = '' } = cause as NodeJS.ErrnoException;
    const meaning = code.startsWith('Z_') ? '. The archive is cut short or damaged: copy or export it again.' : '';
    throw new ForechartError('invalid-input', `Cannot read ${path}: ${message}${meaning}`, { cause });
  }
  if (bytes > 0) yield asciiOf(Buffer.concat(begun));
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
    this.#capacity = Math.min(CHUNK_BYTES, Math.ceil(BUFFERED_BYTES / files));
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
