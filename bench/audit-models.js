// The code audit's models on the public cohorts: node bench/audit-models.js [robustness] [paper] [speed]

import { fileURLToPath } from 'node:url';
import { readBundle } from '../dist/bundle/read.js';
import { mainRecorder, scoreAudit } from '../dist/evaluation/audit-scores.js';
import { auditFigures, labelSources } from '../dist/evaluation/code-audit.js';
import { mean } from '../dist/evaluation/metrics.js';
import { sampleOfSplit } from '../dist/evaluation/sample.js';
import { formatScore, formatTable } from '../dist/evaluation/table.js';
import { DIAGNOSES } from '../dist/features/stay/concepts.js';
import { isOnDialysis } from '../dist/features/stay/kidney.js';
import { stayOf } from '../dist/features/stay/stay.js';
import { shippedPath } from '../dist/platform/paths.js';
import { createScorer } from '../dist/scoring/code-audit/scorer.js';
import { readCohort } from '../dist/sources/population/cohort.js';
import { hiding, ownDiagnoses, readAuditExamples } from '../dist/tasks/code-audit.js';
import { trainAudit } from '../dist/training/code-audit/train.js';
import { readRecipe, starterRecipePath } from '../dist/training/recipe.js';
import { outOfFoldModels } from './audit-folds.js';

const cohortNamed = (name) => readCohort(fileURLToPath(new URL(`../../shared/cohorts/${name}`, import.meta.url)));
const [mimic, nhanes] = [await cohortNamed('mimic-iv-demo'), await cohortNamed('nhanes')];
const run = { engine: { device: 'cpu' }, progress() {} };
const starter = readRecipe(starterRecipePath('code-audit'));
const print = (header, rows) => console.log(`${formatTable(header, rows)}\n`);

/** The example without the results of any test but these. */
function keeping(tests, example) {
  const events = example.timeline.events.filter(({ kind, code }) => kind !== 'measurement' || tests.includes(code));
  return { ...example, timeline: { ...example.timeline, events } };
}
const BASIC_PANEL = ['2160-0', '3094-0', '2345-7'].map((code) => `LOINC/${code}`);
const stayFor = ({ timeline, at, visit }) => stayOf(timeline, at, visit);

/** The starter's recipe, on stays that had no part in a fold's weights, calibration or thresholds. */
async function robustness() {
  // The blend is only for outpatient visits, so the stays' scores are the same without them.
  const models = await outOfFoldModels([mimic, nhanes], { ...starter, learner: 'logistic' }, run);
  const { description } = models[0].bundle;
  const variants = {
    'As they are': (example) => example,
    'History hidden': (example) => hiding(example, 'history'),
    'Drugs hidden': (example) => hiding(example, 'drugs'),
    'Both hidden': (example) => hiding(example, 'history', 'drugs'),
    'Both hidden, three tests': (example) => keeping(BASIC_PANEL, hiding(example, 'history', 'drugs')),
    'First stays': (example) => (stayFor(example).earlierDiagnoses.length === 0 ? example : []),
  };
  const rows = Object.entries(variants).map(([name, change]) => {
    const scored = models.flatMap(({ examples, bundle }) => {
      const scorer = createScorer(bundle);
      return examples
        .flatMap(change)
        .map((example) => [example, scorer.score(example.timeline, example).probabilities]);
    });
    const grid = mainRecorder(description);
    for (const [example, probabilities] of scored) grid.add(example, { probabilities, outOfRange: [] });
    const { labels } = auditFigures(description, grid.done());
    const areas = labels.map(({ auroc }) => auroc);
    return [name, String(scored.length), ...[...areas, mean(areas.slice(0, 3))].map(formatScore)];
  });
  print(['AUROC', 'stays', ...description.labels.map(({ code }) => code), 'mean of three'], rows);

  const stays = models.flatMap(({ examples }) => examples);
  const isEndStage = (example) =>
    ownDiagnoses(example.timeline, example, Infinity).some(({ code }) => DIAGNOSES.endStageRenalDisease(code));
  const seen = (some) =>
    `${some.filter((example) => isOnDialysis(stayFor(hiding(example, 'history')))).length} of ${some.length}`;
  const others = stays.filter((example) => !isEndStage(example));
  console.log(
    `With history hidden, dialysis is seen in ${seen(stays.filter(isEndStage))} end-stage stays and ${seen(others)} others.\n`,
  );
}

/** The paper's learners within each cohort, and from the survey to the hospital. */
async function paper() {
  const recipe = readRecipe(starterRecipePath('code-audit-paper'));
  const rows = [];
  function add(name, setting, { labels }) {
    const figures = ['E11', 'N18', 'N17'].map((code) => labels.find(({ label }) => label === code));
    const both = (one, key) => (one ? `${formatScore(one.auroc)}, ${(100 * one[key]).toFixed(1)}` : '-');
    rows.push([setting, name, ...figures.map((one) => both(one, 'f1'))]);
    if (name === 'starter')
      rows.push([setting, 'all are cases', ...figures.map((one) => both(one && { ...one, auroc: 0.5 }, 'f1OfAll'))]);
  }
  for (const learner of ['network', 'logistic', 'forest', 'starter']) {
    const own =
      learner === 'starter'
        ? {
            ...starter,
            labels: {
              E11: starter.labels.E11,
              N18: starter.labels.N18,
              N17: { ...starter.labels.N17, optional: true },
            },
          }
        : { ...recipe, learner };
    const inHospital = await trainAudit(learner === 'starter' ? [mimic, nhanes] : [mimic], own, run);
    add(learner, 'MIMIC, five folds', inHospital.record.reports[0]);
    const { bundle } = await trainAudit([nhanes], own, run);
    add(learner, 'nhanes, held_out', (await scoreAudit(bundle, sampleOfSplit(nhanes, 'held_out'))).figures());
    add(learner, 'nhanes to MIMIC', (await scoreAudit(bundle, sampleOfSplit(mimic, 'train'))).figures());
  }
  print(
    ['AUROC, F1', 'model', 'E11', 'N18', 'N17'],
    rows.sort(([a], [b]) => a.localeCompare(b)),
  );
}

async function speed() {
  const bundle = readBundle(shippedPath('models', 'code-audit'));
  const scorer = createScorer(bundle);
  for (const cohort of [mimic, nhanes]) {
    const examples = (await readAuditExamples(cohort, labelSources(bundle.description, cohort))).slice(0, 275);
    const passes = Array.from({ length: 20 }, () => {
      const start = performance.now();
      for (const example of examples) scorer.score(example.timeline, example);
      return (performance.now() - start) / examples.length;
    });
    const events = mean(examples.map(({ timeline }) => timeline.events.length));
    console.log(
      `${cohort.name}: ${Math.min(...passes).toFixed(3)} ms a visit at best, with ${Math.round(events)} events a chart`,
    );
  }
}

const parts = { robustness, paper, speed };
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[name]();
