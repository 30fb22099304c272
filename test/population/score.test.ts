import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, watch } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { runScore } from '../../src/cli/score-run.js';
import { withDuckDb } from '../../src/platform/duckdb.js';
import { shippedPath } from '../../src/platform/paths.js';
import { Ranking } from '../../src/population/ranking.js';
import { writeProbability } from '../../src/population/rows.js';
import { commandsIn } from '../cli/commands.js';
import { ago, bundle, condition, lab, patient } from '../server/charts.js';
import { forechart } from '../server/harness.js';
import { scratchFolder, writeMeds } from '../training/cohorts.js';
import { chartOf, lines, readCsv, writeFiles } from './files.js';

const dir = scratchFolder();
const { run, succeed, expectRefusal } = commandsIn(dir);
const score = (more: string, input = 'export', day = '2026-06-15') =>
  `score ${input} --task onset-1y --at ${day} ${more}`;

const withHba1c = (value: number, more = {}) => [
  patient(more),
  condition('E78.5', ago(50)),
  lab('4548-4', value, '%', ago(30)),
];
const charts = {
  low: withHba1c(5),
  '=high': withHba1c(6.4),
  middle: withHba1c(5.9),
  dead: withHba1c(6.4, { deceasedDateTime: ago(2) }),
  diabetic: [patient(), condition('E11.9', ago(50))],
};
const everyone = lines(Object.entries(charts).flatMap(([id, chart]) => chartOf(id, chart)));
writeFiles(dir, { 'export/all.ndjson': everyone });

let rows: any[];
beforeAll(() => {
  expect(succeed(score('--out a.csv --top 2'))).toContain('Wrote 19 rows for 5 patients');
  rows = readCsv(join(dir, 'a.csv'));
});

test('a CSV file has each patient and outcome once, the ranked first, and ranks nobody who has died', () => {
  expect(Object.keys(rows[0])).toEqual(['patient_id', 'code', 'probability', 'rank', 'reasons', 'notes']);
  expect(new Set(rows.map((row) => `${row.patient_id} ${row.code}`)).size).toBe(19);
  expect(rows.map(({ rank }) => rank).join('')).toBe('12121212');
  for (const first of rows.filter(({ rank }) => rank === '1')) {
    const rivals = rows.filter(({ code, notes }) => code === first.code && !notes.includes('died'));
    expect(Number(first.probability)).toBe(Math.max(...rivals.map(({ probability }) => Number(probability))));
    expect(first.reasons).not.toBe('');
  }
  expect(
    rows
      .slice(8)
      .map(({ reasons }) => reasons)
      .join(''),
  ).toBe('');
  expect(rows.filter((row) => row.patient_id === 'dead').map(({ rank, notes }) => rank + notes)).toEqual(
    Array(4).fill(expect.stringMatching(/^died/)),
  );
  expect(rows.filter((row) => row.patient_id === "'=high")).toHaveLength(4);
  expect(statSync(join(dir, 'a.csv')).mode & 0o777).toBe(0o600);
});

test('a Parquet file has the same rows, typed', async () => {
  succeed(score('--out a.parquet --top 2'));
  const read = await withDuckDb({}, (connection) => connection.runAndReadAll(`FROM '${join(dir, 'a.parquet')}'`));
  expect(read.getRowObjects()).toEqual(
    rows.map((row) => ({
      ...row,
      patient_id: row.patient_id.replace("'", ''),
      probability: Number(row.probability),
      rank: Number(row.rank) || null,
      reasons: row.reasons || null,
      notes: row.notes || null,
    })),
  );
});

test("an NDJSON file has $predict's RiskAssessments, with reasons for the ranked", async () => {
  succeed(score('--out a.ndjson --top 2'));
  const text = readFileSync(join(dir, 'a.ndjson'), 'utf8');
  expect(text.match(/"rationale":"Rank [12]/g)).toHaveLength(8);
  const written = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line, (key, value) => (key === 'rationale' ? undefined : value)));
  expect(written).toHaveLength(5);
  const server = await forechart();
  for (const [id, chart] of Object.entries(charts)) {
    const { body } = await server.post('/fhir/$predict?task=onset-1y&at=2026-06-15', bundle(chartOf(id, chart)));
    expect(written).toContainEqual(body);
    for (const { outcome, probabilityDecimal } of body.prediction) {
      const row = rows.find((row) => row.patient_id.endsWith(id) && row.code === outcome.coding[0].code);
      expect(row.probability).toBe(probabilityDecimal.toFixed(6));
    }
  }
});

test('a run that was stopped resumes, but not with another --at or input', () => {
  writeFiles(dir, {
    'broken/all.ndjson': `${everyone}{"resourceType":"Condition","subject":{"reference":"Patient/low"\n`,
  });
  const attempt = (percent: number, day?: string) =>
    run(score(`--out b.csv --work-dir work --max-set-aside ${percent}`, 'broken', day));
  const stopped = attempt(0, '2026-06-14');
  expect([stopped.status, existsSync(join(dir, 'b.csv'))]).toEqual([1, false]);
  expect(stopped.stderr).toMatch(/1 of 15 lines or rows are broken.*all.ndjson line 15/);
  expect(attempt(0).stderr).not.toContain('Resuming');
  appendFileSync(join(dir, 'broken/all.ndjson'), lines([patient()]));
  expect(attempt(0).stderr).not.toContain('Resuming');
  const [home] = readdirSync(join(dir, 'work'));
  expect([readdirSync(join(dir, 'work', home)).length, statSync(join(dir, 'work', home)).mode & 0o777]).toEqual([
    1, 0o700,
  ]);

  const { stdout, stderr } = attempt(10);
  expect(stderr).toMatch(/Resuming.*Set aside: all.ndjson line 15 .*Read 16 lines or rows, and set aside 1\./s);
  expect(stdout).toMatch(/for 6 patients.*1 of the charts could not be read whole/s);
  expect(readdirSync(join(dir, 'work'))).toEqual([]);
});

