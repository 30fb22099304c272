// TransformEHR's comparisons on the public cohorts: trains each variant, and prints its held_out figures.
// usage: npm run bench:transformehr [-- --shared DIR --only NAME --device D]. All of it takes about half an hour.

import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { formatScore, formatTable } from '../dist/evaluation/table.js';
import { sample, seededRandom } from '../dist/learners/random.js';
import { shippedPath } from '../dist/platform/paths.js';
import { readCohort } from '../dist/sources/population/cohort.js';
import { chooseDevice } from '../dist/tensor/devices.js';
import { startEngine } from '../dist/tensor/engine.js';
import { readRecipe } from '../dist/training/recipe.js';
import { train } from '../dist/training/train.js';

const { values: options } = parseArgs({
  options: {
    shared: { type: 'string', default: shippedPath('..', 'shared') },
    only: { type: 'string', multiple: true },
    device: { type: 'string', default: 'cpu' },
  },
});
const engine = startEngine({ device: (await chooseDevice(options.device)).device });
const cohort = (name) => readCohort(join(options.shared, 'cohorts', name));
const recipeOf = (name) => readRecipe(shippedPath('models', 'tasks', `${name}.json`));
const [visits, years, icd9] = [
  await cohort('meps-visits'),
  await cohort('meps-years'),
  await cohort('meps-visits-icd9'),
];
const pretraining = [years, icd9];

const base = recipeOf('next-visit-transformer');
const transformer = (changes) => ({ ...base, transformer: { ...base.transformer, ...changes } });
// It gets the decoder's layer, so that the two are as deep.
const ENCODER_ONLY = { masking: 'codes', architecture: { encoderLayers: 3, decoderLayers: 0 } };
const SMALL_SITE = 2000;
const smallSite = {
  ...visits,
  splits: new Map([...visits.splits, ['train', sample(visits.splits.get('train'), SMALL_SITE, seededRandom(1))]]),
};
const forSmallSite = { ...base, minPeoplePerLabel: 20, minPeoplePerFeature: 10 };

const NEXT_VISIT = {
  TransformEHR: [base, pretraining],
  'another seed': [{ ...base, seed: 2 }, pretraining],
  'no pretraining': [base, []],
  'code masking': [transformer({ masking: 'codes' }), pretraining],
  'no time': [transformer({ architecture: { time: false } }), pretraining],
  'encoder only': [transformer(ENCODER_ONLY), pretraining],
  'encoder only, no pretraining': [transformer(ENCODER_ONLY), []],
  'Doctor AI': [{ ...base, learner: ['recurrent'] }, []],
  "SCOPE's logistic": [recipeOf('next-visit-scope'), []],
  'our logistic': [{ ...recipeOf('next-visit'), learner: ['logistic'], recommender: false }, []],
  'shared network': [{ ...recipeOf('next-visit'), learner: ['network'], recommender: false }, pretraining],
  'shared network, no pretraining': [{ ...recipeOf('next-visit'), learner: ['network'], recommender: false }, []],
  'small site': [forSmallSite, pretraining, smallSite],
  'small site, no pretraining': [forSmallSite, [], smallSite],
};

const isWanted = (name) => options.only?.includes(name) ?? true;

async function run(name, cohorts, recipe, more) {
  console.error(`Training ${name}...`);
  const start = process.cpuUsage();
  const { bundle, record } = await train(cohorts, recipe, { engine, progress() {}, ...more });
  const { user, system } = process.cpuUsage(start);
  return { name, bundle, report: record.reports[0], seconds: ((user + system) / 1e6).toFixed(0) };
}

const results = [];
for (const [name, [recipe, others, site = visits]] of Object.entries(NEXT_VISIT)) {
  if (isWanted(name)) results.push(await run(name, [site], recipe, { pretraining: others }));
}
const FIGURES = ['recallAt10', 'newRecallAt10', 'medianAuroc', 'newMedianAuroc', 'medianAuprc'];
const print = (header, rows) => rows.length > 0 && console.log(`${formatTable(header, rows)}\n`);
print(
  ['meps-visits, held_out', 'categories', 'recall@10', 'new recall@10', 'AUROC', 'new AUROC', 'AUPRC', 'CPU s'],
  results.map(({ name, report, seconds }) => [
    name,
    String(report.labels),
    ...FIGURES.map((figure) => formatScore(report.model[figure])),
    seconds,
  ]),
);

const COMPARED = ['TransformEHR', 'encoder only', 'Doctor AI', "SCOPE's logistic", 'shared network'];
const compared = results.filter(({ name }) => COMPARED.includes(name));
const byGroup = (title, part, figures) =>
  print(
    [title, ...compared.map(({ name }) => name), 'own history'],
    (compared[0]?.report[part] ?? []).map(({ by, name, ownHistory }, group) => [
      `${by}: ${name}`,
      ...[...compared.map(({ report }) => report[part][group].model), ownHistory].map((scores) =>
        figures.map((figure) => formatScore(scores[figure])).join(' / '),
      ),
    ]),
  );
byGroup('AUROC, new / recurring', 'byCategory', ['newMedianAuroc', 'recurringMedianAuroc']);
byGroup('recall@10 / AUROC', 'byVisit', ['recallAt10', 'medianAuroc']);

// Fine-tuning, from the first variant. Olmsted's codes and measurements are mostly outside its vocabulary.
const pretrained = results.find(({ name }) => name === 'TransformEHR');
const tuned = [];
for (const [task, site] of pretrained
  ? Object.entries({ 'onset-1y': years, 'onset-3y': await cohort('olmsted') })
  : []) {
  const recipe = { ...recipeOf(task), keep: undefined };
  const starts = {
    'pretrained transformer': [['transformer'], { from: { ...pretrained.bundle, version: '' } }],
    'transformer from scratch': [['transformer'], {}],
    logistic: [['logistic'], {}],
  };
  for (const [name, [learners, more]] of Object.entries(starts)) {
    const { report } = await run(`${task}, ${name}`, [site], { ...recipe, learners }, more);
    const aurocs = report.outcomes.map(({ label, auroc }) => `${label} ${formatScore(auroc)}`);
    tuned.push([task, name, formatScore(report.comparison[0].meanAuroc), aurocs.join(', ')]);
  }
}
print(['held_out', 'learner', 'mean AUROC', 'by outcome'], tuned);
await engine.close();
