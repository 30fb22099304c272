// One pass over a CSV file, for what DuckDB would misread without a word: a file that was cut short, and a stray
// quotation mark, from which it reads all up to the next one as a single cell.

import { createReadStream, createWriteStream } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream';
import { pipeline as pipeAll } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { ForechartError } from './errors.js';
import { cutShort, writingIn } from './files.js';
import type { Header } from './table.js';

export interface CsvFile {
  readonly path: string;
  readonly gzipped: boolean;
  /** `latin1` leaves the bytes of UTF-8 as they are. */
  readonly encoding: 'latin1' | 'utf16le';
}

const CHUNK_BYTES = 2 ** 16;
/** DuckDB reads no longer row. */
const MAX_ROW_LENGTH = 2_000_000;
const MAX_LINE_LENGTH = 2 ** 24;
const LINE_END = /(\r\n|\r|\n)/;

/** A file's text, in pieces that hold whole lines. */
async function* piecesOf({ path, gzipped, encoding }: CsvFile): AsyncGenerator<string> {
  const bytes = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  const stream = gzipped ? pipeline(bytes, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : bytes;
  let rest = '';
  try {
    for await (const text of stream.setEncoding(encoding) as AsyncIterable<string>) {
      // A CR at the very end may be half of a CRLF.
      const end = Math.max(text.lastIndexOf('\n'), text.slice(0, -1).lastIndexOf('\r')) + 1;
      if (end > 0) yield rest + text.slice(0, end);
      rest = end > 0 ? text.slice(end) : rest + text;
      if (rest.length > MAX_LINE_LENGTH) break;
    }
  } catch (cause) {
    throw new ForechartError('invalid-input', `${path} is cut short or damaged. Copy it again.`, { cause });
  }
  if (rest.length > MAX_LINE_LENGTH) throw new ForechartError('too-large', `${path} has a line of over 16 MB.`);
  yield rest;
}

/** Whether a line ends inside a quoted cell. A mark opens one only at a cell's start, or one space after it. */
function endsQuoted(line: string, separator: string, quoted: boolean): boolean {
  for (let at = line.indexOf('"'); at >= 0; at = line.indexOf('"', at + 1)) {
    if (!quoted) {
      quoted = (line[at - (line[at - 1] === ' ' ? 2 : 1)] ?? separator) === separator;
      continue;
    }
    // Two marks stand for one, and to DuckDB they do even with spaces between them.
    do at++;
    while (line[at] === ' ');
    quoted = line[at] === '"';
  }
  return quoted;
}

function withoutQuotedCells(text: string, separator: string): string {
  return text.replace(new RegExp(`(?<=^|[${separator}]) ?(?:"[^"]*")+ *(?=[${separator}]|$)`, 'g'), '');
}

/** Whether a line that holds something breaks off before its last cell, or inside a quoted one. */
function breaksOff(line: string, { separator, columns }: Header, hasQuotes: boolean): boolean {
  if (!/[^\s,;|\p{Cc}]/u.test(line)) return false;
  if (hasQuotes && endsQuoted(line, separator, false)) return true;
  return (hasQuotes ? withoutQuotedCells(line, separator) : line).split(separator).length < columns.length;
}

/** Whether lines are one row with line breaks in its cells. If the first and last could each be a row, they are taken to be. */
function isOneRow(lines: readonly string[], { separator, columns }: Header): boolean {
  const bare = withoutQuotedCells(lines.join('\n'), separator);
  const cells = bare.split(separator);
  if (bare.includes('\n') || cells.length < columns.length || cells.slice(columns.length).some(Boolean)) return false;
  return [lines[0]!, lines.at(-1)!].some((line) => line.split(separator).length < columns.length);
}

/** Throws if the file is cut short, or if a quotation mark would swallow rows. */
export async function checkCsv(file: CsvFile, header: Header, hasQuotes: boolean): Promise<{ mixesEnds: boolean }> {
  const ends = new Set<string>();
  let [number, start, length] = [0, 0, 0];
  let open: string[] = [];
  const stray = (): ForechartError =>
    new ForechartError(
      'invalid-input',
      `${file.path} line ${start} has a quotation mark that is not closed in its row, so the rows below it would be lost. Remove it, or close it.`,
    );
  for await (const piece of piecesOf(file)) {
    const parts = piece.split(LINE_END);
    for (let at = 0; at < parts.length; at += 2) {
      const [line, end] = [parts[at]!, parts[at + 1]];
      if (line === '' && end === undefined) break;
      const isRow = ++number > header.line;
      if (isRow && end === undefined && open.length === 0 && breaksOff(line, header, hasQuotes))
        throw cutShort(file.path);
      if (isRow && hasQuotes && endsQuoted(line, header.separator, open.length > 0)) {
        if (open.push(line) === 1) [start, length] = [number, 0];
        if ((length += line.length + 1) > MAX_ROW_LENGTH) throw stray();
        continue;
      }
      if (open.length > 0) {
        if (!isOneRow([...open, line], header)) throw stray();
        open = [];
      }
      if (end) ends.add(end);
    }
  }
  if (open.length > 0) throw stray();
  return { mixesEnds: ends.size > 1 };
}

/** Writes the file's text with LF for each line end, since DuckDB takes only one kind in a file. */
export async function copyWithOneEnd(file: CsvFile, target: string): Promise<void> {
  async function* pieces(): AsyncGenerator<Buffer> {
    for await (const piece of piecesOf(file)) yield Buffer.from(piece.replace(/\r\n?/g, '\n'), file.encoding);
  }
  await writingIn(dirname(target), () => pipeAll(pieces, createWriteStream(target, { mode: 0o600 })));
}
