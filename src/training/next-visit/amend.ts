// Adding a label to a trained model, which leaves every other label's score as it was.

import { isNextVisit, type NextVisitBundle, type NextVisitLabel } from '../../bundle/next-visit.js';
import type { AnyBundle } from '../../bundle/read.js';
import { AS_FITTED, fitLogOdds } from '../../learners/calibration.js';
import { ForechartError } from '../../platform/errors.js';
import { scopeJudge } from '../../scoring/next-visit/judges.js';
import type { Engine } from '../../tensor/engine.js';
import { icd10cm } from '../../terminology/icd10cm.js';
import { categoryOf, type Timeline } from '../../timeline/timeline.js';
import { storedColumns } from '../design.js';
import { type Amendment, levelOf, MIN_CASES } from '../recalibrate/refit.js';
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

/** Gives the category a logistic model of its own, as SCOPE would, over the bundle's lookback. */
export async function addLabel(
  bundle: NextVisitBundle,
  code: string,
  people: People,
  recipe: NextVisitRecipe,
  engine: Engine,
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
  const count = people.train.filter(hasIt).length;
  if (count < recipe.minPeoplePerLabel) {
    const message = `${count} training people have ${code}, and the recipe's minPeoplePerLabel asks for ${recipe.minPeoplePerLabel}`;
    throw new ForechartError('cannot-train', message);
  }

  const all = rowsOf(people, labels);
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
  const label: NextVisitLabel = { code, curves: [first, first + 1], ...ratesOf(all).at(-1)!, columns };
  return {
    levels,
    bundle: {
      ...bundle,
      added: [...bundle.added, weights],
      description: {
        ...description,
        labels: [...description.labels, label],
        curves: [...description.curves, ...curves.map((curve) => curve ?? AS_FITTED)],
      },
    },
  };
}
