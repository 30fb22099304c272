// The one place that opens DuckDB. Left alone, it downloads extensions, takes most of the memory, spills patient
// data into the working folder, and tells dates by the machine's zone and calendar.

import { createRequire } from 'node:module';
import type { DuckDBConnection } from '@duckdb/node-api';
import { ForechartError } from './errors.js';
import { diskFull, privateFolder } from './files.js';

export type { DuckDBConnection };

export interface DuckDbOptions {
  /** Where its private spill folder is made. By default, the system's temporary folder. */
  readonly dir?: string;
  readonly threads?: number;
  readonly memoryMb?: number;
}

export interface DuckDb {
  readonly connection: DuckDBConnection;
  /** Also removes what it spilled. */
  close(): void;
}

/** Each thread has buffers of its own, which must fit in the memory limit. */
const MAX_THREADS = 4;

export async function openDuckDb({ dir, threads = MAX_THREADS, memoryMb = 1024 }: DuckDbOptions = {}): Promise<DuckDb> {
  // An import would scan all of its CommonJS for exports, which doubles the time.
  const { DuckDBInstance } = createRequire(import.meta.url)('@duckdb/node-api') as typeof import('@duckdb/node-api');
  const spill = privateFolder(dir);
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    memory_limit: `${memoryMb}MiB`,
    threads: String(Math.min(threads, MAX_THREADS)),
    temp_directory: spill.path,
  });
  const connection = await instance.connect();
  await connection.run("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'");
  return {
    connection,
    close() {
      connection.closeSync();
      instance.closeSync();
      spill.remove();
    },
  };
}

export async function withDuckDb<T>(
  options: DuckDbOptions,
  use: (connection: DuckDBConnection) => Promise<T>,
): Promise<T> {
  const database = await openDuckDb(options);
  try {
    return await use(database.connection);
  } finally {
    database.close();
  }
}

/** The database's private folder, which goes when it is closed. */
export async function spillFolder(connection: DuckDBConnection): Promise<string> {
  return (await connection.runAndReadAll("SELECT current_setting('temp_directory')")).getRows()[0]![0] as string;
}

/** A column of this type as text. Oracle and Spark keep whole numbers as DECIMAL(38,10), whose zeros are left out. */
export function valueText(column: string, type: string): string {
  return type.startsWith('DECIMAL') ? `regexp_replace(${column}::VARCHAR, '\\.0+$', '')` : `${column}::VARCHAR`;
}

/** A string literal, for the places where SQL takes no parameter. */
export function sqlText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** The literal for a file to read. DuckDB would take a plain path for a pattern. */
export function sqlPath(path: string): string {
  return sqlText(path.replace(/[*?[]/g, '[$&]'));
}

/** DuckDB's own message may quote a value, so a failure is told as `fault`, unless the disk or the memory is full. */
export async function orFault<T>(fault: string, pending: Promise<T>, writingTo = 'the temporary folder'): Promise<T> {
  try {
    return await pending;
  } catch (cause) {
    const { message } = cause as Error;
    if (/No space left|quota exceeded/i.test(message)) throw diskFull(writingTo, cause);
    if (message.startsWith('Out of Memory'))
      throw new ForechartError('too-large', 'Sorting the rows takes more memory or disk than there is.', { cause });
    throw new ForechartError('invalid-input', fault, { cause });
  }
}

/** A query's rows, a few thousand at a time. A failure is told as `fault`. */
export async function* rowsOf<Row extends readonly unknown[]>(
  connection: DuckDBConnection,
  sql: string,
  fault: string,
): AsyncGenerator<Row[]> {
  const result = await orFault(fault, connection.stream(sql));
  for (let chunk; (chunk = await orFault(fault, result.fetchChunk())) && chunk.rowCount > 0;) {
    yield chunk.getRows() as unknown as Row[];
  }
}
