import type { AuditBundle } from '../../bundle/code-audit.js';
import { companionRecorder, mainRecorder } from '../../evaluation/audit-scores.js';
import { auditFigures, companionFigures } from '../../evaluation/code-audit.js';
import type { Report } from '../../evaluation/evaluate.js';
import { ForechartError } from '../../platform/errors.js';
import { groupBy } from '../../platform/groups.js';
import {
  type AuditExample,
  type LabelSource,
  noLabelsError,
  ownDiagnoses,
  readAuditExamples,
} from '../../tasks/code-audit.js';
import { extrasOf, oddsOf } from '../memory/drawn.js';
import type { NetworkRun } from '../networks.js';
import { heldOutOf, type TrainingCohort } from '../splits.js';
import { withCompanions } from './companions.js';
import { fitCodeAudit, withoutTuning } from './fit.js';
import { isStay } from './learner.js';
import { type AuditRecipe, codesOf, surveysOf } from './recipe.js';

export interface AuditRecord {
  readonly recipe: AuditRecipe;
  readonly people: number;
  readonly rows: number;
  readonly reports: readonly Report[];
  /** What the user should know about how the data was used. */
  readonly notes: readonly string[];
}

export interface AuditTraining {
  readonly bundle: AuditBundle;
  readonly record: AuditRecord;
}

const teachesCompanions = ({ name }: TrainingCohort, { companions }: AuditRecipe): boolean =>
  companions?.cohorts.includes(name) ?? false;

export function labelSourcesOf(recipe: AuditRecipe, cohort: string): LabelSource[] {
  const isSurvey = surveysOf(recipe).includes(cohort);
  return Object.values(recipe.labels).map((spec) => ({
    folder: spec.folder,
    codes: isSurvey ? undefined : codesOf(spec),
  }));
}

/** The `train` and `tuning` examples, and the recipe less the optional labels that they cannot teach. */
export async function readTraining(
  cohorts: readonly TrainingCohort[],
  given: AuditRecipe,
): Promise<{ examples: AuditExample[]; recipe: AuditRecipe; notes: string[]; odds: number[] }> {
  const specs = Object.entries(given.labels);
  let all: AuditExample[] = [];
  for (const cohort of cohorts) {
    const sources = labelSourcesOf(given, cohort.name);
    const extras = extrasOf<AuditExample>([cohort]).map((extra) => ({ ...extra, cohort: cohort.name }));
    const own = [...(await readAuditExamples(cohort, sources)), ...extras];
    if (own.length === 0 && !teachesCompanions(cohort, given)) throw noLabelsError(cohort, sources);
    all = all.concat(own.filter(({ split }) => split === 'train' || split === 'tuning'));
  }
  const notes: string[] = [];
  const kept = [...specs.keys()].filter((label) => {
    const [code, { folder, optional }] = specs[label]!;
    const fault = faultOf(all, label, folder ? `${code} (tasks/${folder})` : code);
    if (fault && !optional) throw new ForechartError('cannot-train', fault);
    if (fault) notes.push(`${code} is left out: the training labels do not have both of its classes.`);
    return !fault;
  });
  if (kept.length === 0) throw new ForechartError('cannot-train', 'No label has training visits of both classes');
  return {
    examples: all.map((example) => ({ ...example, truth: kept.map((label) => example.truth[label]) })),
    recipe: { ...given, labels: Object.fromEntries(kept.map((label) => specs[label]!)) },
    notes,
    odds: kept.map((label) => oddsOf(cohorts, label)),
  };
}

function faultOf(examples: readonly AuditExample[], label: number, name: string): string | undefined {
  const known = examples.filter(({ split, truth }) => split === 'train' && truth[label] !== undefined);
  const positives = known.filter(({ truth }) => truth[label]).length;
  if (known.length === 0) {
    return `No training person has labels for ${name}. Add a cohort that has them, or take it out of the recipe`;
  }
  if (positives > 0 && positives < known.length) return undefined;
  return `All ${known.length} training labels for ${name} are ${positives > 0}: with one class there is nothing to learn`;
}

export async function trainAudit(
  cohorts: readonly TrainingCohort[],
  given: AuditRecipe,
  run: NetworkRun,
): Promise<AuditTraining> {
  const { examples, recipe, notes, odds } = await readTraining(cohorts, given);
  const fit = await fitCodeAudit(examples, recipe, run, odds);

  const teachers = cohorts.filter((cohort) => teachesCompanions(cohort, recipe));
  const others = [...surveysOf(recipe), ...teachers.map(({ name }) => name)];
  const stays = examples.filter(
    (example) =>
      isStay(example) &&
      !example.isExtra &&
      !others.includes(example.cohort) &&
      ownDiagnoses(example.timeline, example, Infinity).length > 0,
  );
  const bundle = teachers.length > 0 ? withCompanions(fit.bundle, teachers, stays, recipe, run.progress) : fit.bundle;
  if (recipe.companions && !bundle.companions) {
    notes.push(`It has no companion labels: they are learnt from ${recipe.companions.cohorts.join(', ')}.`);
  }

  const unreported = cohorts.filter((cohort) => !heldOutOf(cohort)).map(({ name }) => name);
  const byCohort = groupBy(withoutTuning(examples), ({ cohort }) => cohort);
  const reports = [...byCohort].flatMap(([cohort, own]) => {
    if (!unreported.includes(cohort)) return [];
    notes.push(
      `${cohort} has no held_out split. Its folds also set the calibration and thresholds, so they do not test them.`,
    );
    const [ofMain, ofCompanions] = [mainRecorder(bundle.description), companionRecorder(bundle)];
    for (const example of own) ofMain.add(example, { probabilities: fit.outOfFold.get(example)!, outOfRange: [] });
    for (const stay of stays) if (stay.cohort === cohort) ofCompanions.add(stay);
    const figures = auditFigures(bundle.description, ofMain.done());
    const companions = companionFigures(bundle.description, ofCompanions.done());
    return { cohort, split: `${recipe.folds} folds by person`, ...figures, ...(companions && { companions }) };
  });
  const train = examples.filter(({ split }) => split === 'train');
  const people = new Set(train.map(({ timeline }) => timeline)).size;
  return { bundle, record: { recipe, people, rows: train.length, reports, notes } };
}