test('Ctrl-C leaves no spilled data and no result', async () => {
  const temporary = join(dir, 'tmp');
  mkdirSync(temporary);
  writeFiles(dir, { 'large/all.ndjson': everyone.repeat(10_000) });
  const watcher = watch(temporary);
  const args = [shippedPath('dist/cli/main.js'), ...score('--out c.csv', 'large').split(' ')];
  const child = spawn(process.execPath, args, { cwd: dir, env: { ...process.env, TMPDIR: temporary } });
  await once(watcher, 'change');
  watcher.close();
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([null, 'SIGINT']);
  expect([...readdirSync(temporary), ...readdirSync(dir).filter((name) => name.startsWith('c.csv'))]).toEqual([]);
});

test('`predict` takes one patient of a MEDS folder', async () => {
  const rows = [1, 2].map((subject_id) => ({ subject_id, time: '2026-03-01T10:00:00', code: 'ICD10CM/I10' }));
  await writeMeds(join(dir, 'meds'), { 'data/0.parquet': [...rows, { ...rows[1], code: 'ICD10CM/E11.9' }] });
  const review = JSON.parse(succeed('predict meds --patient 2 --at 2026-06-15 --json'));
  expect(review).toMatchObject({ patientId: '2', events: { diagnosis: 2 } });
});

test("an output never replaces the user's own files", async () => {
  const own = {
    'own/export/all.ndjson': everyone,
    'own/export/list.csv': 'patient_id\n',
    'own/map.csv': 'system,code,target_system,target_code\n',
    'own/config.json': '{"terminology":{"mapFiles":["map.csv"]}}',
  };
  writeFiles(dir, own);
  const options = { task: 'code-audit', at: '2026-06-15', config: join(dir, 'own/config.json'), device: 'cpu' };
  for (const [flag, name, message] of [
    ['out', 'export/all.ndjson', /one of the input's files/],
    ['findings', 'export/list.csv', /one of the input's files/],
    ['out', 'map.csv', /named in the config/],
  ] as const) {
    const given = { ...options, [flag]: join(dir, 'own', name) } as any;
    await expect(runScore(join(dir, 'own/export'), given)).rejects.toThrow(message);
  }
  for (const [name, text] of Object.entries(own)) expect(readFileSync(join(dir, name), 'utf8')).toBe(text);
});

test('the unborn get no rank, and what was not read is named with its cause', () => {
  const people = Array.from({ length: 10 }, (_, i) =>
    chartOf(`p${i}`, [patient({ birthDate: ['02/03/1966', '2027-01-01'][i] ?? '1960-01-01' })]),
  );
  writeFiles(dir, {
    'bare/Patient.ndjson': lines(people.flat()),
    'bare/Condition.ndjson.txt': '',
    'bare/earlier.csv': readFileSync(join(dir, 'a.csv')),
  });
  const { stdout, stderr } = run('score bare --task next-visit --at 2026-06-15 --top 10 --out bare/earlier.csv');
  expect(stderr).toMatch(/Ignored.*: Condition.ndjson.txt.*Could not read diagnoses \(the input has no Condition/s);
  expect(stdout).toMatch(/10 of the charts could not be read whole.*In 10: diagnoses.*In 1: the birth date/s);
  const unborn = readCsv(join(dir, 'bare/earlier.csv')).filter((row) => row.patient_id === 'p1');
  expect(new Set(unborn.map(({ rank, notes }) => rank + notes.split(';')[0]))).toEqual(new Set(['not yet born']));
});

test('a queue needs a shared folder', () =>
  expectRefusal(score('--out a.csv --queue redis://127.0.0.1:1'), /needs --work-dir/));

test('six decimals are those of toFixed', () => {
  const bytes = Buffer.alloc(9);
  const sixDecimals = (p: number) => (writeProbability(bytes, 0, p), bytes.toString().slice(1));
  const halves = fc.nat(999_999).map((millionths) => (millionths + 0.5) / 1e6);
  const property = fc.property(
    fc.oneof(fc.double({ min: 0, max: 1, noNaN: true }), halves),
    (p) => sixDecimals(p) === p.toFixed(6),
  );
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

test('a ranking is the head of a full sort, ties by id', () => {
  const property = fc.property(fc.array(fc.nat(9), { maxLength: 60, size: 'max' }), fc.nat(6), (tenths, top) => {
    const all = tenths.map((value, i) => ({ label: 0, probability: value / 10, patientId: `${999 - i}` }) as any);
    const ranking = new Ranking(1, top);
    all.forEach((candidate) => ranking.add(candidate));
    const sorted = all.toSorted((a, b) => b.probability - a.probability || a.patientId - b.patientId);
    expect(ranking.lists()).toEqual([sorted.slice(0, top)]);
  });
  fc.assert(property, { seed: 1 });
});
