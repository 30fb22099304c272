import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ForechartError } from '../../platform/errors.js';

/** A column to read: `text` and `id` give strings, `number` and `instant` numbers, and a missing value is null. */
export interface ColumnRequest {
  readonly name: string;
  readonly as: 'text' | 'id' | 'number' | 'instant' | 'boolean';
  readonly optional?: boolean;
}

/** The Parquet files at or under a path, in a fixed order. */
export function parquetFilesUnder(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.parquet') && !/(^|[\\/])\./.test(path))
    .sort()
    .map((path) => join(folder, path));
}

/** Streams the rows of each file to `onRow`, as arrays in the order of `columns`. */
export async function readParquet<Row extends readonly unknown[]>(
  files: readonly string[],
  columns: readonly ColumnRequest[],
  onRow: (row: Row, file: string) => void,
): Promise<void> {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  // Left alone, DuckDB downloads extensions, takes most of the memory and spills patient data into the working folder.
  const spill = mkdtempSync(join(tmpdir(), 'forechart-'));
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    memory_limit: '1GB',
    temp_directory: spill,
  });
  const connection = await instance.connect();
  try {
    for (const file of files) {
      const source = 'read_parquet($1, hive_partitioning = false)';
      const described = await orUnreadable(file, connection.runAndReadAll(`DESCRIBE FROM ${source}`, [file]));
      const types = new Map(described.getRows().map(([name, type]) => [String(name), String(type)]));
      const selection = columns.map((column) => selectAs(column, types.get(column.name), file));
      const result = await orUnreadable(file, connection.stream(`SELECT ${selection.join()} FROM ${source}`, [file]));
      for (let chunk; (chunk = await orUnreadable(file, result.fetchChunk())) && chunk.rowCount > 0;) {
        for (const row of chunk.getRows()) onRow(row as unknown as Row, file);
      }
    }
  } finally {
    connection.closeSync();
    instance.closeSync();
    rmSync(spill, { recursive: true, force: true });
  }
}

function selectAs({ name, as, optional }: ColumnRequest, type: string | undefined, file: string): string {
  if (type === undefined) {
    if (optional) return 'NULL';
    throw new ForechartError('invalid-input', `${file} has no column ${name}, which MEDS requires`);
  }
  const column = `"${name}"`;
  switch (as) {
    case 'text':
      return `${column}::VARCHAR`;
    case 'boolean':
      return `TRY_CAST(${column} AS BOOLEAN)`;
    case 'id':
      // pandas writes an integer column that has gaps as floating point.
      return type === 'DOUBLE' ? `TRY_CAST(${column} AS BIGINT)::VARCHAR` : `${column}::VARCHAR`;
    case 'number':
      // By way of text, so that a float32 of 1.2 is 1.2, as in FHIR, and not 1.2000000477.
      return `TRY_CAST(${column}::VARCHAR AS DOUBLE)`;
    case 'instant':
      if (/^(TIMESTAMP|DATE)/.test(type)) return `epoch_ms(${column})::DOUBLE`;
      // A column of nothing but nulls is often written with no type.
      if (optional && /NULL|INTEGER/.test(type)) return 'NULL';
      throw new ForechartError('invalid-input', `${file}: the column ${name} is ${type}, and must be a timestamp`);
  }
}

/** DuckDB's own message may quote a value, so only the file is named. */
async function orUnreadable<T>(file: string, pending: Promise<T>): Promise<T> {
  try {
    return await pending;
  } catch (cause) {
    throw new ForechartError('invalid-input', `${file} is not a readable Parquet file`, { cause });
  }
}
