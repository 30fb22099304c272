// The Medical Event Data Standard: https://github.com/Medical-Event-Data-Standard/meds

import { existsSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { z } from 'zod';
import {
  type DuckDBConnection,
  openDuckDb,
  orFault,
  rowsOf,
  sqlPath,
  sqlText,
  withDuckDb,
} from '../../platform/duckdb.js';
import { readJsonFile } from '../../platform/validate.js';
import type { Gap, Timeline } from '../../timeline/timeline.js';
import { type Format, type ReadWork, shardCount, type Sharding, type ShardWork } from '../population/format.js';
import { MAX_LISTED } from '../population/tally.js';
import { chartReader, type MedsRow } from './chart.js';
import { type ColumnRequest, type Nullable, parquetFilesUnder, selectFrom, SUBJECT, unreadable } from './parquet.js';

const DATA_COLUMNS: readonly ColumnRequest[] = [
  SUBJECT,
  { name: 'time', as: 'instant' },
  { name: 'code', as: 'text' },
  { name: 'numeric_value', as: 'number', optional: true },
  { name: 'unit', as: 'text', optional: true },
  { name: 'visit_id', as: 'id', optional: true },
  { name: 'end', as: 'instant', optional: true },
  { name: 'text_value', as: 'text', optional: true },
  { name: 'rank', as: 'number', optional: true },
];
type Row = [string, ...Nullable<[number, string, number, string, string, number, string, number, string]>];

const STANDARD_SPLITS = ['train', 'tuning', 'held_out'];
const ROWS_A_SHARD = 250_000;
const ROW_WITH_NO_CODE: Gap = { description: 'a row with no code' };

const splitsFile = (input: string): string => join(input, 'metadata', 'subject_splits.parquet');

export const medsFormat: Format<null> = {
  name: 'MEDS',
  filesOf(input) {
    const files = parquetFilesUnder(join(input, 'data'));
    return files.length > 0 ? [...files, splitsFile(input)].filter(existsSync) : undefined;
  },
  shard: (input, work) => withDuckDb(work, (connection) => shard(connection, input, work)),
  read,
};

/** A person's split is the one in `metadata/subject_splits.parquet`, or else their folder's. */
async function shard(connection: DuckDBConnection, input: string, { dir, tally }: ShardWork): Promise<Sharding<null>> {
  const all = async <Result>(sql: string, fault: string): Promise<Result[]> =>
    (await orFault(fault, connection.runAndReadAll(sql), dir)).getRows() as Result[];

  const sources: string[] = [];
  let [rows, unowned, hasFolders] = [0, 0, false];
  for (const [index, path] of parquetFilesUnder(join(input, 'data')).entries()) {
    const source = await selectFrom(connection, path, DATA_COLUMNS);
    const counts = 'count(*)::DOUBLE, count(subject_id)::DOUBLE, count(subject_id || code)::DOUBLE';
    const [[read, owned, whole]] = (await all(`SELECT ${counts} FROM (${source})`, unreadable(path))) as [number[]];
    const file = relative(input, path);
    const firstBroken = `SELECT ordinal, if(subject_id IS NULL, 'has no subject_id', 'has no code') FROM (${source})
      WHERE subject_id || code IS NULL ORDER BY ordinal LIMIT ${MAX_LISTED}`;
    const listed = whole === read ? [] : await all<[number, string]>(firstBroken, unreadable(path));
    const broken = listed.map(([number, reason]) => ({ file, number, unit: 'row' as const, reason }));
    tally.add({ read: read!, setAside: read! - whole!, broken });
    rows += read!;
    unowned += read! - owned!;
    const folder = STANDARD_SPLITS.find((name) => name === file.split(sep)[1]);
    hasFolders ||= folder !== undefined;
    sources.push(
      `SELECT *, ${index} AS file, ${folder ? sqlText(folder) : 'NULL::VARCHAR'} AS folder FROM (${source})`,
    );
  }

  const hasList = existsSync(splitsFile(input));
  const list = hasList
    ? await selectFrom(connection, splitsFile(input), [SUBJECT, { name: 'split', as: 'text' }])
    : 'SELECT NULL::VARCHAR AS subject_id, NULL::VARCHAR AS split, 0 AS ordinal';
  const otherwise = hasList ? "'unassigned'" : hasFolders ? "'train'" : 'NULL';
  const shards = shardCount(rows, ROWS_A_SHARD);
  const fault = `A Parquet file under ${input} is damaged`;
  // One chain of unions would nest too deeply for thousands of files.
  await all(
    `SET max_expression_depth = ${1000 + sources.length}; SET preserve_insertion_order = false;
    CREATE VIEW people AS
      SELECT data.* EXCLUDE (folder), coalesce(split, folder, ${otherwise}) AS split
      FROM (${sources.join(' UNION ALL ')}) data
      LEFT JOIN (SELECT subject_id, arg_max(split, ordinal) AS split FROM (${list}) GROUP BY ALL) USING (subject_id)
      WHERE subject_id IS NOT NULL;
    COPY (SELECT *, hash(subject_id) % ${shards} AS shard FROM people)
      TO ${sqlText(join(dir, 'rows'))} (FORMAT parquet, PARTITION_BY shard)`,
    fault,
  );
  const named =
    hasList || hasFolders ? await all<[string]>('SELECT DISTINCT split FROM people ORDER BY 1', fault) : null;
  return {
    shards,
    layout: null,
    name: datasetName(input),
    splits: named?.flat(),
    gaps: unowned > 0 ? [{ description: "rows with no subject_id, which may be anyone's" }] : [],
  };
}

async function* read(_: null, shard: number, { dir, terminology, only, split }: ReadWork): AsyncGenerator<Timeline[]> {
  const files = parquetFilesUnder(join(dir, 'rows', `shard=${shard}`));
  if (files.length === 0) return;
  const toTimeline = chartReader(terminology);
  let person: { id: string; split?: string; rows: MedsRow[]; gaps: Gap[] } | undefined;
  const finish = (): Timeline[] =>
    person ? [{ ...toTimeline(person.id, person.rows), split: person.split, gaps: person.gaps }] : [];

  const source = `read_parquet([${files.map(sqlPath).join()}], hive_partitioning = false)`;
  const filters = [
    only && `subject_id IN (NULL, ${[...only].map(sqlText).join()})`,
    split !== undefined &&
      `subject_id IN (SELECT subject_id FROM ${source} WHERE coalesce(split, 'train') = ${sqlText(split)})`,
  ];
  const sql = `SELECT * EXCLUDE (file, ordinal) FROM ${source}
    WHERE ${['true', ...filters].filter(Boolean).join(' AND ')} ORDER BY subject_id, file, ordinal`;
  const database = await openDuckDb({ dir, threads: 1, memoryMb: 256 });
  try {
    for await (const rows of rowsOf<Row>(database.connection, sql, `The sorted rows in ${dir} cannot be read`)) {
      const batch: Timeline[] = [];
      for (const [id, time, code, value, unit, visit, end, text, rank, split] of rows) {
        if (id !== person?.id) {
          batch.push(...finish());
          person = { id, split: split ?? undefined, rows: [], gaps: [] };
        }
        if (code === null) person.gaps = [ROW_WITH_NO_CODE];
        else
          person.rows.push({
            code,
            time: time ?? undefined,
            value: Number.isFinite(value) ? value! : undefined,
            text: text ?? undefined,
            unit: unit ?? undefined,
            visit: visit ?? undefined,
            end: end ?? undefined,
            rank: Number.isInteger(rank) && rank! >= 1 ? rank! : undefined,
          });
      }
      yield batch;
    }
    yield finish();
  } finally {
    database.close();
  }
}

function datasetName(dir: string): string | undefined {
  const file = join(dir, 'metadata', 'dataset.json');
  const schema = z.object({ dataset_name: z.string().nullish() });
  return (existsSync(file) && readJsonFile(schema, file, 'invalid-input').dataset_name) || undefined;
}
