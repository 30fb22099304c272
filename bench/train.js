// Fits the next-visit model and its Python peers in one run, and compares their held_out scores and CPU time.
// usage: npm run bench:train [-- --shared DIR --lightgbm], with PYTHON naming the interpreter.

import { execFileSync } from 'node:child_process';
import console from 'node:console';
import { cpus } from 'node:os';
import { join } from 'node:path';
import process from 'node:process';
import { parseArgs } from 'node:util';
import { formatScore, formatTable } from '../dist/evaluation/table.js';
import { nextVisitFigures, plainly, scoreVisits } from '../dist/evaluation/next-visit.js';
import { sampleOfSplit } from '../dist/evaluation/sample.js';
import { shippedPath } from '../dist/platform/paths.js';
import { modelOf } from '../dist/scoring/model.js';
import { readCohort } from '../dist/sources/population/cohort.js';
import { startEngine } from '../dist/tensor/engine.js';
import { fitNextVisit } from '../dist/training/next-visit/fit.js';
import { readRecipe } from '../dist/training/recipe.js';

const FIGURES = {
  recallAt10: 'recall_at_10',
  newRecallAt10: 'new_recall_at_10',
  medianAuroc: 'median_auroc',
  newMedianAuroc: 'new_median_auroc',
};
const BARS = [
  { peer: 'logistic', figures: Object.keys(FIGURES), maxShareOfTime: 1 / 5 },
  { peer: 'lightgbm', figures: ['recallAt10', 'medianAuroc'], maxShareOfTime: 1 / 10 },
];

const { values: options } = parseArgs({
  options: { shared: { type: 'string', default: shippedPath('..', 'shared') }, lightgbm: { type: 'boolean' } },
});
const cohort = await readCohort(join(options.shared, 'cohorts', 'meps-visits'));
const { splits } = cohort;

const engine = startEngine({ device: 'cpu' });
const trainSplitOf = async (name) => (await readCohort(join(options.shared, 'cohorts', name))).splits.get('train');

/** Our time runs from charts to a calibrated model, on all threads. The peers' is their fit and predict alone. */
async function ours(name, recipeName, overrides, pretraining) {
  console.error(`Fitting ${name}...`);
  const recipe = {
    ...readRecipe(shippedPath('models', 'tasks', `${recipeName}.json`)),
    recommender: false,
    ...overrides,
  };
  const people = { train: splits.get('train'), tuning: splits.get('tuning'), pretraining };
  const start = process.cpuUsage();
  const { bundle } = await fitNextVisit(people, recipe, { engine, progress() {} });
  const { user, system } = process.cpuUsage(start);
  const scorer = await modelOf(bundle, engine);
  const { grid } = await scoreVisits(scorer, sampleOfSplit(cohort, 'held_out'), plainly(scorer));
  const { model, rows, labels } = nextVisitFigures(grid, scorer.labels, bundle.description.labels);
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

const logistic = await ours('our logistic', 'next-visit', { learner: ['logistic'] });
const results = [
  logistic,
  await ours('shared network', 'next-visit', { learner: ['network'] }),
  await ours("SCOPE's recipe, logistic", 'next-visit-scope'),
  await ours("SCOPE's recipe, forest", 'next-visit-scope', { learner: ['forest'] }),
  await ours('shared network, pretrained', 'next-visit', { learner: ['network'] }, [
    await trainSplitOf('meps-years'),
    await trainSplitOf('meps-visits-icd9'),
  ]),
  ...peers(),
];
await engine.close();

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}`);
console.log(`meps-visits, held_out: ${logistic.rows} visits, ${logistic.labels} categories\n`);
console.log(
  formatTable(
    ['', 'recall@10', 'new recall@10', 'median AUROC', 'new median AUROC', 'CPU s'],
    results.map((r) => [r.name, ...Object.keys(FIGURES).map((figure) => formatScore(r[figure])), r.seconds.toFixed(1)]),
  ),
);

for (const { peer: name, figures, maxShareOfTime } of BARS) {
  const peer = results.find((result) => result.name === `peer: ${name}`);
  if (!peer) continue;
  console.log(`\nOur logistic took 1/${(peer.seconds / logistic.seconds).toFixed(1)} of the ${name} peer's CPU time.`);
  const misses = figures.filter((figure) => logistic[figure] < peer[figure]);
  if (logistic.seconds > peer.seconds * maxShareOfTime) misses.push('CPU time');
  if (logistic.rows !== peer.rows || logistic.labels !== peer.labels) misses.push('the same rows and labels');
  if (misses.length > 0) {
    console.error(`Missed against the ${name} peer: ${misses.join(', ')}`);
    process.exitCode = 1;
  }
}
