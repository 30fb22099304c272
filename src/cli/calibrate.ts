import { Command } from 'commander';
import type { CalibrateFlags } from './calibrate-run.js';
import { deviceOption, parseCategories, withModelOptions } from './options.js';
import { sampleOption, withSplitOptions } from './split-flags.js';

export function calibrateCommand(): Command {
  return withSplitOptions(withModelOptions(new Command('calibrate')))
    .description("refit a model's probabilities and thresholds on local data (by default, next-visit's)")
    .argument('<input>', 'FHIR NDJSON or Bundles, OMOP or MEDS')
    .requiredOption('--out <dir>', 'where the new bundle goes; only a bundle is ever replaced')
    .option(
      '--label <codes>',
      'only these ICD-10-CM categories, with commas; the rest stay as they are',
      parseCategories,
    )
    .option('--split <split>', 'calibrate on these people: train, tuning, held_out or all')
    .addOption(sampleOption())
    .addOption(deviceOption())
    .action(async (input: string, options: CalibrateFlags) =>
      (await import('./calibrate-run.js')).runCalibrate(input, options),
    );
}
