import type { Bundle, Description } from '../bundle/format.js';
import { auroc } from '../evaluation/metrics.js';
import type { Lookback } from '../features/feature.js';
import { WHOLE_CHART } from '../features/next-visit.js';
import { fitRanges } from '../features/ranges.js';
import { type ChartView, viewChart } from '../features/view.js';
import { createEncoder } from '../features/vocabulary.js';
import { fitIsotonic } from '../learners/calibration.js';
import { addOutcome, noOutcomes, type Outcomes } from '../learners/outcomes.js';
import { createPredictor, type Weights } from '../learners/predictor.js';
import { sample, seededRandom } from '../learners/random.js';
import { columnMeans } from '../learners/sparse.js';
import { ForechartError } from '../platform/errors.js';
import { commonCategories, type NextVisitExample, nextVisitExamples } from '../tasks/next-visit.js';
import type { Example } from '../tasks/task.js';
import { EVENT_KINDS, type Timeline } from '../timeline/timeline.js';
import { buildDesign, type Design, type DesignColumn, rounded } from './design.js';
import { fitOneVsAll, type Target } from './one-vs-all.js';
import type { Progress } from './progress.js';
import type { NextVisitRecipe } from './recipe.js';
import { chooseWindows, type WindowTrial } from './windows.js';

export interface NextVisitFit extends Bundle {
  readonly windowTrials: readonly WindowTrial[];
  readonly trainingRows: number;
}

/** People to fit on, and other people to choose windows and calibrate on. */
export interface People {
  readonly train: readonly Timeline[];
  readonly tuning: readonly Timeline[];
}

interface Fitted {
  readonly lookback: Lookback;
  readonly design: Design;
  readonly weights: Weights;
}

/** Windows are compared on a pilot: a sample of people, and labels spread over the commoner half. */
const PILOT = { labels: 32, people: 6000 };

/** Fits SCOPE. The caller adds where the data came from. */
export function fitNextVisit(people: People, recipe: NextVisitRecipe, progress: Progress): NextVisitFit {
  const labels = commonCategories(people.train, recipe.minPeoplePerLabel);
  const train = nextVisitExamples(people.train, labels);
  const tuning = nextVisitExamples(people.tuning, labels);
  const targets = targetsOf(train, labels);
  assertLearnable(people, { train, tuning }, targets, recipe);

  const { lookback, trials } = chooseWindows(people.train, recipe, pilot(people, targets, recipe), progress);
  const fitted = fit(train, targets, lookback, recipe, (done) => progress('Fitting labels', done, labels.length));

  progress('Calibrating', 0, 1);
  const pooled = recipe.calibration === 'pooled';
  const groups = Array.from({ length: pooled ? 2 : labels.length }, noOutcomes);
  collectOutcomes(fitted, tuning, (label, view) => groups[pooled ? view.stratumOf(labels[label]!) : label]!);
  // Tuning people may have no recurring diagnosis at all, or no new one.
  const curves = groups.map((group) => fitIsotonic(isEmpty(group) ? groups.find((g) => !isEmpty(g))! : group));
  progress('Calibrating', 1, 1);

  const { design, weights } = fitted;
  const means = columnMeans(design.x);
  const firstTimes = countFirstTimes(train, labels.length);
  const kinds = EVENT_KINDS.filter((kind) => kind === 'diagnosis' || design.columns.some((c) => c.kind === kind));
  const description: Description = {
    task: 'next-visit',
    starter: false,
    cohorts: [],
    lookbackDays: Object.fromEntries(kinds.map((kind) => [kind, lookback[kind]])),
    ranges: fitRanges(design.extents),
    labels: targets.map(({ category, positives }, label) => ({
      code: category,
      curves: pooled ? [0, 1] : [label, label],
      prevalence: rounded(positives.length / train.length),
      newPrevalence: rounded(firstTimes[label]! / train.length),
    })),
    curves,
    columns: design.columns.map(({ name, aspect, standard }, j) => ({
      name,
      aspect,
      standard,
      background: Number(means[j]!.toPrecision(4)),
    })),
  };
  return { description, weights, windowTrials: trials, trainingRows: train.length };
}

