import { Command } from 'commander';
import type { DeviceChoice } from '../tensor/devices.js';
import { deviceOption, parseCategories } from './options.js';

interface Options {
  readonly label: readonly string[];
  readonly out: string;
  readonly model?: string;
  readonly split: string;
  readonly config?: string;
  readonly device: DeviceChoice;
}

export function calibrateCommand(): Command {
  return new Command('calibrate')
    .description("refit some labels' probabilities in a next-visit model on a MEDS folder; the rest stay as they are")
    .argument('<meds-dir>', 'the cohort')
    .requiredOption('--label <codes>', 'ICD-10-CM categories, with commas', parseCategories)
    .requiredOption('--out <dir>', 'where the new bundle goes; only a bundle is ever replaced')
    .option('--model <dir>', "the bundle; by default the config's or the starter")
    .option('--split <split>', 'whom to calibrate on', 'tuning')
    .option('--config <file>', "the site's config, for its models and local code systems")
    .addOption(deviceOption())
    .action(runCalibrate);
}

async function runCalibrate(dir: string, { label, out, model, split, ...options }: Options): Promise<void> {
  const { assertReplaceable } = await import('../bundle/write.js');
  const { amendable, recalibrateLabels } = await import('../training/next-visit/amend.js');
  const { writeAmended } = await import('./amend.js');
  const { chooseBundle } = await import('./bundles.js');
  const { readCohorts } = await import('./cohorts.js');
  const { withEngine } = await import('./engine.js');
  const { loadSite } = await import('./site.js');

  assertReplaceable(out);
  const { config, terminology } = loadSite(options.config);
  const source = chooseBundle(model ? { model } : { task: 'next-visit' }, config);
  const bundle = amendable(source);
  const [cohort] = await readCohorts([dir], { split, terminology });
  if (split === 'held_out')
    console.error('Calibrating on held_out: the figures that evaluate gives for it will flatter the model.');
  const people = cohort!.splits.get(split)!;
  const amendment = await withEngine(options.device, (engine) => recalibrateLabels(bundle, label, people, engine));
  writeAmended(source, out, amendment, `Recalibrated ${label.join(', ')} on the ${split} split of ${cohort!.name}.`);
}
