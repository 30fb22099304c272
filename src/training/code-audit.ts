import type { AuditBundle, AuditDescription } from '../bundle/format.js';
import type { Lookback } from '../features/feature.js';
import { fitRanges } from '../features/ranges.js';
import { STAY_LOOKBACK_DAYS } from '../features/stay/stay.js';
import { type StayView, viewStay } from '../features/view.js';
import { AS_FITTED, calibrate, fitLogOdds } from '../learners/calibration.js';
import { fitLogistic } from '../learners/logistic.js';
import { addOutcome, noOutcomes } from '../learners/outcomes.js';
import { createPredictor, type LinearWeights } from '../learners/predictor.js';
import { sample, seededRandom } from '../learners/random.js';
import { rowOf, stackRows, submatrix } from '../learners/sparse.js';
import { ForechartError } from '../platform/errors.js';
import type { AuditExample } from '../tasks/code-audit.js';
import type { Example } from '../tasks/task.js';
import { buildDesign, type Design, rounded } from './design.js';
import type { Progress } from './progress.js';
import type { AuditLabel, AuditRecipe } from './recipe.js';

export interface AuditFit extends AuditBundle {
  /** For each example, calibrated probabilities by label from a model that was fitted without its person. */
  readonly outOfFold: readonly ArrayLike<number>[];
}

const LIFETIME_DAYS = 120 * 365;
const LOOKBACK: Lookback = {
  diagnosis: LIFETIME_DAYS,
  measurement: STAY_LOOKBACK_DAYS,
  drug: STAY_LOOKBACK_DAYS,
  procedure: STAY_LOOKBACK_DAYS,
};
const MIN_PEOPLE_PER_FEATURE = 3;
/** How `stayFeatures` names a stay's second copy of each feature. Alone, it is the stays' own intercept. */
const STAY_PREFIX = 'stay:';
const STAY_INTERCEPT_PENALTY = 0.1;

/** One logistic model a label, calibrated on out-of-fold scores, for hospital stays apart from other visits. */
export function fitCodeAudit(examples: readonly AuditExample[], recipe: AuditRecipe, progress: Progress): AuditFit {
  const labels = Object.entries(recipe.labels);
  const prevalences = labels.map(([code, { folder }], label) =>
    prevalenceOf(examples, label, `${code} (tasks/${folder})`),
  );
  const view = (example: Example): StayView => viewStay(example.timeline, example);
  const design = buildDesign(examples, { view, isWanted: () => true, minPeople: MIN_PEOPLE_PER_FEATURE });
  const occasions = examples.map((example) => {
    const { stratum, extent } = view(example);
    return { stratum, extent };
  });
  const strata = occasions.map(({ stratum }) => stratum);

  const folds = assignFolds(examples, recipe);
  const margins: Float64Array[] = [];
  for (let fold = 0; fold < recipe.folds; fold++) {
    progress('Fitting folds', fold, recipe.folds + 1);
    const weights = fitLabels(design, examples, recipe, (row) => folds[row] !== fold);
    const predictor = createPredictor(weights, new Float64Array(design.columns.length));
    folds.forEach((own, row) => {
      if (own === fold) margins[row] = predictor.margins(rowOf(design.x, row));
    });
  }
  const weights = fitLabels(design, examples, recipe, () => true);
  progress('Fitting folds', recipe.folds + 1, recipe.folds + 1);

  const curves = labels.flatMap((_, label) => {
    const groups = [noOutcomes(), noOutcomes()];
    examples.forEach(({ truth }, row) => {
      if (truth[label] !== undefined) addOutcome(groups[strata[row]!]!, margins[row]![label]!, truth[label]);
    });
    return groups.map((group) => fitLogOdds(group) ?? AS_FITTED);
  });
  const description: AuditDescription = {
    task: 'code-audit',
    starter: false,
    cohorts: [],
    lookbackDays: LOOKBACK,
    ranges: fitRanges(
      ...[0, 1].map((stratum) => occasions.flatMap(({ extent }, row) => (strata[row] === stratum ? [extent] : []))),
    ),
    labels: labels.map(([code, { folder }], label) => ({
      code,
      labelFolder: folder,
      curves: [2 * label, 2 * label + 1],
      prevalence: rounded(prevalences[label]!),
    })),
    curves,
    // With no background, SHAP values are taken against zeros: a chart in which everything is usual or unmeasured.
    columns: design.columns.map(({ name }) => ({ name })),
  };
  const outOfFold = margins.map((byLabel, row) =>
    byLabel.map((margin, label) => calibrate(curves[2 * label + strata[row]!]!, margin)),
  );
  return { description, weights, outOfFold };
}

