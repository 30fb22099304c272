import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { Command } from 'commander';
import { ForechartError } from '../platform/errors.js';
import type { DeviceChoice } from '../tensor/devices.js';
import type { BundleOptions } from './bundles.js';
import { deviceOption, withModelOptions } from './options.js';

interface Options extends BundleOptions {
  readonly at: string;
  readonly out: string;
  readonly split?: string;
  readonly config?: string;
  readonly device: DeviceChoice;
}

export function scoreCommand(): Command {
  return withModelOptions(new Command('score'))
    .description('score everyone in a MEDS folder')
    .argument('<meds-dir>', 'the cohort')
    .requiredOption('--at <date>', 'use only what was known by this date (the end of that day, UTC) or instant')
    .requiredOption('--out <file>', 'the .csv file to write: patient_id,code,probability')
    .option('--split <split>', 'only these people')
    .addOption(deviceOption())
    .action(score);
}

async function score(dir: string, options: Options): Promise<void> {
  const { formatCount } = await import('../evaluation/table.js');
  const { parseAsOf } = await import('../platform/time.js');
  const { scoreToCsv } = await import('../population/score.js');
  const { modelOf } = await import('../scoring/model.js');
  const { chooseBundle } = await import('./bundles.js');
  const { readCohorts } = await import('./cohorts.js');
  const { withEngine } = await import('./engine.js');
  const { loadSite } = await import('./site.js');

  const at = parseAsOf(options.at, '--at');
  if (!/\.csv$/i.test(options.out)) throw new ForechartError('invalid-input', '--out must name a .csv file');
  if (!existsSync(dirname(options.out)))
    throw new ForechartError('invalid-input', `There is no folder ${dirname(options.out)} for --out`);
  const { config, terminology } = loadSite(options.config);
  const bundle = chooseBundle(options, config);
  await withEngine(options.device, async (engine) => {
    const model = await modelOf(bundle, engine);
    const [cohort] = await readCohorts([dir], { split: options.split, terminology });
    const people = [...cohort!.splits.values()].flat();
    const { rows, outOfRange } = await scoreToCsv(model, people, at, options.out);
    console.log(`Wrote ${formatCount(rows)} rows for ${formatCount(people.length)} patients to ${options.out}`);
    if (outOfRange > 0) {
      console.log(`${formatCount(outOfRange)} of the charts are outside the model's range: trust only their ranking.`);
    }
  });
}
