// What `forechart evaluate` does. It is loaded only when that command runs.

import { existsSync } from 'node:fs';
import { isOnset } from '../bundle/onset.js';
import { isWarning } from '../bundle/warning.js';
import { evaluate } from '../evaluation/evaluate.js';
import { formatCoverage, formatReport } from '../evaluation/format.js';
import { historyOf, judgedSample } from '../evaluation/sample.js';
import { REPORT_FORMAT } from '../evaluation/validation/report.js';
import { formatSummary } from '../evaluation/validation/tables.js';
import { terminologyFor } from '../features/temporal/declared.js';
import { ForechartError } from '../platform/errors.js';
import { checkOutputPath, writeWhole } from '../platform/files.js';
import { withReplayedPopulation } from '../population/replay.js';
import { withPopulation } from '../sources/population/open.js';
import type { DeviceChoice } from '../tensor/devices.js';
import { validationPage } from '../views/validation/page.js';
import { type BundleOptions, chooseBundle, chooseWarningBundle } from './bundles.js';
import { withEngine } from './engine.js';
import { assertNotBrought, beginsWith, type Brought, overwrites } from './outputs.js';
import { reportReading } from './reading.js';
import { reportOptions, validationReport } from './reports.js';
import { loadSite } from './site.js';
import { checkingSites } from './sites.js';
import { ruleOf, type SplitFlags } from './split-flags.js';

export interface EvaluateFlags extends BundleOptions, SplitFlags {
  readonly out?: string;
  readonly split?: string;
  readonly sample?: number;
  readonly against?: string;
  readonly json?: true;
  readonly config?: string;
  readonly device: DeviceChoice;
}

const jsonBeside = (page: string): string => page.replace(/\.html$/i, '.json');
const jsonText = (value: object): string => `${JSON.stringify(value, null, 1)}\n`;
const REPORT_START = jsonText(REPORT_FORMAT).split(',')[0]!;

function assertReportFree(out: string, brought: Brought): void {
  const json = jsonBeside(out);
  if (!existsSync(json)) return assertNotBrought(out, '--out', brought, []);
  assertNotBrought(json, '--out', brought, [REPORT_START]);
  if (!beginsWith(json, REPORT_START)) throw overwrites('--out', json, 'not the JSON of a validation report');
}

export async function runEvaluate(input: string, flags: EvaluateFlags): Promise<void> {
  const { task, model, out, split, json } = flags;
  checkOutputPath(out, '--out', ['.html']);
  const { config, environment, ...site } = loadSite(flags.config);
  if (out !== undefined) assertReportFree(out, { input, configPath: flags.config, config });
  const bundle = chooseBundle({ ...flags, task: task ?? (model ? undefined : 'next-visit') }, config);
  const { description, version } = bundle;
  if (flags.against !== undefined && !isWarning(bundle)) {
    throw new ForechartError('invalid-input', `--against is for early-warning models, and ${description.task} is none`);
  }
  const rivals = [flags.against ?? []]
    .flat()
    .map((name) => ({ name, bundle: chooseWarningBundle({ model: name }, config) }));
  for (const { name, bundle: rival } of rivals) {
    if (rival.description.task === description.task) continue;
    console.error(
      `${name} was trained for ${rival.description.task}. It is judged here by the cohort and outcome of ${description.task}.`,
    );
  }
  const bundles = [bundle, ...rivals.map((rival) => rival.bundle)];
  const terminology = terminologyFor(site.terminology, ...bundles.map((one) => isWarning(one) && one.description));
  // These read everyone twice: first to learn when the data ends.
  const withPeople = isOnset(bundle) || isWarning(bundle) ? withReplayedPopulation : withPopulation;

  const {
    report: finish,
    coverage,
    attrition,
    isNarrowed,
  } = await withPeople(input, { terminology, maxSetAsidePercent: flags.maxSetAside }, async (population) => {
    // A rival must not be judged on its own people either.
    const histories = bundles.map((one) => historyOf(one.description, population)).reverse();
    const history = {
      exposures: histories.flatMap((one) => one.exposures),
      untraceable: [...new Set(histories.flatMap((one) => one.untraceable))],
    };
    const rule = ruleOf(flags);
    const sample = judgedSample(checkingSites(population, rule), history, { split, rule, percent: flags.sample });
    const options = { ...reportOptions(config, terminology), environment, rivals };
    const evaluation = await withEngine(flags.device, (engine) => evaluate(bundle, sample, { ...options, engine }));
    reportReading(population);
    const isNarrowed = split === undefined && history.exposures.length > 0 && sample.summary().passedOver > 0;
    return { ...evaluation, isNarrowed };
  });
  const report = finish?.();
  if (!report) {
    const advice = isNarrowed ? '. By default, whom the model learnt from is left out: see --split' : '';
    throw new ForechartError(
      'invalid-input',
      `Nobody in ${input} is left to judge ${description.task} on (people ${attrition || 'read: 0'})${advice}`,
    );
  }

  if (json) console.log(JSON.stringify({ version, ...report, coverage }, null, 2));
  else {
    const details = `${description.task} model ${version} on ${formatReport(report)}`;
    console.log([formatCoverage(report.cohort, coverage), details, ...formatSummary(report.validation!)].join('\n\n'));
  }
  if (out === undefined) return;
  const [file, jsonPath] = [validationReport(bundle, version, [report]), jsonBeside(out)];
  await writeWhole(jsonPath, [jsonText(file)]);
  await writeWhole(out, [validationPage(file)]);
  console.error(`Wrote ${out} and ${jsonPath}`);
}