function fit(
  examples: readonly NextVisitExample[],
  targets: readonly Target[],
  lookback: Lookback,
  recipe: NextVisitRecipe,
  onLabel: (done: number) => void = () => undefined,
): Fitted {
  onLabel(0);
  const ownTokens = new Set(targets.map(({ category }) => `ICD10CM/${category}`));
  function isWanted({ name, aspect, kind }: DesignColumn): boolean {
    if (kind === undefined) return name !== WHOLE_CHART || recipe.wholeChart;
    const aspects = [
      ...recipe.features[kind]!.aspects,
      ...(ownTokens.has(name) ? recipe.features.diagnosis.ownAspects : []),
    ];
    return aspects.some((wanted) => wanted === aspect);
  }
  const view = (example: Example): ChartView => viewChart('next-visit', lookback, example.timeline, example);
  const design = buildDesign(examples, { view, isWanted, minPeople: recipe.minPeoplePerFeature });
  return { lookback, design, weights: fitOneVsAll(design, targets, recipe, onLabel) };
}

/** Scores the examples, and files each label's margin where `groupOf` says. */
function collectOutcomes(
  { lookback, design, weights }: Fitted,
  examples: readonly NextVisitExample[],
  groupOf: (label: number, view: ChartView) => Outcomes,
): void {
  const encoder = createEncoder(design.columns);
  const predictor = createPredictor(weights, new Float64Array(design.columns.length));
  for (const example of examples) {
    const view = viewChart('next-visit', lookback, example.timeline, example);
    const margins = predictor.margins(encoder.encode(view.features));
    for (let label = 0; label < margins.length; label++) {
      addOutcome(groupOf(label, view), margins[label]!, example.positives.includes(label));
    }
  }
}

/** Returns a function that gives a lookback's mean AUROC on the tuning people. */
function pilot(people: People, targets: readonly Target[], recipe: NextVisitRecipe): (lookback: Lookback) => number {
  const random = seededRandom(recipe.seed);
  const labels = targets.map(({ category }) => category);
  const train = nextVisitExamples(sample(people.train, PILOT.people, random), labels);
  const tuning = nextVisitExamples(sample(people.tuning, PILOT.people, random), labels);
  const stride = Math.max(1, Math.floor(labels.length / 2 / PILOT.labels));
  const chosen = [...targets.keys()]
    .sort((a, b) => targets[b]!.positives.length - targets[a]!.positives.length)
    .filter((_, rank) => rank % stride === 0)
    .slice(0, PILOT.labels);
  const pilotTargets = targetsOf(train, labels).filter((_, label) => chosen.includes(label));
  const pilotTuning = tuning.map((example) => ({
    ...example,
    positives: example.positives.map((label) => pilotTargets.findIndex(({ category }) => category === labels[label])),
  }));
  return (lookback) => {
    const outcomes = pilotTargets.map(noOutcomes);
    collectOutcomes(fit(train, pilotTargets, lookback, recipe), pilotTuning, (label) => outcomes[label]!);
    return outcomes.reduce((sum, label) => sum + (auroc(label) ?? 0.5), 0) / outcomes.length;
  };
}

function targetsOf(examples: readonly NextVisitExample[], labels: readonly string[]): Target[] {
  const targets = labels.map((category) => ({ category, positives: [] as number[] }));
  examples.forEach(({ positives }, row) => positives.forEach((label) => targets[label]!.positives.push(row)));
  return targets;
}

function countFirstTimes(examples: readonly NextVisitExample[], labels: number): Int32Array {
  const counts = new Int32Array(labels);
  for (const example of examples) {
    const earlier = example.earlier();
    for (const label of example.positives) if (!earlier.some((day) => day.includes(label))) counts[label]!++;
  }
  return counts;
}

function assertLearnable(
  people: People,
  examples: Record<keyof People, readonly NextVisitExample[]>,
  targets: readonly Target[],
  recipe: NextVisitRecipe,
): void {
  const refuse = (message: string): never => {
    throw new ForechartError('cannot-train', message);
  };
  if (targets.length === 0) {
    refuse(
      `No diagnosis category is shared by ${recipe.minPeoplePerLabel} of the ${people.train.length} training people. ` +
        "Add people, map their codes, or lower the recipe's minPeoplePerLabel",
    );
  }
  for (const split of ['train', 'tuning'] as const) {
    if (examples[split].length === 0) refuse(`Nobody in ${split} has diagnoses on two days, so there is no next visit`);
  }
  if (targets.every(({ positives }) => positives.length === 0 || positives.length === examples.train.length)) {
    refuse('Every training visit has the same diagnoses: with one class there is nothing to learn');
  }
}

const isEmpty = ({ positives, negatives }: Outcomes): boolean => positives.length + negatives.length === 0;
