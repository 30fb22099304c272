import type { WarningBundle } from '../../bundle/warning.js';
import type { Report, ReportOptions } from '../../evaluation/evaluate.js';
import { nonTemporal } from '../../features/temporal/declared.js';
import type { Environment } from '../../sources/environment/environment.js';
import { NO_ENVIRONMENT } from '../../sources/environment/load.js';
import { type Attrition, readWarningExamples } from '../../tasks/warning/examples.js';
import { startEngine } from '../../tensor/engine.js';
import type { Progress } from '../progress.js';
import { heldOutReports, type TrainingCohort } from '../splits.js';
import { bundleOf } from './bundle.js';
import { prepareData } from './data.js';
import { eliminate, type Elimination, importanceOf, withoutSelection } from './elimination.js';
import { borrowedCandidates, compareBlends, fitBlend, ownCandidate, refit } from './fit.js';
import { groupTable, type GroupRow } from './groups.js';
import type { WarningFile, WarningRecipe } from './recipe.js';
import { fitRules, type RulesRecord } from './rules.js';
import { search, type SearchRecord } from './search.js';
import { narrowed } from './table.js';
import { describeTrial } from './trial.js';

export interface WarningRecord {
  readonly recipe: WarningFile;
  readonly people: number;
  readonly rows: number;
  readonly borrowedRows: number;
  readonly attrition: readonly Attrition[];
  readonly search: SearchRecord;
  /** The best trial of each learner. */
  readonly chosen: readonly string[];
  /** The best blend, each member alone, and the model's rivals, by AUROC out of fold. */
  readonly outOfFold: readonly { readonly name: string; readonly auroc: number }[];
  readonly elimination: { readonly path: Elimination['path']; readonly essential: readonly string[] };
  readonly rules: RulesRecord;
  readonly groups: readonly GroupRow[];
  readonly reports: readonly Report[];
  readonly notes: readonly string[];
}

export interface WarningRun extends ReportOptions {
  readonly progress: Progress;
  readonly environment?: Environment;
  /** Told before any fitting, so that a cohort which the rules empty shows why. */
  readonly onWarningAttrition?: (attrition: Attrition) => void;
}

/** Chooses a model by cross-validation over `train` and `tuning`, explains it with rules, and reports on `held_out`. */
export async function trainWarning(
  cohorts: readonly TrainingCohort[],
  recipe: WarningRecipe,
  { progress, environment = NO_ENVIRONMENT, onWarningAttrition, settings, nameOf }: WarningRun,
): Promise<{ bundle: WarningBundle; record: WarningRecord }> {
  const { warning, seed } = recipe;
  const read = [];
  for (const cohort of cohorts) {
    read.push({ cohort, ...(await readWarningExamples(cohort, warning, environment, cohort.drawn)) });
    onWarningAttrition?.(read.at(-1)!.attrition);
  }
  const rows = read.flatMap(({ examples }) => examples);
  progress('Features', 0, 1);
  const data = prepareData(cohorts, rows, recipe, environment);
  const { table, folds, panels } = data;
  progress('Features', 1, 1);

  const { best, record: searched } = search(table, folds, recipe, progress);
  const trials = best.map(({ trial }) => trial);
  const { path, essential } = eliminate(trials[0]!, table, folds, { ...recipe.elimination, seed }, progress);
  const essentials = essential.map((index) => table.declared.features[index]!);
  const plain = nonTemporal(table.declared);

  progress('Final models', 0, 3);
  const own = best.map((validated) => ownCandidate(validated, table, seed));
  const blends = compareBlends([...own, ...borrowedCandidates(table, seed)], table.y);
  const whole = fitBlend(blends[0]!, table);
  progress('Final models', 1, 3);
  const leanTrials = trials.map((trial) => withoutSelection(trial, essentials.length));
  const lean = refit(leanTrials, narrowed(table, essentials), folds, seed);
  progress('Final models', 2, 3);
  const conventional = plain.length > 0 ? refit(trials, narrowed(table, plain), folds, seed) : undefined;
  progress('Final models', 3, 3);

  progress('Rules', 0, 1);
  const kept = recipe.elimination.keep === 'all' ? whole : lean;
  const importance = importanceOf(kept.members, kept.table, seed);
  const { rules, record: mined } = fitRules(kept, importance, data.isTuning, recipe.rules);
  const bundle = bundleOf(recipe, data, kept, rules);
  progress('Rules', 1, 1);

  const rivals = [
    kept === whole
      ? { name: `its ${essentials.length} essential features`, fit: lean }
      : { name: `all ${table.declared.features.length} features`, fit: whole },
    ...(conventional ? [{ name: 'no temporal features', fit: conventional }] : []),
  ].map(({ name, fit }) => ({ name, auroc: fit.auroc, bundle: bundleOf(recipe, data, fit) }));
  // An early warning is scored in place, and never starts the engine.
  const engine = startEngine({ device: 'cpu' });
  const reports = await heldOutReports(bundle, cohorts, { engine, progress, environment, rivals, settings, nameOf });
  const tested = recipe.groupTable ? rows.filter(({ split }) => split === 'held_out') : [];
  const groups = groupTable(trials[0]!, table, tested, { warning, seed, environment, panels, progress });

  const record = {
    recipe: { ...recipe, library: undefined },
    people: data.people,
    rows: table.y.length,
    borrowedRows: table.outsiders?.y.length ?? 0,
    attrition: read.map(({ attrition }) => attrition),
    search: searched,
    chosen: trials.map(describeTrial),
    outOfFold: [
      ...blends
        .filter(({ candidates }, index) => index === 0 || candidates.length === 1)
        .map(({ candidates, auroc }) => ({ name: candidates.map(({ name }) => name).join(' + '), auroc })),
      ...rivals.map(({ name, auroc }) => ({ name, auroc })),
    ],
    elimination: { path, essential: essentials.map(({ name }) => name) },
    rules: mined,
    groups,
    reports,
    notes: data.notes,
  };
  return { bundle, record };
}
