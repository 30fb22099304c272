// A CSV or Parquet file of any size, as a relation in DuckDB whose columns are all text.

import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { checkCsv, copyWithOneEnd, type CsvFile } from './csv-check.js';
import { type DuckDBConnection, orFault, spillFolder, sqlPath, sqlText, valueText } from './duckdb.js';
import { ForechartError } from './errors.js';
import { checkDistinct, columnName, findHeader, isGzipped, NoHeaderError, signatureOf } from './table.js';

export interface SqlTable {
  /** What follows FROM. */
  readonly from: string;
  /**
   * The trimmed text of a column that `columnName` spells so. It is empty for NULL, and where the file has no such
   * column. In a column named `…_id`, a whole number has no decimals.
   */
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
  'UNQUOTED VALUE': 'has a stray quotation mark',
  'INVALID ENCODING': 'is not UTF-8',
  'LINE SIZE OVER MAXIMUM': 'is longer than 2 MB',
};

/** Why DuckDB gives up on a whole file. */
export function unreadable(name: string): string {
  return `${name} cannot be read as a table: it is damaged.`;
}

async function encodingOf(path: string): Promise<CsvFile['encoding']> {
  return (await signatureOf(path)).startsWith('fffe') ? 'utf16le' : 'latin1';
}

/** pandas writes ids as `8507.0`, and Spark as `8507.0000000000` and `0E-10`. `1.000` may be a thousand, so it stays. */
function wholeId(text: string): string {
  const whole = String.raw`^(-?\d+)\.(?:00?|0{4,})$|^(\d{4,}|0)\.000$|^(0)E-\d+$`;
  return String.raw`if(contains(${text}, '.') OR prefix(${text}, '0E'), regexp_replace(${text}, '${whole}', '\1\2\3'), ${text})`;
}

const unquoted = (text: string): string => `if(prefix(${text}, '"') AND suffix(${text}, '"'), ${text}[2:-2], ${text})`;

function relation(
  path: string,
  names: readonly string[],
  source: string,
  rest: Omit<SqlTable, 'from' | 'cell'>,
  textOf: (column: string, index: number) => string,
): SqlTable {
  checkDistinct(path, names);
  return {
    ...rest,
    from: `${source} AS file(${names.map((_, index) => `c${index}`).join(', ')})`,
    cell(name) {
      const index = names.indexOf(name);
      if (index < 0) return "''";
      const text = `coalesce(${textOf(`c${index}`, index)}, '')`;
      return /_id(?:_\d)?$/.test(name) ? wholeId(text) : text;
    },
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
    const textOf = (column: string, index: number): string =>
      `trim(${valueText(column, empty.columnType(index).toString())})`;
    return relation(path, names, source, { headerRows: 0 }, textOf);
  }

  const file = { path, gzipped: await isGzipped(path), encoding: await encodingOf(path) };
  const header = await findHeader(path, isHeader).catch(async (error: unknown) => {
    // Damage is the likelier cause, and has its own message.
    if (file.gzipped) await checkCsv(file, { separator: ',', line: 0, columns: [] }, false);
    throw error instanceof NoHeaderError ? noHeader : error;
  });
  const { separator, line, columns } = header;
  const hasQuotes = !bareTabs || separator !== '\t';
  const { mixesEnds } = await checkCsv(file, header, hasQuotes);
  const copy = mixesEnds ? join(await spillFolder(connection), randomUUID()) : undefined;
  if (copy) await copyWithOneEnd(file, copy);
  const quote = sqlText(hasQuotes ? '"' : '');
  const source = `read_csv(${sqlPath(copy ?? path)}, auto_detect = false, hive_partitioning = false, header = false, skip = ${line},
    columns = {${columns.map((_, index) => `c${index}: 'VARCHAR'`).join(', ')}},
    delim = ${sqlText(separator)}, quote = ${quote}, escape = ${quote}, nullstr = ['', 'NULL', 'null', '\\N'],
    compression = '${file.gzipped && !copy ? 'gzip' : 'none'}',
    encoding = '${file.encoding === 'utf16le' ? 'utf-16' : 'utf-8'}', store_rejects = true)`;
  const textOf = (column: string): string => (hasQuotes ? `trim(${column})` : unquoted(`trim(${column})`));
  return relation(path, columns, source, { headerRows: line, separator }, textOf);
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
