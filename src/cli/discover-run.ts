// What `forechart discover` does. It is loaded only when that command runs.

import { join } from 'node:path';
import { formatWarningAttrition } from '../evaluation/warning/format.js';
import { terminologyFor } from '../features/temporal/declared.js';
import { ForechartError } from '../platform/errors.js';
import { chooseDevice, type DeviceChoice } from '../tensor/devices.js';
import { discover } from '../training/discovery/discover.js';
import { assertWritable, FILES, writeDiscovery } from '../training/discovery/folder.js';
import { warningDemand } from '../training/memory/demand.js';
import { readRecipe } from '../training/recipe.js';
import { checkWarningRecipe } from '../training/warning/check.js';
import { discoveryPage } from '../views/discovery/page.js';
import { formatDiscovery } from '../views/discovery/summary.js';
import type { MemoryFlags } from './memory.js';
import { withProgressBar } from './progress.js';
import { loadSite } from './site.js';
import { withTrainingInputs } from './train-inputs.js';

export interface DiscoverOptions extends MemoryFlags {
  readonly recipe: string;
  readonly out: string;
  readonly config?: string;
  readonly seed?: number;
  readonly device: DeviceChoice;
}

const print = (paragraph: string): void => console.log(`${paragraph}\n`);

export async function runDiscover(dir: string, { out, ...options }: DiscoverOptions): Promise<void> {
  const read = readRecipe(options.recipe);
  if (!('warning' in read)) {
    throw new ForechartError('invalid-input', `${options.recipe} is no early-warning task: it has no "warning"`);
  }
  const recipe = { ...read, seed: options.seed ?? read.seed };
  assertWritable(out);
  const { environment, ...site } = loadSite(options.config);
  const terminology = terminologyFor(site.terminology, recipe.library);
  checkWarningRecipe(recipe, terminology, environment);
  const { device, description } = await chooseDevice(options.device);
  console.error(`Device: ${description}`);

  // Its plots give rates, so it takes an even sample, with no cases beyond it.
  const demand = { ...warningDemand(recipe, environment), outcomes: [] };
  const reading = { ...options, terminology, demand, seed: recipe.seed };
  const { cohorts } = await withTrainingInputs([dir], reading, (inputs) => Promise.resolve(inputs));
  const { discovery, library } = await withProgressBar((progress) =>
    discover(cohorts[0]!, recipe, {
      device,
      environment,
      progress,
      onAttrition: (attrition) => print(formatWarningAttrition(attrition)),
    }),
  );
  formatDiscovery(discovery).forEach(print);
  await writeDiscovery(out, discovery, library, discoveryPage(discovery));
  console.log(`Wrote ${join(out, FILES.page)}, which shows patients' data.`);
  if (library.features?.length) {
    console.log(
      `To train with the drafts, list ${join(out, FILES.features)} in the task's "features", by its path from the task file.`,
    );
  }
}
