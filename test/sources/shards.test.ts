import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readShard, shardInput } from '../../src/sources/population/shards.js';
import { Tally } from '../../src/sources/population/tally.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import { PERSON, TABLES } from '../omop/tables.js';
import { scratchFolder, writeMeds } from '../training/cohorts.js';

const scratch = scratchFolder();
const medsOf = (subject_id: number) =>
  writeMeds(join(scratch, `meds-${subject_id}`), {
    'data/0.parquet': [{ subject_id, time: '2020-03-01T10:00:00', code: 'ICD10CM/I10' }],
  });

async function shardInto(name: string, input: string) {
  const dir = join(scratch, name);
  mkdirSync(dir);
  const { sharded } = await shardInput(input, dir, { threads: 1 });
  return { dir, batches: readShard(sharded, 0, { dir, terminology: loadTerminology(), tally: new Tally() }) };
}

test("a work folder's name is no pattern for other folders", async () => {
  await shardInto('run1', await medsOf(1));
  const ids = [];
  for await (const batch of (await shardInto('run[1]', await medsOf(2))).batches)
    ids.push(...batch.map(({ patientId }) => patientId));
  expect(ids).toEqual(['2']);
});

test('reading an OMOP shard spills into the work folder, and leaves it as it was', async () => {
  const input = join(scratch, 'cdm');
  mkdirSync(input);
  // Enough rows for a first batch to come while the sort is still open.
  const rows = Array.from({ length: 20_000 }, (_, id) => `${id},2,0,2024-01-15,,32817,,,I10,0\n`);
  const tables = { ...TABLES, condition_occurrence: TABLES.condition_occurrence + rows.join('') };
  for (const [table, text] of Object.entries(tables)) writeFileSync(join(input, `${table}.csv`), text);
  const { dir, batches } = await shardInto('omop', input);
  const before = readdirSync(dir);
  const seen = [];
  for await (const [{ patientId }] of batches) seen.push([patientId, readdirSync(dir).length - before.length]);
  expect(seen).toEqual([
    ['2', 1],
    [PERSON, 0],
  ]);
  expect(readdirSync(dir)).toEqual(before);
});
