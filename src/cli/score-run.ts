// What `forechart score` does. It is loaded only when that command runs.

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isWarning } from '../bundle/warning.js';
import { formatCount } from '../evaluation/table.js';
import { terminologyFor } from '../features/temporal/declared.js';
import { ForechartError } from '../platform/errors.js';
import { checkCsvPath } from '../platform/files.js';
import { parseAsOf } from '../platform/time.js';
import { scoreToCsv } from '../population/score.js';
import { modelOf } from '../scoring/model.js';
import { readAllPatients } from '../sources/fhir/files.js';
import { toTimeline } from '../sources/fhir/to-timeline.js';
import type { DeviceChoice } from '../tensor/devices.js';
import type { Terminology } from '../terminology/terminology.js';
import type { Timeline } from '../timeline/timeline.js';
import { type AuditOptions, planAudit } from './audit.js';
import { type BundleOptions, chooseBundle } from './bundles.js';
import { readCohorts } from './cohorts.js';
import { withEngine } from './engine.js';
import { loadSite } from './site.js';
import { planWarnings } from './warnings.js';

export interface ScoreOptions extends BundleOptions, AuditOptions {
  readonly at: string;
  readonly out?: string;
  readonly split?: string;
  readonly config?: string;
  readonly device: DeviceChoice;
}

export async function runScore(input: string, options: ScoreOptions): Promise<void> {
  const { out, findings } = options;
  const at = parseAsOf(options.at, '--at');
  checkCsvPath(out, '--out');
  checkCsvPath(findings, '--findings');
  if (out && findings && resolve(out) === resolve(findings)) {
    throw new ForechartError('invalid-input', '--out and --findings name the same file');
  }
  const { config, environment, ...site } = loadSite(options.config);
  const bundle = chooseBundle(options, config);
  const terminology = terminologyFor(site.terminology, isWarning(bundle) && bundle.description);
  const findAll = (isWarning(bundle) ? planWarnings : planAudit)(options, at, bundle.description.task, config);
  if (out === undefined && !findAll) {
    throw new ForechartError(
      'invalid-input',
      'Give --out FILE.csv; or for code-audit or an early warning, --findings FILE.csv; or for code-audit, --worklist',
    );
  }

  await withEngine(options.device, async (engine) => {
    const model = { ...(await modelOf(bundle, engine, environment)), version: bundle.version };
    const people = await readPeople(input, options.split, terminology);
    if (out !== undefined) {
      const { rows, outOfRange } = await scoreToCsv(model, people, at, out);
      console.log(`Wrote ${formatCount(rows)} rows for ${formatCount(people.length)} patients to ${out}`);
      if (outOfRange > 0) {
        console.log(
          `${formatCount(outOfRange)} of the charts are outside the model's range: trust only their ranking.`,
        );
      }
    }
    await findAll?.(model, people, terminology);
  });
}

async function readPeople(input: string, split: string | undefined, terminology: Terminology): Promise<Timeline[]> {
  if (split !== undefined || !existsSync(input) || existsSync(join(input, 'data'))) {
    const [cohort] = await readCohorts([input], { split, terminology });
    return [...cohort!.splits.values()].flat();
  }
  const now = Date.now();
  const charts = await readAllPatients(input);
  const unread = new Set(charts.flatMap(({ gaps }) => gaps.map(({ description }) => description)));
  for (const description of unread)
    console.error(`Could not read ${description}. Any patient's chart may lack something.`);
  return charts.map(({ chart, ...rest }) => toTimeline(chart, { ...rest, terminology, now }));
}
