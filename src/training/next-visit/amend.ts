// Changes to one label of a trained model, which leave every other label's score as it was.

import { isNextVisit, type NextVisitBundle, type NextVisitLabel } from '../../bundle/next-visit.js';
import type { AnyBundle } from '../../bundle/read.js';
import { AS_FITTED, calibrate, type Curve, fitLogOdds } from '../../learners/calibration.js';
import { logit, sigmoid } from '../../learners/logistic.js';
import type { Outcomes } from '../../learners/outcomes.js';
import { ForechartError } from '../../platform/errors.js';
import { scopeJudge } from '../../scoring/next-visit/judges.js';
import { nextVisitScorer } from '../../scoring/next-visit/scorer.js';
import { scoreEach } from '../../scoring/batch.js';
import { nextVisitExamples } from '../../tasks/next-visit.js';
import type { Engine } from '../../tensor/engine.js';
import { icd10cm } from '../../terminology/icd10cm.js';
import { categoryOf, type Timeline } from '../../timeline/timeline.js';
import { storedColumns } from '../design.js';
import type { People } from '../splits.js';
import { groupOutcomes, tuningMargins } from './blend.js';
import { ratesOf, rowsOf } from './data.js';
import type { NextVisitRecipe } from './recipe.js';
import { fitScope, targetsOf } from './scope.js';

/** With fewer cases of either class, a stratum's curve would be mostly noise. */
export const MIN_CASES = 10;

/** What the rows that a label was calibrated on say, for its new or its recurring cases. */
export interface Level {
  readonly code: string;
  readonly stratum: 'new' | 'recurring';
  readonly rows: number;
  readonly observed: number;
  readonly expectedBefore: number;
  /** Missing where there were too few cases, and nothing changed. */
  readonly expectedAfter?: number;
}

export interface Amendment {
  readonly bundle: NextVisitBundle;
  readonly levels: readonly Level[];
}

export function amendable(bundle: AnyBundle): NextVisitBundle {
  if (isNextVisit(bundle)) return bundle;
  const message = `Labels are added and recalibrated in next-visit models, and this is one for ${bundle.description.task}`;
  throw new ForechartError('invalid-input', message);
}

/** Gives the category a logistic model of its own, as SCOPE would, over the bundle's lookback. */
export async function addLabel(
  bundle: NextVisitBundle,
  code: string,
  people: People,
  recipe: NextVisitRecipe,
  engine: Engine,
): Promise<Amendment> {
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
  const data = { lookback, ...forOneLabel(all.tuning, labels, labels.length - 1) };
  const margins = await tuningMargins(await scopeJudge(weights, columns, engine), data);
  const { curves, levels } = fitStrata(
    code,
    groupOutcomes(margins, data, 2, (_, stratum) => stratum),
  );
  if (recipe.sampling.method === 'under-sample' && curves.includes(null)) {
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

/** Corrects the labels' calibrated log-odds on these people. An earlier correction is replaced, not built on. */
export async function recalibrateLabels(
  bundle: NextVisitBundle,
  codes: readonly string[],
  people: readonly Timeline[],
  engine: Engine,
): Promise<Amendment> {
  const { description } = bundle;
  const all = description.labels.map(({ code }) => code);
  const stray = codes.find((code) => !all.includes(code));
  if (stray) {
    throw new ForechartError(
      'invalid-input',
      `The model has no label ${stray}. To add it, use forechart train --add-label`,
    );
  }
  const plain = { ...description, labels: description.labels.map((label) => ({ ...label, local: undefined })) };
  const score = await nextVisitScorer({ ...bundle, description: plain }, engine);
  const examples = nextVisitExamples(people, all);
  const grids = codes.map(() => new Float32Array(examples.length));
  let row = 0;
  for await (const some of scoreEach(examples, (example) => score(example.timeline, example))) {
    for (const [, { probabilities }] of some) {
      codes.forEach((code, i) => (grids[i]![row] = logit(probabilities[all.indexOf(code)]!)));
      row++;
    }
  }

  const labels = [...description.labels];
  const levels = codes.flatMap((code, i) => {
    const label = all.indexOf(code);
    const data = { lookback: description.lookbackDays, ...forOneLabel(examples, all, label) };
    const fit = fitStrata(
      code,
      groupOutcomes(grids[i]!, data, 2, (_, stratum) => stratum),
    );
    if (fit.curves.every((curve) => curve === null)) {
      const counts = fit.levels.map(({ stratum, observed, rows }) => `${observed} ${stratum} cases in ${rows} visits`);
      const message = `These people have ${counts.join(' and ')} of ${code}. Calibration needs ${MIN_CASES} visits with it and ${MIN_CASES} without`;
      throw new ForechartError('cannot-train', message);
    }
    const [forNew, forRecurring] = fit.curves.map((curve, stratum) => curve ?? labels[label]!.local?.[stratum] ?? null);
    labels[label] = { ...labels[label]!, local: [forNew!, forRecurring!] };
    return fit.levels;
  });
  return { levels, bundle: { ...bundle, description: { ...description, labels } } };
}

type Examples = ReturnType<typeof nextVisitExamples>;

function forOneLabel(
  examples: Readonly<Examples>,
  labels: readonly string[],
  label: number,
): { labels: string[]; tuning: Examples } {
  return {
    labels: [labels[label]!],
    tuning: examples.map((example) => ({ ...example, positives: example.positives.includes(label) ? [0] : [] })),
  };
}

function fitStrata(code: string, strata: readonly Outcomes[]): { curves: (Curve | null)[]; levels: Level[] } {
  const curves = strata.map((outcomes) =>
    Math.min(outcomes.positives.length, outcomes.negatives.length) >= MIN_CASES ? fitLogOdds(outcomes)! : null,
  );
  const levels = strata.map(({ positives, negatives }, stratum): Level => {
    const curve = curves[stratum];
    const expected = (toProbability: (logOdds: number) => number): number =>
      positives.concat(negatives).reduce((sum, logOdds) => sum + toProbability(logOdds), 0);
    return {
      code,
      stratum: stratum ? 'recurring' : 'new',
      rows: positives.length + negatives.length,
      observed: positives.length,
      expectedBefore: expected(sigmoid),
      expectedAfter: curve ? expected((logOdds) => calibrate(curve, logOdds)) : undefined,
    };
  });
  return { curves, levels };
}
