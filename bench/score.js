// Times `forechart score` from NDJSON to its CSV file, as a whole process.
//
//   npm run bench:score                  beside JSON.parse and, with a PYTHON that has bench/requirements.txt, the peer
//   npm run bench:score -- --patients 60000 --visits 1 --tasks onset-1y,next-visit --rounds 3
//   npm run bench:score -- --scale       100,000 and 1,000,000 patients; needs 10 GB in the temporary folder

import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { formatTable } from '../dist/evaluation/table.js';
import { formatCount } from '../dist/platform/counts.js';
import { shippedPath } from '../dist/platform/paths.js';
import { AT, writeExport } from './score-patients.js';

const text = (byDefault) => ({ type: 'string', default: byDefault });
const { values } = parseArgs({
  options: {
    patients: text('15000'),
    visits: text('10'),
    tasks: text('onset-1y,next-visit,code-audit,airway-hospital-use'),
    rounds: text('1'),
    scale: { type: 'boolean' },
  },
});
const PEER_TASKS = ['onset-1y', 'next-visit'];
const [python, cores] = [process.env.PYTHON, availableParallelism()];
const scratch = mkdtempSync(join(tmpdir(), 'forechart-bench-'));
const [data, out] = [join(scratch, 'export'), join(scratch, 'scores.csv')];

function timed(program, args) {
  const began = performance.now();
  const { status, stderr, output } = spawnSync(program, args, { stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
  if (status !== 0) throw new Error(`${args.join(' ')} failed: ${stderr}`);
  const wall = (performance.now() - began) / 1000;
  rmSync(out, { force: true });
  return { wall, ...JSON.parse(output[3].toString() || '{}') };
}

const node = (...args) =>
  timed(process.execPath, ['--import', pathToFileURL(shippedPath('bench/score-usage.js')).href, ...args]);
const score = (task) => node(shippedPath('dist/cli/main.js'), 'score', data, '--task', task, '--at', AT, '--out', out);
const peer = (mode, task, dir) =>
  timed(python, [shippedPath('bench/score_peer.py'), mode, task, dir, join(scratch, task), AT, out]);
const figures = ({ wall, cpu, mib }) => [wall.toFixed(1), cpu.toFixed(1), formatCount(Math.round(mib))];

function generate(options) {
  const { patients, lines, bytes } = writeExport(data, options);
  const each = `${lines / patients} resources and ${(bytes / patients / 1000).toFixed(1)} kB each`;
  console.log(`${formatCount(patients)} patients, ${each}: ${formatCount(Math.round(bytes / 1e6))} MB`);
}

function compare() {
  const tasks = values.tasks.split(',');
  generate({ patients: Number(values.patients), visits: Number(values.visits) });
  const runs = [['JSON.parse', '', 1, () => node(shippedPath('bench/score-parse.js'), data)]];
  if (python) writeExport(join(scratch, 'few'), { patients: 500, visits: 10 });
  else console.log('Set PYTHON to time the peer.');
  for (const task of tasks) {
    runs.push(['Forechart', task, cores, () => score(task)]);
    if (!python || !PEER_TASKS.includes(task)) continue;
    peer('fit', task, join(scratch, 'few'));
    runs.push(['DuckDB, scikit-learn', task, cores, () => peer('score', task, data)]);
  }
  const rounds = Array.from({ length: Number(values.rounds) }, () => runs.map(([, , , run]) => run()));
  const best = runs.map((_, i) => rounds.map((round) => round[i]).sort((a, b) => a.wall - b.wall)[0]);
  const rows = runs.map(([name, task, threads], i) => {
    const rival = name === 'Forechart' && best[runs.findIndex((run) => run[0].startsWith('Duck') && run[1] === task)];
    const ratio = (other) => (other ? (best[i].wall / other.wall).toFixed(2) : '');
    return [name, task, String(threads), ...figures(best[i]), ratio(best[0]), ratio(rival)];
  });
  console.log(formatTable(['', 'task', 'threads', 'wall s', 'CPU s', 'peak MiB', '÷ JSON.parse', '÷ peer'], rows));
}

function scale() {
  const rows = [100_000, 1_000_000].map((patients) => {
    generate({ patients, visits: 1, results: 2 });
    const run = score(values.tasks.split(',')[0]);
    return [formatCount(patients), ...figures(run), ((run.cpu / patients) * 1e6).toFixed(0)];
  });
  console.log(formatTable(['patients', 'wall s', 'CPU s', 'peak MiB', 'CPU µs a patient'], rows));
}

try {
  console.log(`${cpus()[0].model}, ${cores} cores, Node ${process.versions.node}`);
  (values.scale ? scale : compare)();
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
