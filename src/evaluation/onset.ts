import { type OnsetBundle, usualRiskAt } from '../bundle/onset.js';
import { forEachScore, type Outcomes } from '../learners/outcomes.js';
import { scoreEach } from '../scoring/batch.js';
import { modelOf } from '../scoring/model.js';
import type { OnsetExample } from '../tasks/onset/examples.js';
import type { Engine } from '../tensor/engine.js';
import { ageInYears } from '../timeline/timeline.js';
import { pairedBootstrap } from './bootstrap.js';
import { auroc, averagePrecision, mean, outcomesByLabel, type Predictions } from './metrics.js';

export const REPORTED_PERCENTS = [1, 5, 10] as const;

export interface OutcomeFigures {
  readonly label: string;
  readonly rows: number;
  readonly onsets: number;
  readonly auroc?: number;
  readonly auprc?: number;
  readonly expectedOverObserved?: number;
  /** For each of `REPORTED_PERCENTS`. */
  readonly top: readonly { precision: number; recall?: number }[];
}

export interface OnsetFigures {
  readonly task: 'onset';
  readonly rows: number;
  readonly outcomes: readonly OutcomeFigures[];
  /** All outcomes together. */
  readonly expectedOverObserved?: number;
  /** The model, each learner alone, and age alone: AUROC by outcome, and how far the model's mean is above it. */
  readonly comparison: readonly {
    name: string;
    aurocs: (number | undefined)[];
    meanAuroc?: number;
    gain?: ReturnType<typeof pairedBootstrap>;
  }[];
}

export async function predictAll(
  bundle: OnsetBundle,
  examples: readonly OnsetExample[],
  engine: Engine,
): Promise<Predictions> {
  const predictions: ArrayLike<number>[] = [];
  const model = await modelOf(bundle, engine);
  for await (const some of scoreEach(examples, (example) => model.score(example.timeline, example))) {
    for (const [, { probabilities }] of some) predictions.push(probabilities);
  }
  return predictions;
}

/** The riskiest `percent` of rows. Rows that tie at the edge count in proportion. */
export function topOf(outcomes: Outcomes, percent: number): OutcomeFigures['top'][number] {
  const onsets = outcomes.positives.length;
  const rows = onsets + outcomes.negatives.length;
  const size = Math.ceil((rows * percent) / 100);
  let [toSkip, found] = [rows - size, 0];
  forEachScore(outcomes, (_, positives, negatives) => {
    const skipped = Math.min(toSkip, positives + negatives);
    toSkip -= skipped;
    found += positives * (1 - skipped / (positives + negatives));
  });
  return { precision: found / size, recall: onsets > 0 ? found / onsets : undefined };
}

/** How far the mean AUROC of `a` is above that of `b`, with its 95% interval over people. */
export function gainOver(
  examples: readonly OnsetExample[],
  a: Predictions,
  b: Predictions,
): ReturnType<typeof pairedBootstrap> | undefined {
  const tasks = Array.from(a[0] ?? [], (_, label) => {
    const rows = [...examples.keys()].filter((row) => examples[row]!.truth[label] !== undefined);
    return {
      people: rows.map((row) => examples[row]!.timeline.patientId),
      truth: rows.map((row) => Number(examples[row]!.truth[label])),
      a: rows.map((row) => a[row]![label]!),
      b: rows.map((row) => b[row]![label]!),
    };
  }).filter(({ truth }) => truth.includes(0) && truth.includes(1));
  return tasks.length > 0 ? pairedBootstrap(tasks, { draws: 1000, seed: 1 }) : undefined;
}

function expectedOverObserved(groups: readonly Outcomes[]): number | undefined {
  const expected = groups
    .flatMap(({ positives, negatives }) => [...positives, ...negatives])
    .reduce((a, b) => a + b, 0);
  const observed = groups.reduce((sum, { positives }) => sum + positives.length, 0);
  return observed > 0 ? expected / observed : undefined;
}

/** `others` are models of the same task, to be shown beside it. */
export async function evaluateOnset(
  bundle: OnsetBundle,
  examples: readonly OnsetExample[],
  engine: Engine,
  others: readonly OnsetBundle[] = [],
): Promise<OnsetFigures> {
  const { labels, learners } = bundle.description;
  const ours = await predictAll(bundle, examples, engine);
  const rivals: [string, Predictions][] = [[`this model (${learners.join(' + ')})`, ours]];
  for (const other of others)
    rivals.push([other.description.learners.join(' + '), await predictAll(other, examples, engine)]);
  const byAge = examples.map(({ timeline, at }) =>
    labels.map((label) => usualRiskAt(label, ageInYears(timeline, at) ?? 0)),
  );
  rivals.push(['age alone', byAge]);

  const byLabel = outcomesByLabel(examples, ours, labels.length);
  return {
    task: 'onset',
    rows: examples.length,
    outcomes: byLabel.map((outcomes, label) => ({
      label: labels[label]!.code,
      rows: outcomes.positives.length + outcomes.negatives.length,
      onsets: outcomes.positives.length,
      auroc: auroc(outcomes),
      auprc: averagePrecision(outcomes),
      expectedOverObserved: expectedOverObserved([outcomes]),
      top: REPORTED_PERCENTS.map((percent) => topOf(outcomes, percent)),
    })),
    expectedOverObserved: expectedOverObserved(byLabel),
    comparison: rivals.map(([name, predictions]) => {
      const aurocs = outcomesByLabel(examples, predictions, labels.length).map(auroc);
      const meanAuroc = mean(aurocs.filter((value) => value !== undefined));
      return {
        name,
        aurocs,
        meanAuroc,
        gain: predictions === ours ? undefined : gainOver(examples, ours, predictions),
      };
    }),
  };
}
