import { mkdirSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { SingleBar } from 'cli-progress';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { Cohort } from '../sources/meds/meds.js';
import { STARTER_TASKS } from '../tasks/task.js';
import type { DeviceChoice } from '../tensor/devices.js';
import type { Progress } from '../training/progress.js';
import { deviceOption } from './options.js';
import type { RecipeFlags } from './recipe-flags.js';

interface TrainOptions extends RecipeFlags {
  readonly out: string;
  readonly starter?: true;
  readonly config?: string;
  readonly device: DeviceChoice;
}

const LEARNERS = ['logistic', 'forest', 'boosted', 'bigru'];

export function trainCommand(): Command {
  return new Command('train')
    .description('train a model on MEDS folders and write its bundle')
    .argument('<meds-dir...>', 'one or more cohorts')
    .option('--task <task>', `train as the starter was: ${STARTER_TASKS.join(', ')}`)
    .option('--recipe <file>', 'or by this task file')
    .requiredOption('--out <dir>', 'where the bundle goes; only a bundle is ever replaced')
    .option(
      '--learner <names>',
      "in place of the recipe's: logistic or forest for next-visit; for onset any of logistic,boosted,bigru",
      parseLearners,
    )
    .addOption(
      new Option('--calibration <kind>', "next-visit: in place of the recipe's").choices(['pooled', 'per-label']),
    )
    .addOption(
      new Option('--embeddings <mode>', "onset: in place of the recipe's").choices(['fine-tuned', 'frozen', 'random']),
    )
    .option('--no-label-files', "onset: derive labels by the task's rules, even where the cohort has label files")
    .option('--under-sample', "fit on the paper's share of negatives; probabilities stay at natural prevalence")
    .option('--seed <n>', "in place of the recipe's", parseSeed)
    .option('--starter', 'mark the bundle as trained on public cohorts')
    .option('--config <file>', "the site's config, for its local code systems")
    .addOption(deviceOption())
    .action(runTrain);
}

async function runTrain(dirs: readonly string[], options: TrainOptions): Promise<void> {
  const { assertReplaceable, writeBundle } = await import('../bundle/write.js');
  const { coverageOf } = await import('../evaluation/coverage.js');
  const { formatCoverage, formatReport } = await import('../evaluation/format.js');
  const { formatAttrition } = await import('../evaluation/format-onset.js');
  const { readCohort } = await import('../sources/meds/meds.js');
  const { checkCodes } = await import('../tasks/onset/check.js');
  const { modelCard } = await import('../training/model-card.js');
  const { formatCandidates } = await import('../training/onset/card.js');
  const { isOnsetTraining, train } = await import('../training/train.js');
  const { withEngine } = await import('./engine.js');
  const { chooseRecipe } = await import('./recipe-flags.js');
  const { loadSite } = await import('./site.js');

  const recipe = chooseRecipe(options);
  assertReplaceable(options.out);
  const { terminology } = loadSite(options.config);
  if ('onset' in recipe) checkCodes(recipe.onset, terminology);
  const out = resolve(options.out);
  const checkpoint = join(dirname(out), `.${basename(out)}.checkpoint`);
  const print = (paragraph: string): void => console.log(`${paragraph}\n`);

  const training = await withEngine(options.device, async (engine) => {
    const cohorts: Cohort[] = [];
    for (const dir of dirs) {
      const cohort = await readCohort(dir, { terminology });
      print(formatCoverage(cohort.name, coverageOf(cohort)));
      cohorts.push(cohort);
    }
    mkdirSync(dirname(out), { recursive: true });
    return withProgressBar((progress) =>
      train(cohorts, recipe, {
        starter: options.starter,
        engine,
        progress,
        checkpoint,
        onAttrition: (attrition) => attrition.map(formatAttrition).forEach(print),
      }),
    );
  });
  const { bundle, record } = training;
  const version = writeBundle(options.out, bundle, { metrics: record, card: modelCard(training) });
  rmSync(checkpoint, { force: true });

  record.notes.forEach(print);
  if (isOnsetTraining(training))
    print(formatCandidates(training.record.candidates, training.bundle.description.learners));
  record.reports.map(formatReport).forEach(print);
  const { lookbackDays } = 'inputs' in bundle.description ? bundle.description.inputs : bundle.description;
  const windows = Object.entries(lookbackDays).map(([kind, days]) => `${kind} ${days}`);
  console.log(`Lookback in days: ${windows.join(', ')}`);
  console.log(`Wrote ${recipe.task} model ${version} to ${options.out}`);
}

function parseLearners(text: string): string[] {
  const names = text.split(',').map((name) => name.trim());
  if (names.every((name) => LEARNERS.includes(name))) return names;
  throw new InvalidArgumentError(`The learners are ${LEARNERS.join(', ')}.`);
}

/** Draws a bar for each stage on stderr; where that is no terminal, a line as each stage begins. */
async function withProgressBar<T>(run: (progress: Progress) => Promise<T>): Promise<T> {
  const { default: cliProgress } = await import('cli-progress');
  let bar: SingleBar | undefined;
  let current: string | undefined;
  try {
    return await run((stage, done, total) => {
      if (stage !== current) {
        current = stage;
        bar?.stop();
        if (!process.stderr.isTTY) console.error(`${stage}...`);
        // With line wrapping left on, an interrupt leaves the terminal as it was.
        bar = new cliProgress.SingleBar({ format: `${stage.padEnd(18)} [{bar}] {value}/{total}`, linewrap: true });
        bar.start(total, 0);
      }
      bar?.update(done);
    });
  } finally {
    bar?.stop();
  }
}

function parseSeed(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number of up to nine digits.');
  return Number(text);
}
