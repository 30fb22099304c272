// The onset starters beside their best peers, and the paper's two experiments, all scored on held_out.
// usage: npm run bench:onset [-- peers embeddings groups], with PYTHON naming the interpreter for the peers.

import { execFileSync } from 'node:child_process';
import { readBundle } from '../dist/bundle/read.js';
import { pairedBootstrap } from '../dist/evaluation/bootstrap.js';
import { formatGain } from '../dist/evaluation/format-onset.js';
import { auroc, mean } from '../dist/evaluation/metrics.js';
import { formatScore, formatTable } from '../dist/evaluation/table.js';
import { addOutcome, noOutcomes } from '../dist/learners/outcomes.js';
import { sample, seededRandom } from '../dist/learners/random.js';
import { shippedPath } from '../dist/platform/paths.js';
import { modelOf } from '../dist/scoring/model.js';
import { readCohort } from '../dist/sources/population/cohort.js';
import { readOnsetExamples } from '../dist/tasks/onset/examples.js';
import { startEngine } from '../dist/tensor/engine.js';
import { prepareData } from '../dist/training/onset/data.js';
import { fitOnset } from '../dist/training/onset/fit.js';
import { readRecipe, starterRecipePath } from '../dist/training/recipe.js';

async function predictAll(bundle, examples, engine) {
  const model = await modelOf(bundle, engine);
  return Promise.all(examples.map(async (example) => (await model.score(example.timeline, example)).probabilities));
}

/** How far the mean AUROC of `a` is above that of `b`, with its 95% interval over people. */
function gainOver(examples, a, b) {
  const tasks = Array.from(a[0], (_, label) => {
    const rows = [...examples.keys()].filter((row) => examples[row].truth[label] !== undefined);
    return {
      people: rows.map((row) => examples[row].timeline.patientId),
      truth: rows.map((row) => Number(examples[row].truth[label])),
      a: rows.map((row) => a[row][label]),
      b: rows.map((row) => b[row][label]),
    };
  });
  return pairedBootstrap(tasks, { draws: 1000, seed: 1 });
}

const SHARED = shippedPath('..', 'shared');
const SEEDS = [1, 2, 3];
const SMALL_SHARE = 0.1;
/** `groups` are the paper's feature groups that the cohort has. */
const COHORTS = [
  { name: 'olmsted', task: 'onset-3y', peer: 'forest', groups: ['age', 'sex', 'values'] },
  { name: 'meps-years', task: 'onset-1y', peer: 'lightgbm', groups: ['age', 'sex', 'admissions', 'insurance'] },
];

function meanAuroc({ heldOut }, predictions) {
  const byLabel = Array.from(predictions[0], () => noOutcomes());
  heldOut.forEach(({ truth }, row) =>
    byLabel.forEach((outcomes, label) => {
      if (truth[label] !== undefined) addOutcome(outcomes, predictions[row][label], truth[label]);
    }),
  );
  return mean(byLabel.map(auroc));
}

async function peers(study) {
  const { name, task, peer, heldOut, recipe, engine } = study;
  const script = [shippedPath('bench', 'onset_peer.py'), SHARED, name, peer];
  const byFolder = JSON.parse(execFileSync(process.env.PYTHON ?? 'python3', script, { maxBuffer: 2 ** 28 }));
  const folders = Object.values(recipe.onset.outcomes).map(({ labelFolder }) => byFolder[labelFolder]);
  const theirs = heldOut.map(({ timeline, at }) => folders.map((scores) => scores[`${timeline.patientId} ${at}`]));
  const ours = await predictAll(readBundle(shippedPath('models', task)), heldOut, engine);
  const scores = [ours, theirs].map((predictions) => formatScore(meanAuroc(study, predictions)));
  return formatTable(
    [name, 'starter', peer, 'lead (95% interval)'],
    [['mean AUROC', ...scores, formatGain(gainOver(heldOut, ours, theirs))]],
  );
}

/** A network's mean AUROC, averaged over seeds. Skip-gram always has every training person, labelled or not. */
async function network(study, { share = 1, inputs = study.recipe.inputs, ...bigru }) {
  const { people, train, tuning, heldOut, engine } = study;
  const scores = [];
  for (const seed of SEEDS) {
    const recipe = {
      ...study.recipe,
      seed,
      inputs,
      learners: ['bigru'],
      keep: undefined,
      bigru: { ...study.recipe.bigru, ...bigru },
    };
    const labelled = new Set(sample(people, Math.round(share * people.length), seededRandom(seed)));
    const data = prepareData(
      train.filter(({ timeline }) => labelled.has(timeline)),
      tuning,
      recipe,
    );
    const { bundleOf } = await fitOnset(data, people, recipe, { engine, progress() {} });
    scores.push(meanAuroc(study, await predictAll(bundleOf(['bigru']), heldOut, engine)));
  }
  return `${formatScore(mean(scores))} (${formatScore(Math.min(...scores))} to ${formatScore(Math.max(...scores))})`;
}

async function embeddings(study) {
  const rows = [];
  for (const mode of ['random', 'frozen', 'fine-tuned']) {
    // A tenth of the rows needs more passes for as many steps.
    const small = await network(study, { embeddings: mode, share: SMALL_SHARE, maxEpochs: 40, patience: 6 });
    rows.push([mode, small, await network(study, { embeddings: mode })]);
  }
  return formatTable([`${study.name}, BiGRU embeddings`, 'a tenth of the people', 'all'], rows);
}

/** The paper's model for this: random embeddings straight into max pooling. Its baseline has codes alone. */
async function groups(study) {
  const { lookbackDays, ignore } = study.recipe.inputs;
  const withGroups = (names) =>
    network(study, {
      embeddings: 'random',
      hiddenSize: 0,
      inputs: {
        lookbackDays: { ...lookbackDays, ...(names.includes('insurance') && { insurance: lookbackDays.diagnosis }) },
        admissionDays: names.includes('admissions') ? lookbackDays.diagnosis : 0,
        without: ['age', 'sex', 'values', 'habits'].filter((group) => !names.includes(group)),
        ignore,
      },
    });
  const rows = [['codes alone', await withGroups([]), '']];
  for (const [index, group] of study.groups.entries()) {
    const alone = await withGroups([group]);
    rows.push([group, alone, index === 0 ? alone : await withGroups(study.groups.slice(0, index + 1))]);
  }
  return formatTable([`${study.name}, feature group`, 'added alone', 'added to those above'], rows);
}

const PARTS = { peers, embeddings, groups };
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const engine = startEngine({ device: 'cpu', threads: 1 });
for (const about of COHORTS) {
  const cohort = await readCohort(`${SHARED}/cohorts/${about.name}`);
  const recipe = readRecipe(starterRecipePath(about.task));
  const { examples } = await readOnsetExamples(cohort, recipe.onset);
  const [train, tuning, heldOut] = ['train', 'tuning', 'held_out'].map((name) =>
    examples.filter(({ split }) => split === name),
  );
  const study = { ...about, recipe, people: cohort.splits.get('train'), train, tuning, heldOut, engine };
  for (const part of wanted) console.log(`${await PARTS[part](study)}\n`);
}
await engine.close();
