import { isNextVisit, type NextVisitBundle } from '../bundle/next-visit.js';
import { isOnset } from '../bundle/onset.js';
import { isWarning } from '../bundle/warning.js';
import type { Report, ReportOptions } from '../evaluation/evaluate.js';
import { ForechartError } from '../platform/errors.js';
import type { Cohort } from '../sources/population/cohort.js';
import type { Exposure } from '../tasks/splits.js';
import type { AuditRecipe } from './code-audit/recipe.js';
import { type AuditTraining, trainAudit } from './code-audit/train.js';
import { type NextVisitRecord, type NextVisitRun, trainNextVisit } from './next-visit/train.js';
import { type OnsetRun, trainOnset } from './onset/train.js';
import type { Recipe } from './recipe.js';
import { heldOutReports } from './splits.js';
import { trainWarning, type WarningRun } from './warning/train.js';

interface NextVisitTraining {
  readonly bundle: NextVisitBundle;
  readonly record: NextVisitRecord & { readonly reports: readonly Report[] };
}

type OnsetTraining = Awaited<ReturnType<typeof trainOnset>>;
type WarningTraining = Awaited<ReturnType<typeof trainWarning>>;

/** A model, and what its bundle records of its training, as `metrics.json`. */
export type Training = NextVisitTraining | AuditTraining | OnsetTraining | WarningTraining;

export function isOnsetTraining(training: Training): training is OnsetTraining {
  return isOnset(training.bundle);
}

export function isWarningTraining(training: Training): training is WarningTraining {
  return isWarning(training.bundle);
}

export function isNextVisitTraining(training: Training): training is NextVisitTraining {
  return isNextVisit(training.bundle);
}

interface Provenance {
  readonly starter?: boolean;
  readonly exposures?: Exposure[];
  /** How the people were drawn, if not all of them fitted in memory. */
  readonly sampling?: readonly string[];
}

/** Fits, calibrates, and reports on `held_out`, which has no part in any choice. */
export async function train(
  cohorts: readonly Cohort[],
  recipe: Recipe,
  { starter = false, exposures, sampling = [], ...run }: OnsetRun & NextVisitRun & WarningRun & Provenance,
): Promise<Training> {
  assertUsable(cohorts);
  const { bundle, record } =
    'warning' in recipe
      ? await trainWarning(cohorts, recipe, run)
      : 'onset' in recipe
        ? await trainOnset(cohorts, recipe, run)
        : await trainBuiltIn(cohorts, recipe, run);
  // A public cohort's own splits say nothing of a site's, and are known by its name.
  const recorded = exposures?.filter(({ rule }) => !starter || rule.by !== 'listed') ?? [];
  const names = cohorts.map(({ name }) => name);
  const description = {
    ...bundle.description,
    starter,
    cohorts: names,
    ...(recorded.length > 0 && { exposures: recorded }),
  };
  const notes = [...sampling, ...record.notes];
  if (sampling.length > 0 && recipe.task === 'next-visit')
    notes.push(
      'A category that too few of the drawn people have is no label. `train --add-label` keeps all its cases.',
    );
  if (run.from) {
    const { version, description: other } = run.from;
    notes.push(
      `Its networks started from those of model ${version}, which was trained on ${other.cohorts.join(', ')}.`,
    );
  }
  if (record.reports.length === 0)
    notes.push('There is no held_out split with a row in it, so the model has not been evaluated.');
  return { bundle: { ...bundle, description }, record: { ...record, notes } } as Training;
}

async function trainBuiltIn(
  cohorts: readonly Cohort[],
  recipe: NextVisitRecord['recipe'] | AuditRecipe,
  run: NextVisitRun & ReportOptions,
): Promise<NextVisitTraining | AuditTraining> {
  const { bundle, record } =
    recipe.task === 'next-visit' ? await trainNextVisit(cohorts, recipe, run) : await trainAudit(cohorts, recipe, run);
  const reports = [...('reports' in record ? record.reports : []), ...(await heldOutReports(bundle, cohorts, run))];
  return { bundle, record: { ...record, reports } } as NextVisitTraining | AuditTraining;
}

function assertUsable(cohorts: readonly Cohort[]): void {
  const names = cohorts.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined) {
    const message = `Two cohorts are named ${repeated}. Give each folder once, with its own dataset_name`;
    throw new ForechartError('invalid-input', message);
  }
  if (!cohorts.some(({ splits }) => splits.has('train'))) {
    throw new ForechartError('cannot-train', `There is nobody in the train split of ${names.join(', ')}`);
  }
}
