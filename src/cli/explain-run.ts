// What `forechart explain` does. It is loaded only when that command runs.

import { isAudit } from '../bundle/code-audit.js';
import { isNextVisit } from '../bundle/next-visit.js';
import { isWarning } from '../bundle/warning.js';
import { labelSources } from '../evaluation/code-audit.js';
import { cohortDrivers } from '../evaluation/drivers.js';
import { weightImportance } from '../evaluation/importance.js';
import { formatScore, formatTable } from '../evaluation/table.js';
import { FLAGGED_PERCENT } from '../evaluation/warning/evaluate.js';
import { flagger } from '../evaluation/warning/timeliness.js';
import { terminologyFor } from '../features/temporal/declared.js';
import { sample, seededRandom } from '../learners/random.js';
import { formatCount } from '../platform/counts.js';
import { ForechartError } from '../platform/errors.js';
import { utcDay } from '../platform/time.js';
import { modelOf } from '../scoring/model.js';
import { warningModel } from '../scoring/warning/scorer.js';
import { readAuditExamples } from '../tasks/code-audit.js';
import { forSite, readOnsetExamples } from '../tasks/onset/examples.js';
import { readWarningExamples } from '../tasks/warning/examples.js';
import type { DeviceChoice } from '../tensor/devices.js';
import { chartsDemand } from '../training/memory/demand.js';
import type { TrainingCohort } from '../training/splits.js';
import { describeToken } from '../views/tokens.js';
import { chooseBundle, type BundleOptions } from './bundles.js';
import { withEngine } from './engine.js';
import type { MemoryFlags } from './memory.js';
import { loadSite } from './site.js';
import { withTrainingInputs } from './train-inputs.js';

export interface ExplainOptions extends BundleOptions, MemoryFlags {
  readonly split: string;
  readonly rows: number;
  readonly top: number;
  readonly json?: true;
  readonly config?: string;
  readonly device: DeviceChoice;
}

export async function runExplain(dir: string, { split, rows, top, json, ...options }: ExplainOptions): Promise<void> {
  const { config, environment, ...site } = loadSite(options.config);
  const bundle = chooseBundle(options, config);
  if (isNextVisit(bundle)) {
    throw new ForechartError('invalid-input', 'This command is for every kind of model but next-visit');
  }
  const declared = isWarning(bundle) ? bundle.description : undefined;
  const terminology = terminologyFor(site.terminology, declared);
  const reading = { ...options, terminology, demand: chartsDemand(split), seed: 1, print: (): void => {} };
  const { cohorts, sampling } = await withTrainingInputs([dir], reading, (inputs) => Promise.resolve(inputs));
  for (const note of sampling) console.error(note);
  const [{ splits, drawn, ...source }] = cohorts as [TrainingCohort];
  if (!splits.has(split)) {
    const known = drawn ? '' : `. Its splits: ${[...splits.keys()].sort().join(', ')}`;
    throw new ForechartError('invalid-input', `${source.name} has nobody in the split ${split}${known}`);
  }
  const cohort = { ...source, splits: new Map([[split, splits.get(split)!]]) };
  let examples: Parameters<typeof cohortDrivers>[1];
  if (isAudit(bundle)) examples = await readAuditExamples(cohort, labelSources(bundle.description, cohort));
  else if (!isWarning(bundle)) {
    const { onset, starter, recalibrated } = bundle.description;
    const definition = starter || recalibrated ? forSite(onset, [cohort]) : onset;
    examples = (await readOnsetExamples(cohort, definition)).examples;
  } else {
    const read = await readWarningExamples(cohort, bundle.description.warning, environment);
    // Over everyone, what raises some lowers the rest.
    const isFlagged = flagger(warningModel(bundle, environment), FLAGGED_PERCENT);
    examples = read.examples.flatMap((row) =>
      isFlagged(row.timeline, utcDay(row.at)) ? { ...row, truth: [row.occurred] } : [],
    );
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
  console.log(
    `Shapley values in log-odds, summed over ${formatCount(chosen.length)} ${declared ? 'flagged ' : ''}rows of ${split}`,
  );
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
