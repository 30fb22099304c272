import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { writeExport } from '../../bench/score-patients.js';
import { shippedPath } from '../../src/platform/paths.js';
import { QUEUE_NAME, QUEUE_PREFIX } from '../../src/population/queue.js';
import { freePort, launch, type Program, run } from '../demo/programs.js';
import { lines, readCsv, writeFiles } from '../population/files.js';
import { bundle, NOW, officeChart } from '../server/charts.js';
import { forechart } from '../server/harness.js';
import { scratchFolder } from '../training/cohorts.js';

const SERVER = process.env.TEST_VALKEY_SERVER;
if (!SERVER) throw new Error('Run `source .ci/valkey` first, or name a valkey-server in TEST_VALKEY_SERVER.');

const MAIN = shippedPath('dist/cli/main.js');
const PASSWORD = 'not-in-any-log';
const programs: Program[] = [];
afterAll(() => Promise.all(programs.map((program) => program.stop('SIGKILL'))));
const dir = scratchFolder();
const shared = join(dir, 'shared');
const chart = officeChart();
let port: number;
let server: Program;

function start(command: string, args: string[]): Program {
  programs.push(launch(command, args, { cwd: dir, env: { ...process.env, FORECHART_QUEUE_PASSWORD: PASSWORD } }));
  return programs.at(-1)!;
}
async function started(program: Program, sign: string): Promise<Program> {
  await program.until(() => program.output().includes(sign));
  return program;
}
const startServer = () =>
  started(
    start(SERVER, ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '', '--requirepass', PASSWORD]),
    'Ready to accept',
  );
const queued = () => ['--queue', `redis://127.0.0.1:${port}`, '--work-dir', shared];
const startWorker = (...more: string[]) =>
  start(process.execPath, [MAIN, 'worker', ...queued(), '--threads', '1', ...more]);
const score = (out: string) => [
  MAIN,
  'score',
  'export',
  '--task',
  'next-visit',
  '--at',
  new Date(NOW).toISOString(),
  '--top',
  '2',
  '--out',
  out,
];
const inRun = (pattern: RegExp) => {
  const [home] = readdirSync(shared);
  const [name] = readdirSync(join(shared, home));
  return readdirSync(join(shared, home, name)).filter((file) => pattern.test(file));
};

beforeAll(async () => {
  mkdirSync(shared);
  writeExport(join(dir, 'export'), { patients: 900, visits: 10 });
  writeFiles(dir, {
    'export/p.ndjson': lines(chart),
    'other.json': '{"terminology":{"codeSystems":{"urn:x":"LOINC"}}}',
  });
  port = await freePort();
  server = await startServer();
  await run(process.execPath, [...score('local.csv'), '--threads', '2'], { cwd: dir });
});

test("a local run gives a hook's and $predict's numbers, and each patient's once", async () => {
  const rows = readCsv(join(dir, 'local.csv'));
  expect(new Set(rows.map((row) => row.patient_id)).size).toBe(901);
  expect(new Set(rows.map((row) => row.patient_id + row.code)).size).toBe(rows.length);
  const own = Object.fromEntries(
    rows.filter((row) => row.patient_id === 'p').map((row) => [row.code, row.probability]),
  );

  const site = await forechart();
  const { body } = await site.post('/fhir/$predict?task=next-visit', bundle(chart));
  expect(
    Object.fromEntries(body.prediction.map((p: any) => [p.outcome.coding[0].code, p.probabilityDecimal.toFixed(6)])),
  ).toEqual(own);
  await site.cards('likely-diagnoses', chart);
  const findings = JSON.parse(site.rows('cards').at(-1).findings);
  expect(findings.length).toBeGreaterThan(1);
  for (const { code, probability } of findings) expect(probability.toFixed(6)).toBe(own[code]);
});

test('the same file comes of a run that meets a worker with other terminology, a killed worker and a restarted queue', async () => {
  const stranger = startWorker('--config', 'other.json');
  const refused = start(process.execPath, [...score('queued.csv'), ...queued()]);
  expect(await refused.ended).toBe(1);
  expect(refused.output()).toMatch(/has another version of Forechart, terminology or environment/);
  expect([await stranger.stop(), inRun(/^score-/), existsSync(join(dir, 'queued.csv'))]).toEqual([0, [], false]);

  const coordinator = await started(start(process.execPath, [...score('queued.csv'), ...queued()]), 'Resuming');
  const victim = startWorker();
  await victim.until(() => inRun(/\.rows\..*partial$/).length > 0);
  await victim.stop('SIGKILL');
  const connection = new Redis(port, '127.0.0.1', { password: PASSWORD });
  const jobs = await new Queue(QUEUE_NAME, { connection, prefix: QUEUE_PREFIX }).getJobs();
  connection.disconnect();
  expect(jobs.length).toBeGreaterThan(3);
  for (const { data } of jobs)
    expect(data).toEqual({
      version: 2,
      run: expect.stringMatching(/^score-[\da-f/-]+$/),
      stage: 'score',
      shard: expect.any(Number),
    });

  // The killed worker's shard comes back when its lock runs out. Then the server forgets all that is left.
  const survivor = await started(startWorker(), 'Began to explain');
  await server.stop('SIGKILL');
  await started(coordinator, "Lost the queue's server");
  server = await startServer();

  expect(await coordinator.ended).toBe(0);
  expect(readFileSync(join(dir, 'queued.csv')).equals(readFileSync(join(dir, 'local.csv')))).toBe(true);
  expect([await survivor.stop(), readdirSync(shared)]).toEqual([0, []]);
  expect(survivor.output()).not.toMatch(/The queue failed|server says/);
  expect(programs.map((program) => program.output()).join()).not.toMatch(/not-in-any-log|c0de/);
}, 120_000);
