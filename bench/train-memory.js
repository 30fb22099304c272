// Trains on a generated export under a memory cap and with none, and judges both models on the same held-out people.
// The patients are made up, so the scores compare the two runs and say nothing of accuracy.
// Usage: node bench/train-memory.js [PATIENTS] [CAP_MB] [TASK]

import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatTable } from '../dist/evaluation/table.js';
import { shippedPath } from '../dist/platform/paths.js';
import { writeExport } from './score-patients.js';

const [patients = '50000', capMb = '600', task = 'onset-1y'] = process.argv.slice(2);
const NO_CAP_MB = 16_384;
const dir = mkdtempSync(join(tmpdir(), 'forechart-bench-'));

function train(name, memoryMb) {
  const learners = task.startsWith('onset') ? ['--learner', 'logistic,boosted'] : [];
  const node = [`--max-old-space-size=${NO_CAP_MB}`, '--import', new URL('score-usage.js', import.meta.url).href];
  const flags = ['--task', task, ...learners, '--memory', `${memoryMb}MB`, '--out', join(dir, name)];
  const began = performance.now();
  const { status, output } = spawnSync(
    process.execPath,
    [...node, shippedPath('dist/cli/main.js'), 'train', join(dir, 'export'), ...flags],
    { encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe', 'pipe'] },
  );
  if (status !== 0) throw new Error(output[2]);
  const seconds = (performance.now() - began) / 1000;
  const { people, notes } = JSON.parse(readFileSync(join(dir, name, 'metrics.json'), 'utf8'));
  const summary = output[1].split('\n\n').find((paragraph) => paragraph.startsWith('| Outcome'));
  console.log([`## ${name}`, ...notes, summary, ''].join('\n\n'));
  return { name, people, seconds, ...JSON.parse(output[3]) };
}

try {
  const { bytes } = writeExport(join(dir, 'export'), { patients: Number(patients), visits: 5 });
  console.log(`${patients} patients, in ${Math.round(bytes / 2 ** 20)} MB of NDJSON\n`);
  const runs = [train('capped', capMb), train('uncapped', NO_CAP_MB)];
  const rows = runs.map(({ name, people, seconds, cpu, mib }) => [
    name,
    ...[people, seconds, cpu, mib].map((figure) => figure.toFixed(0)),
  ]);
  console.log(formatTable(['', 'people fitted on', 'seconds', 'CPU seconds', 'peak MB'], rows));
  if (runs[0].mib > Number(capMb)) throw new Error(`The capped run took more than ${capMb} MB`);
} finally {
  rmSync(dir, { recursive: true });
}
