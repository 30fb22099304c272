import { Command } from 'commander';
import type { ExplainOptions } from './explain-run.js';
import { memoryOption } from './memory.js';
import { dataDirOption, deviceOption, parseCount, withModelOptions } from './options.js';

export function explainCommand(): Command {
  return withModelOptions(new Command('explain'))
    .description(
      "sum an onset, early-warning or code-audit model's Shapley values over a cohort, to see what it relies on",
    )
    .argument('<input>', 'the cohort: FHIR, OMOP or MEDS')
    .option('--split <split>', 'whom to explain', 'tuning')
    .option('--rows <n>', 'explain a random sample of this many rows', parseCount, 2000)
    .option('--top <n>', 'how many tokens to list for each outcome', parseCount, 10)
    .option('--json', 'print JSON')
    .addOption(dataDirOption())
    .addOption(memoryOption())
    .addOption(deviceOption())
    .action(async (dir: string, options: ExplainOptions) =>
      (await import('./explain-run.js')).runExplain(dir, options),
    );
}
