// From tables to shards. Each file is read once, into lines that begin with the person's id. A shard's lines, once
// sorted, hold each person's rows together.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type DuckDBConnection, orFault, sqlPath, sqlText, withDuckDb } from '../../platform/duckdb.js';
import { ForechartError } from '../../platform/errors.js';
import { removeTree } from '../../platform/files.js';
import { sqlTable, takeRejects, unreadable } from '../../platform/sql-table.js';
import { CONCEPT_COLUMNS, conceptCells, writeSorted } from '../../terminology/import/athena.js';
import type { Gap } from '../../timeline/timeline.js';
import type { DateOrder } from '../cells.js';
import { shardCount, type Sharding, type ShardWork } from '../population/format.js';
import { MAX_LISTED, type Tally } from '../population/tally.js';
import { checkTables, CONCEPT_FIELDS, type TableFile, tableFiles, type TableName, TABLES } from './tables.js';

export const CONCEPTS_FILE = 'concepts.tsv';
/** Between a line's parts: the person, the table, its fields, the file's index, the row's, and a person's location. */
export const BETWEEN_PARTS = '\x1f';
export const BETWEEN_CELLS = '\x1e';
const ROWS_A_SHARD = 400_000;

/** What it takes to read a file's cells, and to say where a row of it is. */
export interface FileLayout {
  readonly name: string;
  readonly headerRows: number;
  /** The first rows that could not be split. They are not counted in a line's row index. */
  readonly rejected: readonly number[];
  readonly decimalMark: string;
  readonly dateOrder?: DateOrder;
}

export type OmopLayout = readonly FileLayout[];

interface Staging {
  readonly connection: DuckDBConnection;
  readonly dir: string;
  readonly tally: Tally;
}

const stageOf = (dir: string, part: string): string => `read_parquet(${sqlPath(join(dir, part))} || '-*')`;

async function tallyRejects({ connection, tally }: Staging, file: string, rows: number): Promise<number[]> {
  const { count, first } = await takeRejects(connection, MAX_LISTED);
  tally.add({ read: rows + count, setAside: count, broken: first.map((reject) => ({ file, unit: 'row', ...reject })) });
  return first.map(({ number }) => number);
}

async function stageRows(
  staging: Staging,
  { path, name }: TableFile,
  table: TableName,
  index: number,
): Promise<FileLayout & { rows: number }> {
  const { columns, required } = TABLES[table];
  const key = table === 'location' ? 'location_id' : 'person_id';
  const source = await sqlTable(staging.connection, path, {
    required: [key, ...required.map((field) => columns[field]!)],
  });
  const fields = Object.entries(columns).map(
    ([field, column]) => `replace(${source.cell(column)}, chr(30), ' ') AS "${field}"`,
  );
  const cells = Object.keys(columns).map((field) => `"${field}"`);
  const concepts = CONCEPT_FIELDS.filter((field) => field in columns).map((field) => `try_cast("${field}" AS BIGINT)`);
  const query = `
    SELECT key, replace(concat_ws(chr(30), ${cells.join(', ')}), chr(31), ' ') AS cells, '${table}' AS "table", ${index} AS file, n,
      [${concepts.join(', ')}]::BIGINT[] AS concepts, ${columns.location ? 'location' : 'NULL::VARCHAR'} AS home,
      ${columns.date ? `if(date[5] = '-' AND NOT contains(date[:4], '-'), NULL, date)` : 'NULL::VARCHAR'} AS odd_date
    FROM (SELECT replace(${source.cell(key)}, chr(31), ' ') AS key, ${fields.join(', ')}, row_number() OVER () AS n FROM ${source.from})
    WHERE concat(key, ${cells.join(', ')}) <> '' AND lower(key) <> '${key}'`;
  const target = join(staging.dir, `${table === 'location' ? 'location' : 'rows'}-${index}`);
  const copy = staging.connection.run(`COPY (${query}) TO ${sqlText(target)} (FORMAT parquet)`);
  const rows = (await orFault(unreadable(path), copy, staging.dir)).rowsChanged;
  const rejected = await tallyRejects(staging, name, rows);
  return { name, rows, rejected, headerRows: source.headerRows, decimalMark: source.separator === ';' ? ',' : '.' };
}

/** Keeps those of the export's own concepts that its rows name. */
async function keepConcepts(staging: Staging, files: readonly TableFile[], path: string): Promise<void> {
  const { connection, dir } = staging;
  await connection.run('CREATE TABLE concept (id VARCHAR, vocabulary VARCHAR, code VARCHAR, name VARCHAR)');
  if (files.length > 0) {
    await orFault(
      'The concepts could not be listed.',
      connection.run(`CREATE TABLE used AS SELECT DISTINCT unnest(concepts) AS id FROM ${stageOf(dir, 'rows')}`),
      dir,
    );
  }
  for (const file of files) {
    const table = await sqlTable(connection, file.path, { required: CONCEPT_COLUMNS, bareTabs: true });
    const insert = `INSERT INTO concept FROM (SELECT ${conceptCells(table)} FROM ${table.from}) WHERE try_cast(id AS BIGINT) IN (FROM used)`;
    const { rowsChanged } = await orFault(unreadable(file.path), connection.run(insert), dir);
    await tallyRejects(staging, file.name, rowsChanged);
  }
  await writeSorted(
    connection,
    'SELECT id AS key, min(concat_ws(chr(9), vocabulary, code, name)) AS cells FROM concept GROUP BY id',
    path,
  );
}

