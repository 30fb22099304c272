import { Command, Option } from 'commander';
import { ForechartError } from '../platform/errors.js';
import { shippedPath } from '../platform/paths.js';
import { type Task, TASKS } from '../tasks/task.js';

interface EvaluateOptions {
  readonly task?: Task;
  readonly model?: string;
  readonly split: string;
  readonly json?: true;
  readonly config?: string;
}

export function evaluateCommand(): Command {
  return new Command('evaluate')
    .description("measure a model's ranking and calibration on a MEDS folder")
    .argument('<meds-dir>', 'the cohort')
    .addOption(new Option('--task <task>', "(default: the model's task, or next-visit)").choices(TASKS))
    .option('--model <dir>', "a bundle (default: the task's starter model)")
    .option('--split <split>', 'whom to score', 'held_out')
    .option('--json', 'print the figures as JSON')
    .option('--config <file>', "the site's config, for its local code systems")
    .action(runEvaluate);
}

async function runEvaluate(dir: string, { task, model, split, json, config }: EvaluateOptions): Promise<void> {
  const { readBundle } = await import('../bundle/read.js');
  const { coverageOf } = await import('../evaluation/coverage.js');
  const { evaluate } = await import('../evaluation/evaluate.js');
  const { formatCoverage, formatReport } = await import('../evaluation/format.js');
  const { readCohort } = await import('../sources/meds/meds.js');
  const { loadSite } = await import('./site.js');

  const bundle = readBundle(model ?? shippedPath('models', task ?? 'next-visit'));
  const { description, version } = bundle;
  if (task !== undefined && task !== description.task) {
    throw new ForechartError('invalid-input', `${model} is a model for ${description.task}, not ${task}`);
  }
  const cohort = await readCohort(dir, { split, terminology: loadSite(config).terminology });
  const coverage = coverageOf(cohort);
  if (!json) console.log(`${formatCoverage(cohort.name, coverage)}\n`);

  const report = await evaluate(bundle, cohort, split);
  if (report.rows === 0) {
    const missing = report.task === 'next-visit' ? "the model's diagnoses on two days" : 'labels';
    throw new ForechartError(
      'invalid-input',
      `Nobody in ${split} of ${dir} has ${missing}, so there is nothing to score`,
    );
  }
  if (split === 'train' && description.cohorts.includes(cohort.name)) {
    console.error(`The model was trained on ${cohort.name}, so its figures on the train split flatter it.`);
  }
  if (json) console.log(JSON.stringify({ version, ...report, coverage }, null, 2));
  else console.log(`${description.task} model ${version} on ${formatReport(report)}`);
}
