import { Command } from 'commander';
import { ForechartError } from '../platform/errors.js';
import type { DeviceChoice } from '../tensor/devices.js';
import type { BundleOptions } from './bundles.js';
import { deviceOption, withModelOptions } from './options.js';

interface EvaluateOptions extends BundleOptions {
  readonly split: string;
  readonly against?: string;
  readonly json?: true;
  readonly config?: string;
  readonly device: DeviceChoice;
}

const LACKING = {
  'next-visit': "the model's diagnoses on two days",
  'code-audit': 'labels',
  onset: 'an eligible index time',
  warning: "an index time in the model's cohort",
};

export function evaluateCommand(): Command {
  return withModelOptions(new Command('evaluate'))
    .description("measure a model's ranking and calibration on a MEDS folder (by default, next-visit's)")
    .argument('<meds-dir>', 'the cohort')
    .option('--split <split>', 'whom to score', 'held_out')
    .option('--against <dir>', 'early warning: test the model against this one, on the same patients')
    .option('--json', 'print the figures as JSON')
    .addOption(deviceOption())
    .action(runEvaluate);
}

async function runEvaluate(dir: string, { task, model, split, json, ...options }: EvaluateOptions): Promise<void> {
  const { coverageOf } = await import('../evaluation/coverage.js');
  const { evaluate } = await import('../evaluation/evaluate.js');
  const { formatCoverage, formatReport } = await import('../evaluation/format.js');
  const { isWarning } = await import('../bundle/warning.js');
  const { terminologyFor } = await import('../features/temporal/declared.js');
  const { readCohort } = await import('../sources/meds/meds.js');
  const { chooseBundle, chooseWarningBundle } = await import('./bundles.js');
  const { withEngine } = await import('./engine.js');
  const { loadSite } = await import('./site.js');

  const { config, environment, ...site } = loadSite(options.config);
  const bundle = chooseBundle({ task: task ?? (model ? undefined : 'next-visit'), model }, config);
  const { description, version } = bundle;
  if (options.against !== undefined && !isWarning(bundle)) {
    throw new ForechartError('invalid-input', `--against is for early-warning models, and ${description.task} is none`);
  }
  const rivals = [options.against ?? []]
    .flat()
    .map((name) => ({ name, bundle: chooseWarningBundle({ model: name }, config) }));
  for (const { name, bundle: rival } of rivals) {
    if (rival.description.task === description.task) continue;
    console.error(
      `${name} was trained for ${rival.description.task}. It is judged here by the cohort and outcome of ${description.task}.`,
    );
  }
  const readers = [bundle, ...rivals.map((rival) => rival.bundle)].map((one) => isWarning(one) && one.description);
  const terminology = terminologyFor(site.terminology, ...readers);
  const cohort = await readCohort(dir, { split, terminology });
  const coverage = coverageOf(cohort);
  if (!json) console.log(`${formatCoverage(cohort.name, coverage)}\n`);

  const report = await withEngine(options.device, (engine) =>
    evaluate(bundle, cohort, split, engine, { environment, rivals }),
  );
  if (report.rows === 0) {
    const missing = LACKING[report.task];
    throw new ForechartError(
      'invalid-input',
      `Nobody in ${split} of ${dir} has ${missing}, so there is nothing to score`,
    );
  }
  const fittedOn = isWarning(bundle) ? ['train', 'tuning'] : ['train'];
  if (fittedOn.includes(split) && description.cohorts.includes(cohort.name)) {
    console.error(`The model was trained on ${cohort.name}, so its figures on the ${split} split flatter it.`);
  }
  if (json) console.log(JSON.stringify({ version, ...report, coverage }, null, 2));
  else console.log(`${description.task} model ${version} on ${formatReport(report)}`);
}
