import type { AuditBundle, Cuts, MainLabel } from '../../bundle/code-audit.js';
import type { Lookback } from '../../features/feature.js';
import { fitRanges } from '../../features/ranges.js';
import { companionFeatures } from '../../features/stay/companions.js';
import { meetsNeeds, usualNeeds } from '../../features/stay/needs.js';
import { STAY_LOOKBACK_DAYS, stayOf } from '../../features/stay/stay.js';
import { stayExtent, type StayView, viewStay } from '../../features/view.js';
import { createEncoder } from '../../features/vocabulary.js';
import { AS_FITTED, calibrate, fitLogOdds } from '../../learners/calibration.js';
import { addOutcome, noOutcomes, type Outcomes } from '../../learners/outcomes.js';
import { seededRandom } from '../../learners/random.js';
import { usualMeaning } from '../../scoring/code-audit/labels.js';
import { predictorsOf } from '../../scoring/code-audit/scorer.js';
import type { AuditExample } from '../../tasks/code-audit.js';
import { buildDesign, rounded } from '../design.js';
import { timesOdds } from '../memory/drawn.js';
import type { NetworkRun } from '../networks.js';
import { shifted } from '../recalibrate/refit.js';
import { countRows, fitAssociation } from './associations.js';
import { clinicalLearner } from './clinical.js';
import { foldsByPerson } from './folds.js';
import { type Fitted, isStay } from './learner.js';
import { paperLearner } from './paper.js';
import { type AuditRecipe, codesOf, inputsOf, surveysOf } from './recipe.js';
import { missingCut, unsupportedCut } from './thresholds.js';

/** A visit, scored by a model that was fitted without its person. */
interface Check extends Omit<StayView, 'features'> {
  readonly example: AuditExample;
  readonly margins: ArrayLike<number>;
}

export interface AuditFit {
  readonly bundle: AuditBundle;
  /** For each training example of a cohort with no `tuning` split, its calibrated probabilities by label. */
  readonly outOfFold: ReadonlyMap<AuditExample, readonly number[]>;
}

const LIFETIME_DAYS = 120 * 365;
const LOOKBACK: Lookback = {
  diagnosis: LIFETIME_DAYS,
  measurement: STAY_LOOKBACK_DAYS,
  drug: STAY_LOOKBACK_DAYS,
  procedure: STAY_LOOKBACK_DAYS,
};
const MAX_TREATMENTS = 60;
const MIN_PEOPLE_PER_DRUG = 20;

/** The training examples of the cohorts that have no `tuning` examples. Folds stand in for those. */
export function withoutTuning(examples: readonly AuditExample[]): AuditExample[] {
  const tuned = new Set(examples.filter(({ split }) => split === 'tuning').map(({ cohort }) => cohort));
  return examples.filter(({ split, cohort, isExtra }) => split === 'train' && !isExtra && !tuned.has(cohort));
}

/**
 * Fits the main labels on `train`. Calibration and thresholds are on `tuning` or out of fold, for stays apart. `odds` are
 * the factors by which a draw raised each label's in `train`.
 */
