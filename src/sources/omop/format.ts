// OMOP CDM 5.3 and 5.4, as a folder of CSV or Parquet files.

import { closeSync, existsSync, fstatSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { openDuckDb, rowsOf, sqlPath } from '../../platform/duckdb.js';
import { openTable } from '../../terminology/imported.js';
import type { Timeline } from '../../timeline/timeline.js';
import type { Format, ReadWork } from '../population/format.js';
import { chartReader } from './chart.js';
import { Row } from './rows.js';
import { CONCEPTS_FILE, type OmopLayout, shardOmop } from './shard.js';
import { REQUIRED_TABLES, type TableName, tableFiles } from './tables.js';

const ROWS_A_BATCH = 20_000;
const SORT_MEMORY_MB = 256;

async function* rowsByPerson(dir: string, shard: number, layout: OmopLayout): AsyncGenerator<Row[]> {
  const folder = join(dir, 'shards', `shard=${shard}`);
  if (!existsSync(folder)) return;
  const database = await openDuckDb({ dir, threads: 1, memoryMb: SORT_MEMORY_MB });
  try {
    const query = `SELECT line FROM read_parquet(${sqlPath(folder)} || '/*') ORDER BY line`;
    let rows: Row[] = [];
    for await (const lines of rowsOf<[string]>(
      database.connection,
      query,
      `The sorted rows in ${folder} cannot be read.`,
    )) {
      for (const [line] of lines) {
        const row = new Row(line, layout);
        // Rows with no person belong to nobody, and may be any number.
        if (rows.length > 0 && (row.person !== rows[0]!.person || row.person === '')) {
          yield rows;
          rows = [];
        }
        rows.push(row);
      }
    }
    if (rows.length > 0) yield rows;
  } finally {
    database.close();
  }
}

async function* readOmop(layout: OmopLayout, shard: number, work: ReadWork): AsyncGenerator<Timeline[]> {
  const file = openSync(join(work.dir, CONCEPTS_FILE), 'r');
  try {
    const own = openTable(file, 0, fstatSync(file).size);
    const toTimeline = chartReader(work, (id) => {
      const [vocabulary, code = '', name = ''] = own.get(id) ?? [];
      return vocabulary === undefined ? work.terminology.concept(id) : { vocabulary, code, name };
    });
    let [batch, size]: [Timeline[], number] = [[], 0];
    for await (const rows of rowsByPerson(work.dir, shard, layout)) {
      const timeline = work.only?.has(rows[0]!.person) === false ? undefined : toTimeline(rows);
      if (!timeline) continue;
      batch.push(timeline);
      if ((size += rows.length) < ROWS_A_BATCH) continue;
      yield batch;
      [batch, size] = [[], 0];
    }
    if (batch.length > 0) yield batch;
  } finally {
    closeSync(file);
  }
}

export const omopFormat: Format<OmopLayout> = {
  name: 'OMOP',
  filesOf(input) {
    const files = tableFiles(input);
    return files.some(({ table }) => REQUIRED_TABLES.includes(table as TableName))
      ? files.map(({ path }) => path)
      : undefined;
  },
  shard: async (input, work) => shardOmop(input, work),
  read: readOmop,
};
