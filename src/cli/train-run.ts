// What `forechart train` does. It is loaded only when that command runs.

import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isNextVisit, type NextVisitBundle } from '../bundle/next-visit.js';
import { assertReplaceable, writeBundle } from '../bundle/write.js';
import { formatAttrition } from '../evaluation/format-onset.js';
import { formatReport } from '../evaluation/format.js';
import { formatWarningAttrition } from '../evaluation/warning/format.js';
import { formatSummary } from '../evaluation/validation/tables.js';
import { terminologyFor } from '../features/temporal/declared.js';
import { ForechartError } from '../platform/errors.js';
import { checkCodes } from '../tasks/onset/check.js';
import { forSite } from '../tasks/onset/examples.js';
import type { DeviceChoice } from '../tensor/devices.js';
import { demandOf, nextVisitDemand } from '../training/memory/demand.js';
import { extrasOf, type Labelled, oddsOf } from '../training/memory/drawn.js';
import { modelCard } from '../training/model-card.js';
import { addLabel, amendable } from '../training/next-visit/amend.js';
import { formatBlends } from '../training/next-visit/card.js';
import type { NextVisitRecipe } from '../training/next-visit/recipe.js';
import { formatCandidates } from '../training/onset/card.js';
import type { Recipe } from '../training/recipe.js';
import { splitPeople } from '../training/splits.js';
import { isNextVisitTraining, isOnsetTraining, isWarningTraining, train } from '../training/train.js';
import { formatChoices } from '../training/warning/card.js';
import { checkWarningRecipe } from '../training/warning/check.js';
import { writeAmended } from './amend.js';
import { chooseBundle } from './bundles.js';
import { withEngine } from './engine.js';
import type { MemoryFlags } from './memory.js';
import { withProgressBar } from './progress.js';
import { checkStart, chooseRecipe, type RecipeFlags, refuse } from './recipe-flags.js';
import { pageFor, reportOptions } from './reports.js';
import { loadSite } from './site.js';
import type { SplitFlags } from './split-flags.js';
import { withTrainingInputs } from './train-inputs.js';

export interface TrainOptions extends RecipeFlags, SplitFlags, MemoryFlags {
  readonly dataDir?: string;
  readonly out: string;
  readonly addLabel?: readonly string[];
  readonly starter?: true;
  readonly config?: string;
  readonly device: DeviceChoice;
}

const print = (paragraph: string): void => console.log(`${paragraph}\n`);

/** A task file's index dates are its author's choice. A starter's hold only beside its cohort's label files. */
function withIndexTimes(recipe: Recipe, dirs: readonly string[], options: TrainOptions): Recipe {
  if (!('onset' in recipe) || options.recipe !== undefined) return recipe;
  const { onset } = chooseRecipe({ ...options, labelFiles: true }) as typeof recipe;
  const own = forSite(
    onset,
    dirs.map((dir) => ({ dir })),
  );
  return own === onset ? recipe : { ...recipe, onset: own };
}