/** For dates like 01/02/2026: the order that a file's own dates show, or else that of all the others. */
async function withDateOrders({ connection, dir }: Staging, files: readonly FileLayout[]): Promise<FileLayout[]> {
  const part = (group: number): string =>
    `try_cast(regexp_extract(odd_date, '^(\\d\\d?)[-/.](\\d\\d?)[-/.]', ${group}) AS INT)`;
  const query = `SELECT file, max(${part(1)}) > 12, max(${part(2)}) > 12 FROM ${stageOf(dir, 'rows')}
    WHERE odd_date IS NOT NULL AND ${part(1)} <> ${part(2)} GROUP BY file ORDER BY file`;
  const rows = (await connection.runAndReadAll(query)).getRows() as [number, boolean, boolean][];
  const shown = new Map(rows.map(([file, dmy, mdy]) => [file, dmy === mdy ? undefined : dmy ? 'dmy' : 'mdy'] as const));
  const orders = [...new Set(shown.values())].filter((order) => order !== undefined);
  return files.map((file, index) => {
    const dateOrder = shown.get(index) ?? (orders.length === 1 ? orders[0] : undefined);
    if (dateOrder || !shown.has(index)) return { ...file, dateOrder };
    throw new ForechartError(
      'invalid-input',
      `The dates in ${file.name} could be month first or day first. Write them like 2026-03-31.`,
    );
  });
}

async function partition(
  { connection, dir }: Staging,
  shards: number,
  hasLocations: boolean,
  target: string,
): Promise<void> {
  const locations = hasLocations
    ? `SELECT key AS home, min(cells) AS place FROM ${stageOf(dir, 'location')} WHERE key <> '' GROUP BY key`
    : "SELECT '' AS home, NULL::VARCHAR AS place";
  // Unlike hash(), MD5 is the same in every version of DuckDB.
  const lines = `SELECT concat_ws(chr(31), key, "table", cells, file, n, place) AS line, md5_number(key) % ${shards} AS shard
    FROM ${stageOf(dir, 'rows')} LEFT JOIN (${locations}) USING (home)`;
  const copy = `SET preserve_insertion_order = false;
    COPY (SELECT line, shard::INT AS shard FROM (${lines})) TO ${sqlText(target)} (FORMAT parquet, PARTITION_BY shard, ROW_GROUP_SIZE 16384)`;
  await orFault('The rows could not be sorted by person.', connection.run(copy), dir);
}

export function shardOmop(input: string, { dir, tally, threads, memoryMb }: ShardWork): Promise<Sharding<OmopLayout>> {
  const files = tableFiles(input);
  checkTables(input, files);
  return withDuckDb({ dir, threads, memoryMb }, async (connection) => {
    const staging = { connection, tally, dir: join(dir, 'staged') };
    mkdirSync(staging.dir);
    const layouts: FileLayout[] = [];
    const counts = new Map<string, number>();
    const damaged = new Set<string>();
    for (const file of files) {
      if (file.table === 'concept') continue;
      const { rows, ...layout } = await stageRows(staging, file, file.table, layouts.length);
      layouts.push(layout);
      if (layout.rejected.length > 0) damaged.add(file.table);
      counts.set(file.table, (counts.get(file.table) ?? 0) + rows);
    }
    if (!counts.get('person'))
      throw new ForechartError('invalid-input', `The PERSON table in ${input} has no rows that can be read.`);

    const layout = await withDateOrders(staging, layouts);
    await keepConcepts(
      staging,
      files.filter(({ table }) => table === 'concept'),
      join(dir, CONCEPTS_FILE),
    );
    const shards = shardCount(
      [...counts.values()].reduce((sum, rows) => sum + rows),
      ROWS_A_SHARD,
    );
    await partition(staging, shards, counts.has('location'), join(dir, 'shards'));
    removeTree(staging.dir);

    // An export writes all its tables, so an empty one shows only that nobody filled it.
    const gaps = Object.entries(TABLES).flatMap(([table, { holds }]): Gap[] => {
      if (!holds) return [];
      // A row that could not be split may be anyone's.
      if (damaged.has(table))
        return [{ kind: holds.kind, description: `some ${holds.description} (rows were set aside)` }];
      if (counts.get(table)) return [];
      const cause = `the ${table.toUpperCase()} table is ${counts.has(table) ? 'empty' : 'missing'}`;
      return [{ kind: holds.kind, description: `${holds.description} (${cause})` }];
    });
    return { shards, layout, gaps };
  });
}
