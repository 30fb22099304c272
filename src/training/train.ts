import type { Bundle } from '../bundle/format.js';
import { auditFigures } from '../evaluation/code-audit.js';
import { evaluate, type Report } from '../evaluation/evaluate.js';
import { sample, seededRandom } from '../learners/random.js';
import { ForechartError } from '../platform/errors.js';
import type { Cohort } from '../sources/meds/meds.js';
import { type AuditExample, readAuditExamples } from '../tasks/code-audit.js';
import { compareText, type Timeline } from '../timeline/timeline.js';
import { fitCodeAudit } from './code-audit.js';
import { fitNextVisit, type People } from './next-visit.js';
import { noProgress, type Progress } from './progress.js';
import type { AuditRecipe, NextVisitRecipe, Recipe } from './recipe.js';
import type { WindowTrial } from './windows.js';

/** What a bundle records of its training, as `metrics.json`. */
export interface TrainingRecord {
  readonly recipe: Recipe;
  readonly people: number;
  readonly rows: number;
  readonly windowTrials: readonly WindowTrial[];
  readonly reports: readonly Report[];
  /** What the user should know about how the data was used. */
  readonly notes: readonly string[];
}

export interface Training {
  readonly bundle: Bundle;
  readonly record: TrainingRecord;
}

/** Of the training people, when the cohorts have no tuning split. */
const TUNING_SHARE = 1 / 8;

/** Fits, calibrates, and reports on `held_out`, which has no part in any choice. */
export async function train(
  cohorts: readonly Cohort[],
  recipe: Recipe,
  { starter = false, progress = noProgress }: { starter?: boolean; progress?: Progress } = {},
): Promise<Training> {
  assertUsable(cohorts);
  const fitted =
    recipe.task === 'next-visit'
      ? trainNextVisit(cohorts, recipe, progress)
      : await trainAudit(cohorts, recipe, progress);
  const { description, weights } = fitted.bundle;
  const bundle = { weights, description: { ...description, starter, cohorts: cohorts.map(({ name }) => name) } };

  const reports = [...fitted.record.reports];
  const reportable = cohorts.filter(({ splits }) => splits.has('held_out'));
  for (const [done, cohort] of reportable.entries()) {
    progress('Scoring held_out', done, reportable.length);
    reports.push(await evaluate(bundle, cohort, 'held_out'));
    progress('Scoring held_out', done + 1, reportable.length);
  }
  const notes = [...fitted.record.notes];
  if (reports.length === 0) notes.push('There is no held_out split, so the model has not been evaluated.');
  return { bundle, record: { ...fitted.record, reports, notes } };
}

function trainNextVisit(cohorts: readonly Cohort[], recipe: NextVisitRecipe, progress: Progress): Training {
  const everyoneIn = (split: string): Timeline[] => cohorts.flatMap(({ splits }) => splits.get(split) ?? []);
  let people: People = { train: everyoneIn('train'), tuning: everyoneIn('tuning') };
  const notes = [];
  if (people.tuning.length === 0) {
    const tuning = new Set(
      sample(people.train, Math.floor(people.train.length * TUNING_SHARE), seededRandom(recipe.seed)),
    );
    people = { train: people.train.filter((person) => !tuning.has(person)), tuning: [...tuning] };
    notes.push(`There is no tuning split, so ${tuning.size} training people were set aside as one.`);
  }
  const { windowTrials, trainingRows, ...bundle } = fitNextVisit(people, recipe, progress);
  return {
    bundle,
    record: { recipe, people: people.train.length, rows: trainingRows, windowTrials, reports: [], notes },
  };
}

/** The recipe fixes every choice and calibration is out of fold, so the audit leaves `tuning` for comparing recipes. */
async function trainAudit(cohorts: readonly Cohort[], recipe: AuditRecipe, progress: Progress): Promise<Training> {
  const folders = Object.values(recipe.labels).map(({ folder }) => folder);
  let examples: AuditExample[] = [];
  for (const cohort of cohorts) {
    const all = await readAuditExamples(cohort, folders);
    const own = all.filter(({ split }) => split === 'train');
    examples = examples.concat(
      own.sort((a, b) => compareText(a.timeline.patientId, b.timeline.patientId) || a.at - b.at),
    );
  }
  const { outOfFold, ...bundle } = fitCodeAudit(examples, recipe, progress);
  const reports = cohorts
    .filter(({ splits }) => !splits.has('held_out'))
    .map(({ name }) => ({
      cohort: name,
      split: `${recipe.folds} folds by person`,
      ...auditFigures(
        Object.keys(recipe.labels),
        examples.filter(({ cohort }) => cohort === name),
        outOfFold.filter((_, row) => examples[row]!.cohort === name),
      ),
    }));
  const notes = reports.map(
    ({ cohort }) => `${cohort} has no held_out split. Its folds also fit the calibration, so they do not test it.`,
  );
  const people = new Set(examples.map(({ timeline }) => timeline)).size;
  return { bundle, record: { recipe, people, rows: examples.length, windowTrials: [], reports, notes } };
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
