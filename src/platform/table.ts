// Delimited text, as programs export it and as spreadsheets save it.

import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { CsvError, parse } from 'csv-parse';
import { ForechartError } from './errors.js';

export const SEPARATORS = [',', ';', '\t', '|'];
const MAX_HEADER_LINE = 50;
const LINE_BREAK = /\r\n|\r|\n/g;
const GZIP = '1f8b';
/** The first bytes of a zip archive, which an .xlsx file is too, and of an .xls file. */
const ARCHIVES = ['504b0304', 'd0cf11e0'];

export interface TableRow {
  /** Where it starts in the file, from 1. */
  readonly line: number;
  /** By column name, trimmed. A cell that the row lacks is empty. */
  readonly cells: Readonly<Record<string, string>>;
}

/** No line of the file is the header. A caller may catch this to say which columns it wants. */
export class NoHeaderError extends ForechartError {}

export interface Header {
  readonly separator: string;
  readonly line: number;
  readonly columns: readonly string[];
}

/** `Daily Mean PM2.5 ` → `daily_mean_pm2_5` */
export function columnName(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '_')
    .replace(/^_|_$/g, '');
}

export function checkDistinct(path: string, columns: readonly string[]): void {
  const repeated = columns.find((name, index) => name !== '' && columns.indexOf(name) < index);
  if (repeated) throw new ForechartError('invalid-input', `${path} has two columns named ${repeated}. Remove one.`);
}

/** A file's first four bytes, in hexadecimal. */
export async function signatureOf(path: string): Promise<string> {
  const file = await open(path);
  return (await file.read(Buffer.alloc(4), 0, 4, 0).finally(() => file.close())).buffer.toString('hex');
}

export async function isGzipped(path: string): Promise<boolean> {
  const start = await signatureOf(path);
  if (!ARCHIVES.includes(start)) return start.startsWith(GZIP);
  throw new ForechartError('invalid-input', `${path} is a zip archive or a workbook. Unzip it, or save it as CSV.`);
}

async function* linesOf(path: string, delimiter: string): AsyncGenerator<{ line: number; texts: string[] }> {
  const parser = parse({
    delimiter,
    bom: true,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    ltrim: delimiter !== '\t',
  });
  let line = 1;
  try {
    const unzip = (await isGzipped(path)) ? [createGunzip()] : [];
    // A failure of any stream reaches the loop, through the parser.
    pipeline([createReadStream(path), ...unzip, parser], () => {});
    for await (const record of parser as AsyncIterable<string[]>) {
      const texts = record.map((text) => text.trim());
      if (texts.some(Boolean)) yield { line, texts };
      line++;
      for (const text of record) line += text.match(LINE_BREAK)?.length ?? 0;
    }
  } catch (cause) {
    if (cause instanceof ForechartError) throw cause;
    // The parser's own message may quote a cell.
    const reason =
      cause instanceof CsvError ? `a quotation mark on or after line ${line} is not closed` : (cause as Error).message;
    throw new ForechartError('invalid-input', `Cannot read ${path}: ${reason}`, { cause });
  }
}

/** The first line that `isHeader` accepts, under any of the usual separators. */
export async function findHeader(path: string, isHeader: (columns: readonly string[]) => boolean): Promise<Header> {
  let failure: ForechartError | undefined;
  for (const separator of SEPARATORS) {
    try {
      for await (const { line, texts } of linesOf(path, separator)) {
        if (line > MAX_HEADER_LINE) break;
        const columns = texts.map(columnName);
        if (isHeader(columns)) return { separator, line, columns };
      }
    } catch (error) {
      // Quotation marks may be unbalanced only because this is the wrong separator.
      if (!((error as Error).cause instanceof CsvError)) throw error;
      failure ??= error as ForechartError;
    }
  }
  throw (
    failure ?? new NoHeaderError('invalid-input', `${path} has no header with the expected columns in its first lines.`)
  );
}

/**
 * The rows under the first line that `isHeader` accepts, given its cells as `columnName` spells them. The file is UTF-8,
 * or what its byte order mark says, and may be gzipped. Empty rows and repeats of the header are passed over.
 */
export async function* readTable(
  path: string,
  isHeader: (columns: readonly string[]) => boolean,
): AsyncGenerator<TableRow> {
  const { separator, line: headerLine, columns } = await findHeader(path, isHeader);
  checkDistinct(path, columns);
  const width = columns.findLastIndex(Boolean) + 1;

  for await (const { line, texts } of linesOf(path, separator)) {
    if (line <= headerLine || columns.every((name, index) => columnName(texts[index] ?? '') === name)) continue;
    if (texts.findLastIndex(Boolean) >= width) {
      throw new ForechartError(
        'invalid-input',
        `${path}, line ${line}: there are more cells than the header's ${width}. ` +
          `Put quotation marks around a cell that holds ${JSON.stringify(separator)}, or name the column.`,
      );
    }
    const cells: Record<string, string> = {};
    for (let index = 0; index < width; index++) if (columns[index]) cells[columns[index]!] = texts[index] ?? '';
    yield { line, cells };
  }
}
