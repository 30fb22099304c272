import { type DuckDBConnection, orFault, rowsOf, sqlPath, valueText, withDuckDb } from '../../platform/duckdb.js';
import { ForechartError } from '../../platform/errors.js';
import { filesUnder } from '../../platform/files.js';

/** A column to read: `text` and `id` give strings, `number` and `instant` numbers, and a missing value is null. */
export interface ColumnRequest {
  readonly name: string;
  readonly as: 'text' | 'id' | 'number' | 'instant' | 'boolean';
  readonly optional?: boolean;
}

export type Nullable<Row> = { [Index in keyof Row]: Row[Index] | null };

export const SUBJECT: ColumnRequest = { name: 'subject_id', as: 'id' };

export const unreadable = (file: string): string => `${file} is not a readable Parquet file`;

export function parquetFilesUnder(folder: string): string[] {
  return filesUnder(folder).filter((path) => /\.parquet$/i.test(path));
}

/** A query for these columns of a file, under their own names, and then the `ordinal` of each row from 1. */
export async function selectFrom(
  connection: DuckDBConnection,
  file: string,
  columns: readonly ColumnRequest[],
): Promise<string> {
  const source = `read_parquet(${sqlPath(file)}, hive_partitioning = false, file_row_number = true)`;
  const described = await orFault(unreadable(file), connection.runAndReadAll(`DESCRIBE FROM ${source}`));
  const types = new Map(described.getRows().map(([name, type]) => [String(name).toLowerCase(), String(type)]));
  const selection = columns.map((column) => `${selectAs(column, types.get(column.name), file)} AS "${column.name}"`);
  return `SELECT ${selection.join()}, (file_row_number + 1)::DOUBLE AS ordinal FROM ${source}`;
}

/** Streams the rows of each file to `onRow`, as arrays in the order of `columns`. */
export async function readParquet<Row extends readonly unknown[]>(
  files: readonly string[],
  columns: readonly ColumnRequest[],
  onRow: (row: Row, file: string) => void,
): Promise<void> {
  if (files.length === 0) return;
  await withDuckDb({}, async (connection) => {
    for (const file of files) {
      for await (const rows of rowsOf<Row>(connection, await selectFrom(connection, file, columns), unreadable(file)))
        for (const row of rows) onRow(row, file);
    }
  });
}

function selectAs({ name, as, optional }: ColumnRequest, type: string | undefined, file: string): string {
  if (type === undefined) {
    if (optional) return as === 'text' || as === 'id' ? 'NULL::VARCHAR' : 'NULL::DOUBLE';
    throw new ForechartError('invalid-input', `${file} has no column ${name}, which MEDS requires`);
  }
  const column = `"${name}"`;
  switch (as) {
    case 'text':
      return valueText(column, type);
    case 'boolean':
      return `TRY_CAST(${column} AS BOOLEAN)`;
    case 'id':
      // pandas writes an integer column that has gaps as floating point.
      return /^(DOUBLE|FLOAT)$/.test(type) ? `TRY_CAST(${column} AS BIGINT)::VARCHAR` : valueText(column, type);
    case 'number':
      // By way of text, so that a float32 of 1.2 is 1.2, as in FHIR, and not 1.2000000477.
      return `TRY_CAST(${column}::VARCHAR AS DOUBLE)`;
    case 'instant':
      if (/^(TIMESTAMP|DATE)/.test(type)) return `epoch_ms(${column})::DOUBLE`;
      // A column of nothing but nulls is often written with no type.
      if (optional && /NULL|INTEGER/.test(type)) return 'NULL::DOUBLE';
      throw new ForechartError('invalid-input', `${file}: the column ${name} is ${type}, and must be a timestamp`);
  }
}
