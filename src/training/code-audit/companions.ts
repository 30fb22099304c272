// A model for each other category: how likely it is, given the visit's drugs and the patient's other diagnoses.

import type { AuditBundle, Companion, Cuts } from '../../bundle/code-audit.js';
import type { Feature } from '../../features/feature.js';
import { companionFeatures } from '../../features/stay/companions.js';
import { stayOf } from '../../features/stay/stay.js';
import { createEncoder } from '../../features/vocabulary.js';
import { AS_FITTED, calibrate, type Curve, fitLogOdds } from '../../learners/calibration.js';
import { addOutcome, noOutcomes, type Outcomes } from '../../learners/outcomes.js';
import { createPredictor } from '../../learners/predictor.js';
import { seededRandom } from '../../learners/random.js';
import { usualMeaning } from '../../scoring/code-audit/labels.js';
import type { Cohort } from '../../sources/population/cohort.js';
import { companionExamples, ownDiagnoses } from '../../tasks/code-audit.js';
import type { Example } from '../../tasks/task.js';
import { categoryOf, compareText } from '../../timeline/timeline.js';
import { buildDesign, countPeople, rounded } from '../design.js';
import type { Progress } from '../progress.js';
import { splitPeople } from '../splits.js';
import { countRows, fitAssociation } from './associations.js';
import { linearWeights } from './learner.js';
import type { AuditRecipe } from './recipe.js';
import { missingCut } from './thresholds.js';

const MIN_PEOPLE_PER_TOKEN = 20;
/** The fewest visits at or above a threshold. */
export const MIN_COMPANION_VISITS = 10;

interface Coded extends Example {
  readonly features: readonly Feature[];
  readonly categories: ReadonlySet<string>;
}

function coded(example: Example): Coded {
  const { timeline, at, visit } = example;
  const own = ownDiagnoses(timeline, example, Infinity);
  const categories = new Set(own.map(({ code }) => categoryOf(code)));
  return { ...example, categories, features: companionFeatures(stayOf(timeline, at, visit), own) };
}

/** `stays` are other coded stays, which the model does not learn from. They say whether it holds in a hospital. */
export function withCompanions(
  bundle: AuditBundle,
  cohorts: readonly Cohort[],
  stays: readonly Example[],
  recipe: AuditRecipe,
  progress: Progress,
): AuditBundle {
  const { minPeople, maxFeatures, precision, kin } = recipe.companions!;
  const { people } = splitPeople(cohorts, recipe.seed);
  const examples = people.train.flatMap(companionExamples).map(coded);
  const design = buildDesign(examples, {
    view: (example) => example,
    isWanted: () => true,
    minPeople: MIN_PEOPLE_PER_TOKEN,
  });

  const taken = new Set(bundle.description.labels.flatMap(({ code, codes = [] }) => [`ICD10CM/${code}`, ...codes]));
  const codes = [...countPeople(examples, (row) => examples[row]!.categories)]
    .flatMap(([code, count]) => (count >= minPeople && !taken.has(`ICD10CM/${code}`) ? code : []))
    .sort(compareText);
  if (codes.length === 0) return bundle;
  const tokensOf = (code: string): string[] =>
    [...new Set([code, ...kin.filter((group) => group.includes(code)).flat()])].map((one) => `ICD10CM/${one}`);

  const totals = countRows(design.x, examples.keys());
  const random = seededRandom(recipe.seed);
  const fits = codes.map((code, done) => {
    progress('Fitting companions', done + 1, codes.length);
    const [positives, negatives]: [number[], number[]] = [[], []];
    examples.forEach(({ categories }, row) => (categories.has(code) ? positives : negatives).push(row));
    const barred = tokensOf(code);
    const task = { positives, negatives, totals, maxFeatures, mayRead: (name: string) => !barred.includes(name) };
    return { ...fitAssociation(design, task, random), prevalence: rounded(positives.length / examples.length) };
  });

  const used = [...new Set(fits.flatMap(({ indices }) => Array.from(indices)))].sort((a, b) => a - b);
  const columns = used.map((column) => ({ name: design.columns[column]!.name }));
  const renumbered = fits.map((fit) => ({
    ...fit,
    indices: Array.from(fit.indices, (column) => used.indexOf(column)),
  }));
  const weights = linearWeights(renumbered, columns.length);
  const [encoder, predictor] = [createEncoder(columns), createPredictor(weights, new Float64Array(columns.length))];

  function marginsByLabel(some: readonly Example[]): Outcomes[] {
    const outcomes = codes.map(noOutcomes);
    for (const { features, categories } of some.map(coded)) {
      predictor
        .margins(encoder.encode(features))
        .forEach((margin, i) => addOutcome(outcomes[i]!, margin, categories.has(codes[i]!)));
    }
    return outcomes;
  }
  const tuning = people.tuning.flatMap(companionExamples);
  const isStay = ({ visit }: Example): boolean => visit?.code === 'Visit/IP';
  const overall = marginsByLabel(tuning);
  const bySetting = [tuning.filter((one) => !isStay(one)), [...tuning.filter(isStay), ...stays]].map(marginsByLabel);

  const companions = codes.map((code, i): Companion => {
    const curve = compact(fitLogOdds(overall[i]!) ?? AS_FITTED);
    const cutsIn = (setting: number): Cuts => {
      const { positives, negatives } = bySetting[setting]![i]!;
      const calibrated = (margins: number[]): number[] => margins.map((margin) => calibrate(curve, margin));
      const outcomes = { positives: calibrated(positives), negatives: calibrated(negatives) };
      const missing = missingCut(outcomes, { precision }, MIN_COMPANION_VISITS);
      return missing ? { missing } : {};
    };
    const { prevalence, treatedBy } = fits[i]!;
    return {
      code,
      name: usualMeaning(code).name,
      codes: tokensOf(code),
      prevalence,
      curve,
      thresholds: [cutsIn(0), cutsIn(1)],
      treatedBy,
    };
  });
  return {
    ...bundle,
    description: { ...bundle.description, companions, companionColumns: columns },
    companions: weights,
  };
}

function compact({ margins, logOdds }: Curve): Curve {
  return { margins: margins.map(rounded), logOdds: logOdds.map(rounded) };
}