export async function fitCodeAudit(
  examples: readonly AuditExample[],
  recipe: AuditRecipe,
  run: NetworkRun,
  odds: readonly number[] = [],
): Promise<AuditFit> {
  const inputs = inputsOf(recipe);
  const train = examples.filter(({ split }) => split === 'train');
  const learn = inputs === 'paper' ? paperLearner(train, recipe, run) : clinicalLearner(train, recipe);

  function check(fitted: Fitted, some: readonly AuditExample[]): Check[] {
    const [encoder, predictors] = [createEncoder(fitted.columns), predictorsOf(fitted, fitted.columns)];
    return some.map((example) => {
      const { features, ...view } = viewStay(example.timeline, example, inputs);
      return { ...view, example, margins: predictors[view.stratum].margins(encoder.encode(features)) };
    });
  }
  const folded = withoutTuning(examples);
  const folds = foldsByPerson(folded, recipe.folds, recipe.seed);
  let outOfFold: Check[] = [];
  for (const fold of new Set(folds.values())) {
    run.progress('Fitting folds', fold, recipe.folds);
    const fitted = await learn(({ timeline }) => folds.get(timeline) !== fold, `Fold ${fold + 1}`);
    outOfFold = outOfFold.concat(
      check(
        fitted,
        folded.filter(({ timeline }) => folds.get(timeline) === fold),
      ),
    );
  }
  run.progress('Fitting folds', recipe.folds, recipe.folds);
  const fitted = await learn(() => true, 'Network');
  const checks = outOfFold.concat(
    check(
      fitted,
      examples.filter(({ split }) => split === 'tuning'),
    ),
  );

  const surveys = surveysOf(recipe);
  const specs = Object.entries(recipe.labels);
  const settings = [0, 1].map((stratum) => checks.filter((one) => one.stratum === stratum));
  const curves = specs.flatMap((_, label) => {
    const [outpatient, stay] = settings.map((own) => fitLogOdds(outcomesOf(own, label)));
    // Class weights and votes are not log-odds, so there the other setting's curve is better than none.
    const fallback =
      (inputs === 'paper' ? (outpatient ?? stay) : undefined) ?? shifted(AS_FITTED, -Math.log(odds[label] ?? 1));
    return [outpatient ?? fallback, stay ?? fallback];
  });
  const treatments = treatmentsOf(train, specs.length, recipe.seed);

  const labels = specs.map(([code, spec], label): MainLabel => {
    const needs = spec.needs ?? usualNeeds(code);
    function cutsIn(stratum: number): Cuts {
      const { missing: above, unsupported: below, minVisits } = recipe.thresholds;
      const scale = (margin: number): number => calibrate(curves[2 * label + stratum]!, margin);
      const own = settings[stratum]!;
      const coded = own.filter(({ example, stay }) => !surveys.includes(example.cohort) && meetsNeeds(stay, needs));
      const missing = missingCut(outcomesOf(own, label, scale), above, minVisits);
      const unsupported = unsupportedCut(outcomesOf(coded, label, scale), below, minVisits);
      return { ...(missing && { missing }), ...(unsupported && { unsupported }) };
    }
    const known = train.filter(({ truth }) => truth[label] !== undefined);
    const usual = usualMeaning(code);
    return {
      code,
      name: spec.name ?? usual.name,
      codes: codesOf(spec) ?? usual.codes,
      labelFolder: spec.folder,
      isCoded: spec.codes !== undefined,
      needs,
      curves: [2 * label, 2 * label + 1],
      prevalence: rounded(
        timesOdds(known.filter(({ truth }) => truth[label]).length / known.length, 1 / (odds[label] ?? 1)),
      ),
      thresholds: [cutsIn(0), cutsIn(1)],
      treatedBy: treatments[label]!,
    };
  });

  const extents = [false, true].map((inStay) =>
    train.filter((example) => isStay(example) === inStay).map((example) => stayExtent(example.timeline, example.at)),
  );
  const { columns, ...weights } = fitted;
  const about = { task: 'code-audit' as const, starter: false, cohorts: [], surveys, inputs, learner: recipe.learner };
  return {
    bundle: {
      ...weights,
      description: { ...about, lookbackDays: LOOKBACK, ranges: fitRanges(...extents), labels, curves, columns },
    },
    outOfFold: new Map(
      outOfFold.map(({ example, margins, stratum }) => [
        example,
        specs.map((_, label) => calibrate(curves[2 * label + stratum]!, margins[label]!)),
      ]),
    ),
  };
}

function outcomesOf(checks: readonly Check[], label: number, scale = (margin: number) => margin): Outcomes {
  const outcomes = noOutcomes();
  for (const { example, margins } of checks) {
    if (example.truth[label] !== undefined) addOutcome(outcomes, scale(margins[label]!), example.truth[label]);
  }
  return outcomes;
}

/** By label, the drugs that go with it once age, sex and the other drugs are allowed for. */
function treatmentsOf(examples: readonly AuditExample[], labels: number, seed: number): Record<string, number>[] {
  const design = buildDesign(examples, {
    view: ({ timeline, at, visit }) => ({ features: companionFeatures(stayOf(timeline, at, visit), []) }),
    isWanted: ({ kind }) => kind !== 'diagnosis',
    minPeople: MIN_PEOPLE_PER_DRUG,
  });
  return Array.from({ length: labels }, (_, label) => {
    const rowsWith = (value: boolean): number[] =>
      [...examples.keys()].filter((row) => examples[row]!.truth[label] === value);
    const [positives, negatives] = [rowsWith(true), rowsWith(false)];
    const totals = countRows(design.x, positives.concat(negatives));
    const task = { positives, negatives, totals, mayRead: () => true, maxFeatures: MAX_TREATMENTS };
    return fitAssociation(design, task, seededRandom(seed)).treatedBy;
  });
}
