import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { memoize, once } from '../platform/memo.js';
import { shippedPath } from '../platform/paths.js';

const NEWLINE = 10;
const SECTION_KEY = 3;

/** Finds the cells that follow a key in a table. */
export type RowIndex = (key: string) => string[] | undefined;

function readBytes(file: string): Buffer {
  const bytes = readFileSync(shippedPath('mappings', file));
  // A gzip file ends in its full size. One chunk that holds it all needs no joining.
  return file.endsWith('.gz') ? gunzipSync(bytes, { chunkSize: bytes.readUInt32LE(bytes.length - 4) + 1 }) : bytes;
}

export function readMapping(file: string): string {
  return readBytes(file).toString('utf8');
}

/** The rows of a table that people edit, without its header, blank lines and `#` comments. */
export function readRows(file: string): string[][] {
  return readMapping(file)
    .split(/\r?\n/)
    .filter((line) => line !== '' && !line.startsWith('#'))
    .slice(1)
    .map((line) => line.split('\t'));
}

/**
 * Indexes a generated table by its first column. Codes that begin with the same three characters must stand together.
 * Such a section is decoded when it is first asked for, to keep start-up short and the heap small.
 */
export function indexRows(file: string): RowIndex {
  const bytes = readBytes(file);
  const sections = new Map<string, () => Map<string, string>>();
  for (let end = bytes.indexOf(NEWLINE) + 1; end < bytes.length;) {
    const start = end;
    const [a, b, c] = [bytes[start], bytes[start + 1], bytes[start + 2]];
    while (bytes[end] === a && bytes[end + 1] === b && bytes[end + 2] === c)
      end = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    const section = bytes.subarray(start, end);
    sections.set(
      section.toString('utf8', 0, SECTION_KEY),
      once(() => linesByKey(section.toString('utf8'))),
    );
  }
  return memoize((key) => sections.get(key.slice(0, SECTION_KEY))?.().get(key)?.split('\t'));
}

function linesByKey(text: string): Map<string, string> {
  return new Map(Array.from(text.matchAll(/^([^\t\n]+)\t([^\n]*)/gm), ([, key, cells]) => [key!, cells!]));
}

/** The items of a cell that holds a list. */
export function splitList(cell = ''): string[] {
  return cell === '' ? [] : cell.split('; ');
}
