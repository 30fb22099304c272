import { Command } from 'commander';
import { ForechartError } from '../platform/errors.js';
import type { DeviceChoice } from '../tensor/devices.js';
import type { BundleOptions } from './bundles.js';
import { deviceOption, parseCount, withModelOptions } from './options.js';

interface Options extends BundleOptions {
  readonly split: string;
  readonly rows: number;
  readonly top: number;
  readonly json?: true;
  readonly config?: string;
  readonly device: DeviceChoice;
}

export function explainCommand(): Command {
  return withModelOptions(new Command('explain'))
    .description("sum an onset or code-audit model's Shapley values over a cohort, to see what it relies on")
    .argument('<meds-dir>', 'the cohort')
    .option('--split <split>', 'whom to explain', 'tuning')
    .option('--rows <n>', 'explain a random sample of this many rows', parseCount, 2000)
    .option('--top <n>', 'how many tokens to list for each outcome', parseCount, 10)
    .option('--json', 'print JSON')
    .addOption(deviceOption())
    .action(explain);
}

async function explain(dir: string, { split, rows, top, json, ...options }: Options): Promise<void> {
  const { cohortDrivers } = await import('../evaluation/drivers.js');
  const { formatCount, formatScore, formatTable } = await import('../evaluation/table.js');
  const { sample, seededRandom } = await import('../learners/random.js');
  const { modelOf } = await import('../scoring/model.js');
  const { readCohort } = await import('../sources/meds/meds.js');
  const { readOnsetExamples } = await import('../tasks/onset/examples.js');
  const { readAuditExamples } = await import('../tasks/code-audit.js');
  const { labelSources } = await import('../evaluation/code-audit.js');
  const { weightImportance } = await import('../evaluation/importance.js');
  const { isAudit } = await import('../bundle/code-audit.js');
  const { isNextVisit } = await import('../bundle/next-visit.js');
  const { isWarning } = await import('../bundle/warning.js');
  const { terminologyFor } = await import('../features/temporal/declared.js');
  const { readWarningExamples } = await import('../tasks/warning/examples.js');
  const { describeToken } = await import('../views/tokens.js');
  const { chooseBundle } = await import('./bundles.js');
  const { withEngine } = await import('./engine.js');
  const { loadSite } = await import('./site.js');

  const { config, environment, ...site } = loadSite(options.config);
  const bundle = chooseBundle(options, config);
  if (isNextVisit(bundle)) {
    throw new ForechartError('invalid-input', 'This command is for every kind of model but next-visit');
  }
  const declared = isWarning(bundle) ? bundle.description : undefined;
  const terminology = terminologyFor(site.terminology, declared);
  const cohort = await readCohort(dir, { split, terminology });
  let examples: Parameters<typeof cohortDrivers>[1];
  if (isAudit(bundle)) examples = await readAuditExamples(cohort, labelSources(bundle.description, cohort));
  else if (!isWarning(bundle)) examples = (await readOnsetExamples(cohort, bundle.description.onset)).examples;
  else {
    const read = await readWarningExamples(cohort, bundle.description.warning, environment);
    examples = read.examples.map((example) => ({ ...example, truth: [example.occurred] }));
  }
  const bins = 'bins' in bundle.description ? bundle.description.bins : {};
  const importance = isAudit(bundle) ? weightImportance(bundle) : undefined;
  if (examples.length === 0) throw new ForechartError('invalid-input', `Nobody in ${split} of ${dir} is predicted for`);
  const chosen = sample(examples, rows, seededRandom(1));
  const byLabel = await withEngine(options.device, async (engine) =>
    cohortDrivers(await modelOf(bundle, engine, environment), chosen),
  );

  const outcomes = bundle.description.labels.map(({ code }, label) => ({
    code,
    weights: importance?.[label]!.slice(0, top).map((one) => ({ ...one, meaning: terminology.title(one.name) ?? '' })),
    drivers: byLabel[label]!.slice(0, top).map((driver) => ({
      ...driver,
      meaning: declared?.attributes[driver.token]?.name ?? describeToken(driver.token, bins, terminology),
    })),
  }));
  if (json) return console.log(JSON.stringify({ rows: chosen.length, outcomes }, null, 2));
  console.log(`Shapley values in log-odds, summed over ${formatCount(chosen.length)} rows of ${split}`);
  for (const { code, drivers, weights } of outcomes) {
    const lines = drivers.map(({ token, meaning, rows, sum }) => [
      token,
      meaning,
      formatCount(rows),
      sum.toFixed(1),
      formatScore(sum / rows),
    ]);
    console.log(`\n${formatTable([`What raises ${code}`, '', 'rows', 'sum', 'mean'], lines)}`);
    if (!weights) continue;
    const heaviest = weights.map(({ name, meaning, aspect = '', weight }) => [
      name,
      meaning,
      aspect,
      formatScore(weight),
    ]);
    console.log(`\n${formatTable([`Heaviest inputs of ${code}`, '', '', 'weight'], heaviest)}`);
  }
}
