import { Command, Option } from 'commander';
import { STARTER_TASKS } from '../tasks/task.js';
import { memoryOption } from './memory.js';
import { deviceOption, parseCategories, parseCount, parseSeed } from './options.js';
import { withSplitOptions } from './split-flags.js';
import type { TrainOptions } from './train-run.js';

export function trainCommand(): Command {
  return withSplitOptions(new Command('train'))
    .description('train a model on your own data and write its bundle, with its validation report')
    .argument('<input...>', 'one or more cohorts: FHIR NDJSON or Bundles, OMOP or MEDS')
    .option('--task <task>', `train as the starter was: ${STARTER_TASKS.join(', ')}`)
    .option('--recipe <file>', 'or by this task file')
    .requiredOption('--out <dir>', 'where the bundle goes; only a bundle is ever replaced')
    .option(
      '--learner <names>',
      "in place of the recipe's, with commas. Next-visit: logistic,network,transformer,recurrent, or forest. " +
        'Onset: logistic,boosted,bigru,transformer. Early warning: logistic,boosted,forest. ' +
        'Code audit: one of logistic, boosted, forest, network',
      (text) => [...new Set(text.split(',').map((name) => name.trim().toLowerCase()))],
    )
    .option(
      '--pretrain <input>',
      'next-visit: pretrain the networks on this cohort first; may be repeated',
      (dir, earlier: string[] = []) => [...earlier, dir],
    )
    .option('--from <dir>', "fine-tune this next-visit bundle's transformer or network, whatever its vocabulary")
    .addOption(new Option('--preset <size>', "the transformer's size").choices(['tiny', 'small', 'medium', 'paper']))
    .option(
      '--add-label <codes>',
      "only add these categories to the --from model (by default the config's or the starter)",
      parseCategories,
    )
    .addOption(
      new Option('--calibration <kind>', "next-visit: in place of the recipe's").choices(['pooled', 'per-label']),
    )
    .addOption(
      new Option('--embeddings <mode>', "onset: in place of the recipe's").choices(['fine-tuned', 'frozen', 'random']),
    )
    .option(
      '--no-label-files',
      "onset, early warning and code audit: derive labels by the task's rules, even where the cohort has label files",
    )
    .option('--under-sample', "fit on the paper's share of negatives; probabilities stay at natural prevalence")
    .option(
      '--budget <seconds>',
      "early warning: how long the search for a model may take, in place of the recipe's",
      parseCount,
    )
    .option('--essential', 'early warning: keep only the features that backward elimination leaves')
    .option('--seed <n>', "in place of the recipe's", parseSeed)
    .option('--starter', 'mark the bundle as trained on public cohorts')
    .option('--config <file>', "the site's config, for its local code systems, and its air quality and weather")
    .addOption(memoryOption())
    .addOption(deviceOption())
    .action(async (dirs: string[], options: TrainOptions) => (await import('./train-run.js')).runTrain(dirs, options));
}
