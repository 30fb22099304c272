// Adding a label to a trained model, which leaves every other label's score as it was.

import { isNextVisit, type NextVisitBundle, type NextVisitLabel } from '../../bundle/next-visit.js';
import type { AnyBundle } from '../../bundle/read.js';
import { AS_FITTED, fitLogOdds } from '../../learners/calibration.js';
import { ForechartError } from '../../platform/errors.js';
import { scopeJudge } from '../../scoring/next-visit/judges.js';
import type { Engine } from '../../tensor/engine.js';
import { nextVisitExamples } from '../../tasks/next-visit.js';
import { icd10cm } from '../../terminology/icd10cm.js';
import { categoryOf, type Timeline } from '../../timeline/timeline.js';
import { rounded, storedColumns } from '../design.js';
import { timesOdds } from '../memory/drawn.js';
import { type Amendment, levelOf, MIN_CASES, shifted } from '../recalibrate/refit.js';
import type { People } from '../splits.js';
import { groupOutcomes, tuningMargins } from './blend.js';
import { ratesOf, rowsOf } from './data.js';
import type { NextVisitRecipe } from './recipe.js';
import { fitScope, targetsOf } from './scope.js';

export function amendable(bundle: AnyBundle): NextVisitBundle {
  if (isNextVisit(bundle)) return bundle;
  const message = `Labels are added to next-visit models, and this is one for ${bundle.description.task}`;
  throw new ForechartError('invalid-input', message);
}

/**
 * Gives the category a logistic model of its own, as SCOPE would, over the bundle's lookback. `cases` are further training
 * people, drawn for having it, whose visits with it raise its odds by the factor `odds`.
 */
export async function addLabel(
  bundle: NextVisitBundle,
  code: string,
  people: People,
  recipe: NextVisitRecipe,
  engine: Engine,
  { cases = [], odds = 1 }: { cases?: readonly Timeline[]; odds?: number } = {},
): Promise<Amendment<NextVisitBundle>> {
  const { description } = bundle;
  const labels = [...description.labels.map((label) => label.code), code];
  if (labels.indexOf(code) < description.labels.length) {
    throw new ForechartError(
      'invalid-input',
      `The model already has ${code}. To refit its probabilities, use forechart calibrate`,
    );
  }
  if (!icd10cm.has(code)) throw new ForechartError('invalid-input', `${code} is no ICD-10-CM category`);
  const hasIt = ({ events }: Timeline): boolean =>
    events.some((e) => e.kind === 'diagnosis' && categoryOf(e.code) === code);
  const count = people.train.filter(hasIt).length + cases.length;
  if (count < recipe.minPeoplePerLabel) {
    const message = `${count} training people have ${code}, and the recipe's minPeoplePerLabel asks for ${recipe.minPeoplePerLabel}`;
    throw new ForechartError('cannot-train', message);
  }

  const even = rowsOf(people, labels);
  const extras = nextVisitExamples(cases, labels).filter(({ positives }) => positives.includes(labels.length - 1));
  const all = { ...even, train: [...even.train, ...extras] };
  const lookback = description.lookbackDays;
  const targets = targetsOf(all.train, labels).slice(-1);
  if (targets[0]!.positives.length === 0) {
    throw new ForechartError('cannot-train', `No training person has ${code} after their first visit`);
  }
  const { design, weights } = fitScope(all.train, targets, lookback, { ...recipe, learner: ['logistic'] });
  const columns = storedColumns(design.columns, design.x);
  const tuning = all.tuning.map((one) => ({ ...one, positives: one.positives.includes(labels.length - 1) ? [0] : [] }));
  const data = { lookback, labels: [code], tuning };
  const margins = await tuningMargins(await scopeJudge(weights, columns, engine), data);
  const strata = groupOutcomes(margins, data, 2, (_, stratum) => stratum);
  const asFitted = shifted(AS_FITTED, -Math.log(odds));
  const curves = strata.map((outcomes) =>
    Math.min(outcomes.positives.length, outcomes.negatives.length) >= MIN_CASES ? fitLogOdds(outcomes) : undefined,
  );
  const levels = strata.map((outcomes, stratum) =>
    levelOf(code, stratum ? 'recurring' : 'new', outcomes, curves[stratum]),
  );
  if (recipe.sampling.method === 'under-sample' && curves.includes(undefined)) {
    throw new ForechartError(
      'cannot-train',
      `The tuning people have too few cases of ${code} to calibrate an under-sampled model`,
    );
  }

  const first = description.curves.length;
  const rates = ratesOf(all).at(-1)!;
  const thinning = odds === 1 ? 1 : timesOdds(rates.prevalence, 1 / odds) / rates.prevalence;
  const [prevalence, newPrevalence] = [rounded(thinning * rates.prevalence), rounded(thinning * rates.newPrevalence)];
  const label: NextVisitLabel = { code, curves: [first, first + 1], prevalence, newPrevalence, columns };
  return {
    levels,
    bundle: {
      ...bundle,
      added: [...bundle.added, weights],
      description: {
        ...description,
        labels: [...description.labels, label],
        curves: [...description.curves, ...curves.map((curve) => curve ?? asFitted)],
      },
    },
  };
}
