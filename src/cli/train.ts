import type { SingleBar } from 'cli-progress';
import { Command, InvalidArgumentError, Option } from 'commander';
import { ForechartError } from '../platform/errors.js';
import type { Cohort } from '../sources/meds/meds.js';
import { type Task, TASKS } from '../tasks/task.js';
import type { Progress } from '../training/progress.js';
import type { NextVisitRecipe, Recipe } from '../training/recipe.js';

interface TrainOptions {
  readonly task?: Task;
  readonly out: string;
  readonly recipe?: string;
  readonly learner?: NextVisitRecipe['learner'];
  readonly calibration?: NextVisitRecipe['calibration'];
  readonly underSample?: true;
  readonly seed?: number;
  readonly starter?: true;
  readonly config?: string;
}

export function trainCommand(): Command {
  return new Command('train')
    .description('train a model on MEDS folders and write its bundle')
    .argument('<meds-dir...>', 'one or more cohorts')
    .addOption(new Option('--task <task>', "what to predict (default: the recipe's task)").choices(TASKS))
    .requiredOption('--out <dir>', 'where the bundle goes; only a bundle is ever replaced')
    .option('--recipe <file>', "how to train (default: the starter model's recipe)")
    .addOption(new Option('--learner <learner>', "in place of the recipe's").choices(['logistic', 'forest']))
    .addOption(new Option('--calibration <kind>', "in place of the recipe's").choices(['pooled', 'per-label']))
    .option('--under-sample', 'fit on one negative for each positive, and calibrate per label')
    .option('--seed <n>', "in place of the recipe's", parseSeed)
    .option('--starter', 'mark the bundle as trained on public cohorts')
    .option('--config <file>', "the site's config, for its local code systems")
    .action(runTrain);
}

async function runTrain(dirs: readonly string[], options: TrainOptions): Promise<void> {
  const { assertReplaceable, writeBundle } = await import('../bundle/write.js');
  const { coverageOf } = await import('../evaluation/coverage.js');
  const { formatCoverage, formatReport } = await import('../evaluation/format.js');
  const { readCohort } = await import('../sources/meds/meds.js');
  const { modelCard } = await import('../training/model-card.js');
  const { train } = await import('../training/train.js');
  const { loadSite } = await import('./site.js');

  const recipe = await chooseRecipe(options);
  assertReplaceable(options.out);
  const { terminology } = loadSite(options.config);
  const cohorts: Cohort[] = [];
  for (const dir of dirs) {
    const cohort = await readCohort(dir, { terminology });
    console.log(`${formatCoverage(cohort.name, coverageOf(cohort))}\n`);
    cohorts.push(cohort);
  }

  const { starter } = options;
  const training = await withProgressBar((progress) => train(cohorts, recipe, { starter, progress }));
  const { bundle, record } = training;
  const version = writeBundle(options.out, bundle, { metrics: record, card: modelCard(training) });

  const windows = Object.entries(bundle.description.lookbackDays).map(([kind, days]) => `${kind} ${days}`);
  for (const paragraph of [...record.notes, ...record.reports.map(formatReport)]) console.log(`${paragraph}\n`);
  console.log(`Lookback in days: ${windows.join(', ')}`);
  console.log(`Wrote ${recipe.task} model ${version} to ${options.out}`);
}

async function chooseRecipe({ task, recipe: path, ...flags }: TrainOptions): Promise<Recipe> {
  const { readRecipe, starterRecipePath } = await import('../training/recipe.js');
  path ??= task && starterRecipePath(task);
  if (path === undefined) throw new ForechartError('invalid-input', `Give --task (${TASKS.join(' or ')}) or --recipe`);
  const recipe = readRecipe(path);
  if (task !== undefined && task !== recipe.task) {
    throw new ForechartError('invalid-input', `${path} is a recipe for ${recipe.task}, not ${task}`);
  }
  const seed = flags.seed ?? recipe.seed;
  if (recipe.task === 'code-audit') {
    if (flags.learner === 'forest' || flags.calibration || flags.underSample) {
      throw new ForechartError(
        'invalid-input',
        '--learner forest, --calibration and --under-sample are for next-visit',
      );
    }
    return { ...recipe, seed };
  }
  const sampling = flags.underSample ? { method: 'under-sample' as const } : recipe.sampling;
  const calibration = flags.calibration ?? (flags.underSample ? 'per-label' : recipe.calibration);
  if (sampling.method === 'under-sample' && calibration === 'pooled') {
    const reason = "it hides each label's prevalence, which one curve for all labels cannot restore";
    throw new ForechartError('invalid-input', `Under-sampling needs per-label calibration: ${reason}`);
  }
  return { ...recipe, seed, sampling, calibration, learner: flags.learner ?? recipe.learner };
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
