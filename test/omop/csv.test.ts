import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { openDuckDb } from '../../src/platform/duckdb.js';
import { shippedPath } from '../../src/platform/paths.js';
import { sqlTable, takeRejects } from '../../src/platform/sql-table.js';
import { scratchFolder } from '../training/cohorts.js';

const dir = scratchFolder();
const database = await openDuckDb({ threads: 1 });
const { connection } = database;
afterAll(() => database.close());
let files = 0;

async function read(data: string | Buffer) {
  const path = join(dir, `${++files}.csv`);
  writeFileSync(path, data);
  const { cell, from } = await sqlTable(connection, path, { required: ['a_id'] });
  const rows = (await connection.runAndReadAll(`SELECT ${['a_id', 'b', 'c'].map(cell)} FROM ${from}`)).getRows();
  return { rows, setAside: (await takeRejects(connection, 1)).count };
}
const table = (cells: Record<number, string>, length = 20) =>
  `a_id,b,c\n${Array.from({ length }, (_, at) => `${at + 2},${cells[at + 2] ?? 'x'},y\n`).join('')}`;

test.each<[string, Record<number, string>, number?]>([
  ['is never closed', { 5: '"x' }],
  ['follows a space', { 5: ' "x' }],
  ['meets another', { 5: '"x', 15: '"x' }],
  ['meets a quoted cell', { 5: '"x', 15: '"x"' }],
  ['meets a mark for inches, which makes valid CSV', { 5: '"x', 6: '5"' }],
  ['is a ditto mark', { 5: '"', 9: '"' }],
  ['is escaped with a backslash', { 5: '"x\\""' }],
  ['has megabytes below it', { 5: '"x' }, 300_000],
])('a quotation mark that %s is named by its line', async (_, cells, length = 20) => {
  await expect(read(table(cells, length))).rejects.toThrow(/\d\.csv line 5 has a quotation mark that is not closed/);
});

test('a file that breaks off in a row is named, and one that only lacks its last line end is whole', async () => {
  for (const last of ['9', '9,x', '9,"x,y"', '9,x,"y'])
    await expect(read(table({}, 2) + last)).rejects.toThrow(/\d\.csv is cut short/);
  for (const last of ['9,x,', '9,"x\n",y']) expect((await read(table({}, 2) + last)).rows).toHaveLength(3);
  expect((await read(`${table({}, 2)} ,`)).rows).toHaveLength(2);
});

test('quoted line breaks, and marks within a cell, are text', async () => {
  const { rows, setAside } = await read(table({ 2: '"one, two, three\n\n""four"""', 3: '5" tall' }, 3));
  expect([rows.map((row) => row[1]), setAside]).toEqual([['one, two, three\n\n"four"', '5" tall', 'x'], 0]);
});

test('wherever the marks fall, each row is read or set aside, or else the file is refused', async () => {
  let seed = 1;
  const below = (limit: number) => (seed = (seed * 48271) % 2147483647) % limit;
  const cell = () => Array.from({ length: 1 + below(6) }, () => '"""x ,'[below(6)]).join('');
  let readable = 0;
  for (let round = 0; round < 100; round++) {
    const text = table({ 3: cell(), [4 + below(2)]: cell() }, 6);
    const result = await read(text).catch((error) => expect(error.message).toMatch(/line [345] has a quotation/));
    if (!result) continue;
    readable++;
    expect([text, result.rows.length + result.setAside]).toEqual([text, 6]);
  }
  expect(readable).toBeGreaterThan(20);
});

test.each<[string, (text: string) => Buffer]>([
  ['UTF-8', (text) => Buffer.from(text)],
  ['gzip', (text) => gzipSync(text)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('mixed line ends in %s give the same', async (_, encode) => {
  const text = `Title\n${table({ 3: 'Nuñez 李' }, 15_000)}`;
  let line = 0;
  const mixed = await read(encode(text.replaceAll('\n', () => ['\r\n', '\n', '\r'][line++ % 3])));
  expect(JSON.stringify(mixed)).toBe(JSON.stringify(await read(text)));
});

test('ids lose the decimals that pandas and Spark give them, and codes keep theirs', async () => {
  const ids = ['8507.0', '8507.0000000000', '8507.000', '0E-10', '1.000', '1.05'];
  const { rows } = await read(`a_id,b,c\n${ids.map((id) => `${id},250.00,\n`).join('')}`);
  expect(rows).toEqual(['8507', '8507', '8507', '0', '1.000', '1.05'].map((id) => [id, '250.00', '']));
});

test("a time with a zone is told in UTC, whatever the machine's zone and calendar", () => {
  const script = `const { withDuckDb } = await import('${pathToFileURL(shippedPath('dist/platform/duckdb.js'))}');
    const result = await withDuckDb({}, (db) => db.runAndReadAll("SELECT TIMESTAMPTZ '2026-01-01 02:00:00+00'::VARCHAR"));
    console.log(result.getRows()[0][0]);`;
  const env = { ...process.env, TZ: 'America/Los_Angeles', LC_ALL: 'th_TH.UTF-8' };
  const printed = execFileSync(process.execPath, ['--input-type=module', '-e', script], { env, encoding: 'utf8' });
  expect(printed).toBe('2026-01-01 02:00:00+00\n');
});