function fitLabels(
  { x, columns }: Design,
  examples: readonly AuditExample[],
  recipe: AuditRecipe,
  includes: (row: number) => boolean,
): LinearWeights {
  const fits = Object.values(recipe.labels).map((spec, label) => {
    const priors = columns.map(({ name }) => priorOf(name, spec, recipe));
    const indices = [...columns.keys()].filter((column) => priors[column]);
    const rows = [...examples.keys()].filter((row) => includes(row) && examples[row]!.truth[label] !== undefined);
    const y = Uint8Array.from(rows, (row) => Number(examples[row]!.truth[label]));
    const { intercept, weights } = fitLogistic(
      { x: submatrix(x, rows, indices), y, weights: new Float64Array(rows.length).fill(1) },
      {
        penalties: indices.map((column) => priors[column]!.penalty),
        priorMeans: indices.map((column) => priors[column]!.mean),
        coupledColumns: indices.length,
      },
    );
    return { intercept, indices, values: weights };
  });
  return {
    kind: 'linear',
    coefficients: stackRows(fits.length, columns.length, (label) => fits[label]!),
    intercepts: Float32Array.from(fits, ({ intercept }) => intercept),
  };
}

/**
 * A few hundred stays would find patterns in anything, so a label reads only the features that its recipe names.
 * Undefined leaves the feature out.
 */
function priorOf(
  name: string,
  { features = { '': 0 } }: AuditLabel,
  { penalties }: AuditRecipe,
): { mean: number; penalty: number } | undefined {
  if (name === STAY_PREFIX) return { mean: 0, penalty: STAY_INTERCEPT_PENALTY };
  const isStayCopy = name.startsWith(STAY_PREFIX);
  const named = Object.entries(features).find(([start]) => name.startsWith(start, isStayCopy ? STAY_PREFIX.length : 0));
  return named && (isStayCopy ? { mean: 0, penalty: penalties.stay } : { mean: named[1], penalty: penalties.shared });
}

/** Deals each cohort's people round the folds, so that a small cohort is spread evenly too. */
function assignFolds(examples: readonly AuditExample[], { folds, seed }: AuditRecipe): number[] {
  const random = seededRandom(seed);
  const foldOf = new Map(
    [...new Set(examples.map(({ cohort }) => cohort))].flatMap((cohort) => {
      const people = [...new Set(examples.filter((e) => e.cohort === cohort).map(({ timeline }) => timeline))];
      return sample(people, people.length, random).map((person, index) => [person, index % folds] as const);
    }),
  );
  return examples.map(({ timeline }) => foldOf.get(timeline)!);
}

function prevalenceOf(examples: readonly AuditExample[], label: number, name: string): number {
  const known = examples.filter(({ truth }) => truth[label] !== undefined);
  const positives = known.filter(({ truth }) => truth[label]).length;
  if (known.length === 0) {
    const remedy = 'Add a cohort that has them, or take it out of the recipe';
    throw new ForechartError('cannot-train', `No training person has labels for ${name}. ${remedy}`);
  }
  if (positives === 0 || positives === known.length) {
    const message = `All ${known.length} training labels for ${name} are ${positives > 0}: with one class there is nothing to learn`;
    throw new ForechartError('cannot-train', message);
  }
  return positives / known.length;
}