export async function runTrain(dirs: readonly string[], options: TrainOptions): Promise<void> {
  if (options.addLabel) return runAddLabels(dirs, options.addLabel, options);
  const recipe = withIndexTimes(chooseRecipe(options), dirs, options);
  assertReplaceable(options.out);
  const { config, environment, ...site } = loadSite(options.config);
  const terminology = terminologyFor(site.terminology, 'warning' in recipe && recipe.library);
  if ('onset' in recipe) checkCodes(recipe.onset, terminology);
  if ('warning' in recipe) checkWarningRecipe(recipe, terminology, environment);
  const from = options.from === undefined ? undefined : startingPoint(chooseBundle({ model: options.from }, config));
  if (from) checkStart(recipe, from, options);
  const out = resolve(options.out);
  const checkpoints = `.${basename(out)}.checkpoint`;

  const reading = { ...options, terminology, from, isWarning: 'warning' in recipe, seed: recipe.seed };
  let told: readonly string[] = [];
  const training = await withEngine(options.device, (engine) =>
    withTrainingInputs(dirs, { ...reading, demand: demandOf(recipe, environment) }, ({ cohorts, ...inputs }) => {
      told = inputs.sampling;
      mkdirSync(dirname(out), { recursive: true });
      return withProgressBar((progress) =>
        train(cohorts, recipe, {
          starter: options.starter,
          engine,
          progress,
          checkpoint: join(dirname(out), checkpoints),
          ...inputs,
          ...reportOptions(config, terminology),
          from,
          environment,
          onWarningAttrition: (attrition) => print(formatWarningAttrition(attrition)),
          onAttrition: (attrition) => attrition.map(formatAttrition).forEach(print),
        }),
      );
    }),
  );
  const { bundle, record } = training;
  const version = writeBundle(options.out, bundle, {
    metrics: record,
    card: modelCard(training),
    page: pageFor(bundle, record.reports),
  });
  for (const name of readdirSync(dirname(out)))
    if (name.startsWith(`${checkpoints}-`)) rmSync(join(dirname(out), name));

  record.notes.filter((note) => !told.includes(note)).forEach(print);
  if (isOnsetTraining(training))
    print(formatCandidates(training.record.candidates, training.bundle.description.learners));
  if (isNextVisitTraining(training)) formatBlends(training.record).forEach(print);
  if (isWarningTraining(training)) formatChoices(training.record).forEach(print);
  for (const report of record.reports)
    [formatReport(report), ...(report.validation ? formatSummary(report.validation) : [])].forEach(print);
  const { lookbackDays } = 'onset' in bundle.description ? bundle.description.inputs : bundle.description;
  const windows = Object.entries(lookbackDays).map(([kind, days]) => `${kind} ${days}`);
  console.log(`Lookback in days: ${windows.join(', ')}`);
  console.log(`Wrote ${recipe.task} model ${version} to ${options.out}`);
}

function startingPoint(bundle: ReturnType<typeof chooseBundle>): NextVisitBundle & { version: string } {
  if (isNextVisit(bundle)) return bundle;
  throw new ForechartError(
    'invalid-input',
    `--from takes a next-visit model, and this is one for ${bundle.description.task}`,
  );
}

async function runAddLabels(dirs: readonly string[], codes: readonly string[], options: TrainOptions): Promise<void> {
  const { from, learner, pretrain, preset, calibration, starter } = options;
  refuse('--add-label', {
    '--budget': options.budget,
    '--essential': options.essential,
    '--learner': learner,
    '--pretrain': pretrain,
    '--preset': preset,
    '--calibration': calibration,
    '--starter': starter,
  });
  refuse('--add-label', { [`--task ${options.task}`]: options.task !== undefined && options.task !== 'next-visit' });
  const recipe = chooseRecipe({ ...options, task: 'next-visit', from: undefined }) as NextVisitRecipe;
  assertReplaceable(options.out);
  const { config, terminology } = loadSite(options.config);
  const source = chooseBundle(from ? { model: from } : { task: 'next-visit', dataDir: options.dataDir }, config);
  let bundle = amendable(source);
  const reading = { ...options, terminology, from: source, seed: recipe.seed, demand: nextVisitDemand(recipe, codes) };
  const { cohorts, exposures, sampling } = await withTrainingInputs(dirs, reading, (inputs) => Promise.resolve(inputs));
  bundle = { ...bundle, description: { ...bundle.description, exposures } };
  const { people, notes } = splitPeople(cohorts, recipe.seed);
  const extras = extrasOf<Labelled>(cohorts);
  const levels = await withEngine(options.device, async (engine) => {
    const all = [];
    for (const [index, code] of codes.entries()) {
      const cases = [...new Set(extras.flatMap(({ timeline, truth }) => (truth[index] ? timeline : [])))];
      const amendment = await addLabel(bundle, code, people, recipe, engine, { cases, odds: oddsOf(cohorts, index) });
      bundle = amendment.bundle;
      all.push(...amendment.levels);
    }
    return all;
  });
  notes.forEach(print);
  const where = cohorts.map(({ name }) => name).join(', ');
  const change = `Added ${codes.join(', ')}, by logistic regression fitted on the train split of ${where} and calibrated on its tuning people.`;
  writeAmended(source, options.out, { bundle, levels }, [change, ...sampling].join(' '));
}
