import { Command } from 'commander';
import type { EvaluateFlags } from './evaluate-run.js';
import { deviceOption, withModelOptions } from './options.js';
import { sampleOption, withSplitOptions } from './split-flags.js';

export function evaluateCommand(): Command {
  return withSplitOptions(withModelOptions(new Command('evaluate')))
    .description("validate a model on people that it has not learnt from (by default, next-visit's)")
    .argument('<input>', 'FHIR NDJSON or Bundles, OMOP or MEDS')
    .option('--out <file>', 'write the validation report to this .html file, and beside it as .json')
    .option('--split <split>', 'judge these people instead: train, tuning, held_out or all')
    .addOption(sampleOption())
    .option('--against <dir>', 'early warning: test the model against this one, on the same patients')
    .option('--json', 'print every figure as JSON, with exact counts')
    .addOption(deviceOption())
    .action(async (input: string, options: EvaluateFlags) =>
      (await import('./evaluate-run.js')).runEvaluate(input, options),
    );
}
