// What `forechart calibrate` does. It is loaded only when that command runs.

import { readMetrics } from '../bundle/read.js';
import { isWarning } from '../bundle/warning.js';
import { assertReplaceable } from '../bundle/write.js';
import { evaluate } from '../evaluation/evaluate.js';
import { calibrationSample, historyOf, judgedSample } from '../evaluation/sample.js';
import { terminologyFor } from '../features/temporal/declared.js';
import { withReplayedPopulation } from '../population/replay.js';
import type { DeviceChoice } from '../tensor/devices.js';
import { assertLabels, recalibrate } from '../training/recalibrate/recalibrate.js';
import { writeAmended } from './amend.js';
import { type BundleOptions, chooseBundle } from './bundles.js';
import { withEngine } from './engine.js';
import { reportReading } from './reading.js';
import { reportOptions } from './reports.js';
import { loadSite } from './site.js';
import { checkingSites } from './sites.js';
import { ruleOf, type SplitFlags } from './split-flags.js';

export interface CalibrateFlags extends BundleOptions, SplitFlags {
  readonly out: string;
  readonly label?: readonly string[];
  readonly split?: string;
  readonly sample?: number;
  readonly config?: string;
  readonly device: DeviceChoice;
}

export async function runCalibrate(input: string, flags: CalibrateFlags): Promise<void> {
  const { task, model, out, label: codes, split, sample: percent } = flags;
  assertReplaceable(out);
  const { config, environment, ...site } = loadSite(flags.config);
  const source = chooseBundle({ ...flags, task: task ?? (model ? undefined : 'next-visit') }, config);
  assertLabels(source, codes);
  const terminology = terminologyFor(site.terminology, isWarning(source) && source.description);

  await withReplayedPopulation(input, { terminology, maxSetAsidePercent: flags.maxSetAside }, (population) =>
    withEngine(flags.device, async (engine) => {
      const rule = ruleOf(flags);
      const chosen = calibrationSample(checkingSites(population, rule), historyOf(source.description, population), {
        split,
        rule,
        percent,
      });
      const amendment = await recalibrate(source, chosen, {
        engine,
        environment,
        codes,
        metrics: readMetrics(source.dir),
      });
      const judged = judgedSample(population, historyOf(amendment.bundle.description, population), { percent });
      const sample = {
        ...judged,
        endOfData: chosen.sample.until === undefined ? chosen.sample.endOfData : judged.endOfData,
      };
      const options = { ...reportOptions(config, terminology), engine, environment };
      const { report } = await evaluate(amendment.bundle, sample, options);
      const before = report && (await evaluate(source, sample, { ...options, nameOf: undefined })).validation;
      reportReading(population);
      const change = `Recalibrated ${codes ? `${codes.join(', ')} ` : ''}on ${population.name}: ${chosen.sample.design}`;
      writeAmended(source, out, amendment, change, { report: report?.(), before });
    }),
  );
}
