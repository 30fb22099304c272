// A CSV or Parquet file of any size, as a relation in DuckDB whose columns are all text.

import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { type DuckDBConnection, orFault, sqlText } from './duckdb.js';
import { ForechartError } from './errors.js';
import { columnName, findHeader, isGzipped, NoHeaderError } from './table.js';

export interface SqlTable {
  /** What follows FROM. */
  readonly from: string;
  /** The trimmed text of a column that `columnName` spells so. It is empty for NULL, and where the file has no such column. */
  readonly cell: (name: string) => string;
  /** The rows above the first one of data. */
  readonly headerRows: number;
  readonly separator?: string;
}

export interface SqlTableOptions {
  readonly required: readonly string[];
  /** With tabs between the cells, quotation marks are plain text, as in an Athena download. */
  readonly bareTabs?: boolean;
}

/** A row that the CSV reader could not split. */
export interface Reject {
  readonly number: number;
  readonly reason: string;
}

const REASONS: Partial<Record<string, string>> = {
  'MISSING COLUMNS': 'has fewer cells than the header',
  'TOO MANY COLUMNS': 'has more cells than the header',
  'UNQUOTED VALUE': 'has a quotation mark that is not closed',
  'INVALID ENCODING': 'is not UTF-8',
  'LINE SIZE OVER MAXIMUM': 'is longer than 2 MB',
};

/** Why DuckDB gives up on a whole file. */
export function unreadable(name: string): string {
  return `${name} cannot be read as a table: it mixes kinds of line end (CRLF and LF), or is damaged.`;
}

/** DuckDB takes a path for a pattern. */
export function sqlPath(path: string): string {
  return sqlText(path.replace(/[*?[]/g, '[$&]'));
}

/** DuckDB reads a gzip file that was cut short as if it were whole. */
async function checkGzip(path: string): Promise<void> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  try {
    await pipeline(createReadStream(path), createGunzip({ chunkSize: 2 ** 20 }), nowhere);
  } catch (cause) {
    throw new ForechartError('invalid-input', `${path} is cut short or damaged. Copy it again.`, { cause });
  }
}

async function encodingOf(path: string): Promise<string> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
  return buffer.toString('hex') === 'fffe' ? 'utf-16' : 'utf-8';
}

function relation(
  path: string,
  names: readonly string[],
  source: string,
  rest: Omit<SqlTable, 'from' | 'cell'>,
): SqlTable {
  const repeated = names.find((name, index) => name !== '' && names.indexOf(name) < index);
  if (repeated) throw new ForechartError('invalid-input', `${path} has two columns named ${repeated}. Remove one.`);
  return {
    ...rest,
    from: `${source} AS file(${names.map((_, index) => `c${index}`).join(', ')})`,
    cell: (name) => (names.includes(name) ? `coalesce(trim(c${names.indexOf(name)}::VARCHAR), '')` : "''"),
  };
}

export async function sqlTable(
  connection: DuckDBConnection,
  path: string,
  { required, bareTabs }: SqlTableOptions,
): Promise<SqlTable> {
  const isHeader = (names: readonly string[]): boolean => required.every((name) => names.includes(name));
  const noHeader = new ForechartError(
    'invalid-input',
    `${path} needs a header with the columns ${required.join(', ')}.`,
  );

  if (/\.parquet$/i.test(path)) {
    const source = `read_parquet(${sqlPath(path)}, hive_partitioning = false)`;
    const empty = await orFault(`${path} is cut short, or is not Parquet.`, connection.run(`FROM ${source} LIMIT 0`));
    const names = empty.columnNames().map(columnName);
    if (!isHeader(names)) throw noHeader;
    return relation(path, names, source, { headerRows: 0 });
  }

  const gzipped = await isGzipped(path);
  if (gzipped) await checkGzip(path);
  const { separator, line, columns } = await findHeader(path, isHeader).catch((error: unknown) => {
    throw error instanceof NoHeaderError ? noHeader : error;
  });
  const quote = sqlText(bareTabs && separator === '\t' ? '' : '"');
  const source = `read_csv(${sqlPath(path)}, auto_detect = false, hive_partitioning = false, header = false, skip = ${line},
    columns = {${columns.map((_, index) => `c${index}: 'VARCHAR'`).join(', ')}},
    delim = ${sqlText(separator)}, quote = ${quote}, escape = ${quote}, nullstr = ['', 'NULL', 'null', '\\N'],
    compression = '${gzipped ? 'gzip' : 'none'}', encoding = '${await encodingOf(path)}', store_rejects = true)`;
  const table = relation(path, columns, source, { headerRows: line, separator });
  if (quote !== "''") return table;
  const unquoted = (cell: string): string =>
    `if(prefix(${cell}, '"') AND suffix(${cell}, '"'), ${cell}[2:-2], ${cell})`;
  return { ...table, cell: (name) => unquoted(table.cell(name)) };
}

/** How many rows the CSV reader has left out since this was last called, and the first `limit` of them. Empty ones do not count. */
export async function takeRejects(
  connection: DuckDBConnection,
  limit: number,
): Promise<{ count: number; first: Reject[] }> {
  const tables = await connection.runAndReadAll("FROM duckdb_tables() WHERE table_name = 'reject_errors'");
  if (tables.currentRowCount === 0) return { count: 0, first: [] };
  const result = await connection.runAndReadAll(
    `SELECT line::DOUBLE, min(error_type)::VARCHAR, (count(*) OVER ())::DOUBLE FROM reject_errors
     WHERE regexp_matches(csv_line, '[^\\s,;|"]') OR error_type = 'INVALID ENCODING'
     GROUP BY line ORDER BY line LIMIT ${limit}`,
  );
  await connection.run('DROP TABLE reject_errors; DROP TABLE reject_scans');
  const rows = result.getRows() as [number, string, number][];
  return {
    count: rows[0]?.[2] ?? 0,
    first: rows.map(([number, type]) => ({ number, reason: REASONS[type] ?? 'cannot be split into cells' })),
  };
}
