// SCOPE: a model for each label, over windows that a pilot chooses.

import { auroc } from '../../evaluation/metrics.js';
import type { Lookback } from '../../features/feature.js';
import { SEASON, WHOLE_CHART } from '../../features/next-visit.js';
import { createEncoder } from '../../features/vocabulary.js';
import { addOutcome, noOutcomes } from '../../learners/outcomes.js';
import type { Weights } from '../../learners/predictor.js';
import { sample, seededRandom } from '../../learners/random.js';
import { predictorOf } from '../../scoring/margins.js';
import { type NextVisitExample, nextVisitExamples } from '../../tasks/next-visit.js';
import { buildDesign, type Design, type DesignColumn } from '../design.js';
import type { People } from '../splits.js';
import { type Rows, viewOf } from './data.js';
import { fitOneVsAll, type Target } from './one-vs-all.js';
import type { NextVisitRecipe } from './recipe.js';

/** Windows are compared on a pilot: a sample of people, and labels spread over the commoner half. */
const PILOT = { labels: 32, people: 6000 };

export function targetsOf(examples: readonly NextVisitExample[], labels: readonly string[]): Target[] {
  const targets = labels.map((category) => ({ category, positives: [] as number[] }));
  examples.forEach(({ positives }, row) => positives.forEach((label) => targets[label]!.positives.push(row)));
  return targets;
}

export function fitScope(
  examples: readonly NextVisitExample[],
  targets: readonly Target[],
  lookback: Lookback,
  recipe: NextVisitRecipe,
  onLabel: (done: number) => void = () => undefined,
): { design: Design; weights: Weights } {
  onLabel(0);
  const ownTokens = new Set(targets.map(({ category }) => `ICD10CM/${category}`));
  function isWanted({ name, aspect, kind }: DesignColumn): boolean {
    if (kind === undefined) return (name !== WHOLE_CHART && name !== SEASON) || recipe.wholeChart;
    const aspects = [
      ...(recipe.features[kind]?.aspects ?? []),
      ...(ownTokens.has(name) ? recipe.features.diagnosis.ownAspects : []),
    ];
    return aspects.some((wanted) => wanted === aspect);
  }
  const design = buildDesign(examples, {
    view: (example) => ({ features: viewOf({ lookback }, example).features() }),
    isWanted,
    minPeople: recipe.minPeoplePerFeature,
  });
  return { design, weights: fitOneVsAll(design, targets, recipe, onLabel) };
}

/** Returns a function that gives a lookback's mean AUROC on the tuning people. */
export function pilot(people: People, rows: Rows, recipe: NextVisitRecipe): (lookback: Lookback) => number {
  const { labels } = rows;
  const random = seededRandom(recipe.seed);
  const train = nextVisitExamples(sample(people.train, PILOT.people, random), labels);
  const tuning = nextVisitExamples(sample(people.tuning, PILOT.people, random), labels);
  const counts = targetsOf(rows.train, labels).map(({ positives }) => positives.length);
  const stride = Math.max(1, Math.floor(labels.length / 2 / PILOT.labels));
  const chosen = [...labels.keys()]
    .sort((a, b) => counts[b]! - counts[a]!)
    .filter((_, rank) => rank % stride === 0)
    .slice(0, PILOT.labels)
    .sort((a, b) => a - b);
  const targets = targetsOf(train, labels).filter((_, label) => chosen.includes(label));
  return (lookback) => {
    const { design, weights } = fitScope(train, targets, lookback, recipe);
    const [encoder, predictor] = [createEncoder(design.columns), predictorOf(weights, design.columns)];
    const outcomes = chosen.map(noOutcomes);
    for (const example of tuning) {
      const margins = predictor.margins(encoder.encode(viewOf({ lookback }, example).features()));
      chosen.forEach((label, i) => addOutcome(outcomes[i]!, margins[i]!, example.positives.includes(label)));
    }
    return outcomes.reduce((sum, label) => sum + (auroc(label) ?? 0.5), 0) / outcomes.length;
  };
}
