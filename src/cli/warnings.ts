// The part of `forechart score` that lists whom to enrol in care management.

import type { Config } from '../platform/config.js';
import { formatCount } from '../platform/counts.js';
import { ForechartError } from '../platform/errors.js';
import { DAY_MS, isoDate } from '../platform/time.js';
import { listWarnings } from '../population/warnings.js';
import { withReviews } from '../services/models.js';
import { loadServices } from '../services/services.js';
import type { Audit, AuditOptions } from './audit.js';
import { refuse } from './recipe-flags.js';

const STALE_MS = 200 * DAY_MS;

/** Checks the options before anything is read. Undefined if they ask for no list. */
export function planWarnings(options: AuditOptions, at: number, task: string, config: Config): Audit | undefined {
  const { findings, worklist, since, outpatient, client, tenant } = options;
  refuse(task, { '--worklist': worklist, '--since': since, '--outpatient': outpatient });
  refuse(task, { '--client': client, '--tenant': tenant });
  if (findings === undefined) return undefined;

  return async (bare, people) => {
    const model = await withReviews(bare, config);
    const service = loadServices(config, new Map([[task, model]])).get('early-warning');
    if (service?.task !== 'warning')
      throw new ForechartError('invalid-config', 'The service early-warning has another task');
    const {
      patients,
      inCohort,
      flagged,
      notAssessed,
      lastRecord: end,
    } = await listWarnings(model, people, at, service, findings);
    const cohort = `${formatCount(inCohort)} of the ${formatCount(patients)} patients are in the model's cohort`;
    console.log(`${cohort}, and ${formatCount(flagged)} are flagged.`);
    if (notAssessed > 0)
      console.log(`${formatCount(notAssessed)} others are not ruled out: part of their chart could not be read.`);
    if (at - end > STALE_MS && end > -Infinity) {
      console.log(
        `The data ends on ${isoDate(end)}, long before --at, so every recent window is empty and the risks are too low.`,
      );
    }
    console.log(`Wrote them to ${findings}`);
  };
}
