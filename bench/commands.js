// The parts of the benchmark that time whole processes: starting up, and each command that reads patients.

import { execFile } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { formatCount } from '../dist/platform/counts.js';
import { shippedPath } from '../dist/platform/paths.js';
import { bundleOf } from './hook-charts.js';
import { percentile } from './hook-load.js';
import { FORECHART } from './hook-servers.js';
import { CHART_SIZES } from './hooks.js';
import { AT, writeExport } from './score-patients.js';

const COHORT_SIZES = [100, 1000, 10_000];
const TASK = ['--task', 'onset-1y'];
/** So few that even the small cohort has enough cases of the task's four outcomes to learn from. */
const CATEGORIES = 'E11 I10 J44 I21 E03 E66 E78 F32 F41 G43 G47 I25 I48 J30 J45 K21 M17 M54 N18 R73'.split(' ');

async function nodeMs(...args) {
  const began = performance.now();
  await promisify(execFile)(process.execPath, args, { maxBuffer: Infinity });
  return performance.now() - began;
}

async function medianOf(count, measure) {
  const times = [];
  while (times.length < count) times.push(await measure());
  return percentile(times, 50);
}

const seconds = (ms) => `${(ms / 1000).toFixed(2)} s`;
const beside = (ms, floorMs) => `${seconds(ms)}, ${(ms / floorMs).toFixed(1)}×`;

export async function* start({ servers, quick }) {
  const ready = (server) => async () => {
    const { readyMs } = await server();
    await servers.stopAll();
    return readyMs;
  };
  const cases = {
    '`node -e 0`': () => nodeMs('-e', '0'),
    '`forechart --help`': () => nodeMs(FORECHART, '--help'),
    'Express, until it answers': ready(servers.express),
    '`forechart serve`, until `/healthz` answers': ready(servers.forechart),
  };
  const rows = [];
  for (const [name, measure] of Object.entries(cases)) rows.push([name, await medianOf(quick ? 1 : 5, measure)]);
  yield [['Process', 'Time'], rows.map(([name, ms]) => [name, beside(ms, rows[0][1])])];
}

/** A row for the floor and for each command, and a column for each size of input, which `write` puts in a folder. */
async function table({ scratch, quick }, { unit, sizes, write, commands, runs }) {
  const [input, out] = [join(scratch, 'input'), join(scratch, 'out')];
  const header = ['Command'];
  const rows = [['`JSON.parse`'], ...Object.keys(commands).map((name) => [`\`${name}\``])];
  for (const size of quick ? sizes.slice(0, 1) : sizes) {
    for (const dir of [input, out]) mkdirSync(dir);
    write(input, size);
    header.push(`${formatCount(size)} ${unit}`);
    const floorMs = await medianOf(3, () => nodeMs(shippedPath('bench/score-parse.js'), input));
    rows[0].push(seconds(floorMs));
    for (const [i, [name, flags]] of Object.entries(commands).entries()) {
      const ms = await medianOf(runs, () => nodeMs(FORECHART, name, input, ...flags(join(out, name))));
      rows[i + 1].push(beside(ms, floorMs));
    }
    for (const dir of [input, out]) rmSync(dir, { recursive: true });
  }
  return [header, rows];
}

export async function* commands(run) {
  yield await table(run, {
    unit: 'resources',
    sizes: CHART_SIZES,
    write: (dir, size) => writeFileSync(join(dir, 'chart.json'), `${bundleOf(size)}\n`),
    commands: { predict: () => [] },
    runs: 3,
  });
  yield await table(run, {
    unit: 'patients',
    sizes: COHORT_SIZES,
    write: (dir, patients) => writeExport(dir, { patients, visits: 5, results: 2, categories: CATEGORIES }),
    commands: {
      score: (out) => [...TASK, '--at', AT, '--out', `${out}.csv`],
      evaluate: (out) => [...TASK, '--out', `${out}.html`],
      calibrate: (out) => [...TASK, '--out', out],
      train: (out) => [...TASK, '--learner', 'logistic,boosted', '--out', out],
    },
    runs: 1,
  });
}
