// Fits the next-visit model and its Python peers in one run, and compares their held_out scores and CPU time.
// usage: npm run bench:train [-- --shared DIR --lightgbm], with PYTHON naming the interpreter.

import { execFileSync } from 'node:child_process';
import console from 'node:console';
import { cpus } from 'node:os';
import { join } from 'node:path';
import process from 'node:process';
import { parseArgs } from 'node:util';
import { formatScore, formatTable } from '../dist/evaluation/table.js';
import { evaluateNextVisit } from '../dist/evaluation/next-visit.js';
import { shippedPath } from '../dist/platform/paths.js';
import { readCohort } from '../dist/sources/meds/meds.js';
import { fitNextVisit } from '../dist/training/next-visit.js';
import { noProgress } from '../dist/training/progress.js';
import { readRecipe } from '../dist/training/recipe.js';

const MAX_SHARE_OF_PEER_TIME = 1 / 5;
const FIGURES = {
  recallAt10: 'recall_at_10',
  newRecallAt10: 'new_recall_at_10',
  medianAuroc: 'median_auroc',
  newMedianAuroc: 'new_median_auroc',
};

const { values: options } = parseArgs({
  options: { shared: { type: 'string', default: shippedPath('..', 'shared') }, lightgbm: { type: 'boolean' } },
});
const { splits } = await readCohort(join(options.shared, 'cohorts', 'meps-visits'));

/** Our time runs from charts to a calibrated model, on all threads. The peers' is their fit and predict alone. */
function ours(name, recipeName, overrides) {
  console.error(`Fitting ${name}...`);
  const recipe = { ...readRecipe(shippedPath('models', 'tasks', `${recipeName}.json`)), ...overrides };
  const start = process.cpuUsage();
  const bundle = fitNextVisit({ train: splits.get('train'), tuning: splits.get('tuning') }, recipe, noProgress);
  const { user, system } = process.cpuUsage(start);
  const { model, rows, labels } = evaluateNextVisit(bundle, splits.get('held_out'));
  return { name, ...model, rows, labels, seconds: (user + system) / 1e6 };
}

function peers() {
  console.error('Fitting the peers...');
  const args = [shippedPath('bench', 'train_peer.py'), options.shared, options.lightgbm ? 'lightgbm' : 'logistic'];
  const output = execFileSync(process.env.PYTHON ?? 'python3', args, { stdio: ['ignore', 'pipe', 'inherit'] });
  return String(output)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .map((peer) => ({
      ...Object.fromEntries(Object.entries(FIGURES).map(([name, theirs]) => [name, peer[theirs]])),
      name: `peer: ${peer.peer}`,
      rows: peer.rows,
      labels: peer.labels,
      seconds: peer.fit_seconds,
    }));
}

const starter = ours('starter recipe', 'next-visit');
const results = [
  starter,
  ours("SCOPE's recipe, logistic", 'next-visit-scope'),
  ours("SCOPE's recipe, forest", 'next-visit-scope', { learner: 'forest' }),
  ...peers(),
];
const peer = results.find(({ name }) => name === 'peer: logistic');

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}`);
console.log(`meps-visits, held_out: ${starter.rows} visits, ${starter.labels} categories\n`);
console.log(
  formatTable(
    ['', 'recall@10', 'new recall@10', 'median AUROC', 'new median AUROC', 'CPU s'],
    results.map((r) => [r.name, ...Object.keys(FIGURES).map((figure) => formatScore(r[figure])), r.seconds.toFixed(1)]),
  ),
);
console.log(`\nThe starter recipe took 1/${(peer.seconds / starter.seconds).toFixed(1)} of scikit-learn's CPU time.`);

const misses = Object.keys(FIGURES).filter((figure) => starter[figure] < peer[figure]);
if (starter.seconds > peer.seconds * MAX_SHARE_OF_PEER_TIME) misses.push('CPU time');
if (starter.rows !== peer.rows || starter.labels !== peer.labels) misses.push('the same rows and labels');
if (misses.length > 0) {
  console.error(`Missed against scikit-learn's logistic regression: ${misses.join(', ')}`);
  process.exitCode = 1;
}
