import type { Bundle } from '../bundle/format.js';
import { addOutcome, noOutcomes, type Outcomes } from '../learners/outcomes.js';
import { createScorer } from '../scoring/scorer.js';
import { type NextVisitExample, nextVisitExamples } from '../tasks/next-visit.js';
import type { Timeline } from '../timeline/timeline.js';
import { auroc, type Band, calibrationBands, mean, median, recallAt } from './metrics.js';

/** "New" ranks and scores only the categories that the person never had. A figure with no cases is undefined. */
export interface RankingScores {
  readonly recallAt3?: number;
  readonly recallAt10?: number;
  readonly newRecallAt10?: number;
  readonly medianAuroc?: number;
  readonly newMedianAuroc?: number;
}

export interface NextVisitFigures {
  readonly task: 'next-visit';
  readonly rows: number;
  readonly labels: number;
  readonly model: RankingScores;
  readonly ownHistory: RankingScores;
  readonly mostCommon: RankingScores;
  readonly calibration: { readonly recurring: Band[]; readonly new: Band[] };
}

/** `timesSeen` is, by label, the number of earlier days that had it. */
type Ranker = (example: NextVisitExample, timesSeen: Float64Array) => ArrayLike<number>;

const MIN_POSITIVES_FOR_AUROC = 5;
const RECURRING_EDGES = [0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.75, 1];
const NEW_EDGES = [0, 0.001, 0.003, 0.01, 0.03, 0.1, 1];

/** Scores the model through the path that serves it, beside two baselines that need no model. */
export function evaluateNextVisit(bundle: Bundle, people: readonly Timeline[]): NextVisitFigures {
  const scorer = createScorer(bundle);
  const { labels } = bundle.description;
  const examples = nextVisitExamples(people, scorer.labels);
  const prevalences = labels.map(({ prevalence }) => prevalence);
  const byOwnHistory: Ranker = (example, timesSeen) => {
    const previous = example.earlier().at(-1)!;
    return timesSeen.map((times, j) => times + 2 * Number(previous.includes(j)) + (labels[j]!.newPrevalence ?? 0));
  };
  const model = rank(examples, labels.length, (example) => scorer.score(example.timeline, example).probabilities);
  return {
    task: 'next-visit',
    rows: examples.length,
    labels: labels.length,
    model: model.scores,
    ownHistory: rank(examples, labels.length, byOwnHistory).scores,
    mostCommon: rank(examples, labels.length, () => prevalences).scores,
    calibration: {
      recurring: calibrationBands(model.recurring, RECURRING_EDGES),
      new: calibrationBands(model.firstTime, NEW_EDGES),
    },
  };
}

function rank(
  examples: readonly NextVisitExample[],
  labels: number,
  ranker: Ranker,
): { scores: RankingScores; recurring: Outcomes[]; firstTime: Outcomes[] } {
  const recurring = Array.from({ length: labels }, noOutcomes);
  const firstTime = Array.from({ length: labels }, noOutcomes);
  const [at3, at10, newAt10]: [number[], number[], number[]] = [[], [], []];
  for (const example of examples) {
    const { positives } = example;
    const timesSeen = new Float64Array(labels);
    for (const day of example.earlier()) for (const label of day) timesSeen[label]!++;
    const isNew = (label: number): boolean => timesSeen[label] === 0;
    const scores = ranker(example, timesSeen);
    at3.push(recallAt(3, scores, positives));
    at10.push(recallAt(10, scores, positives));
    if (positives.some(isNew)) newAt10.push(recallAt(10, scores, positives.filter(isNew), isNew));
    for (let label = 0; label < labels; label++) {
      addOutcome((isNew(label) ? firstTime : recurring)[label]!, scores[label]!, positives.includes(label));
    }
  }
  const all = firstTime.map(({ positives, negatives }, label) => ({
    positives: positives.concat(recurring[label]!.positives),
    negatives: negatives.concat(recurring[label]!.negatives),
  }));
  const scores = {
    recallAt3: mean(at3),
    recallAt10: mean(at10),
    newRecallAt10: mean(newAt10),
    medianAuroc: medianAuroc(all),
    newMedianAuroc: medianAuroc(firstTime),
  };
  return { scores, recurring, firstTime };
}

function medianAuroc(byLabel: readonly Outcomes[]): number | undefined {
  const common = byLabel.filter(({ positives }) => positives.length >= MIN_POSITIVES_FOR_AUROC);
  return median(common.flatMap((outcomes) => auroc(outcomes) ?? []));
}
