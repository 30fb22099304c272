import { type OnsetBundle, TOP_PERCENTS, usualRiskAt } from '../bundle/onset.js';
import { forEachScore, type Outcomes } from '../learners/outcomes.js';
import { DAY_MS } from '../platform/time.js';
import { modelOf } from '../scoring/model.js';
import { forSite, onsetReader } from '../tasks/onset/examples.js';
import { onsetOf } from '../tasks/onset/rules.js';
import type { Engine } from '../tensor/engine.js';
import { pairedBootstrap } from './bootstrap.js';
import { Ratio } from './intervals.js';
import { areasOf, auroc, mean } from './metrics.js';
import type { Sample } from './sample.js';
import { cellsWhere, MARKED, OCCURRED, outcomesAt, rowCount, truthBits } from './score-grid.js';
import { Column, recorder, type Scored, scoreSample } from './scored.js';
import { formatPercent } from './table.js';
import { MIN_CELL } from './validation/report.js';
import { type CardSettings, type Evidence, exemplarsFor, type Series, topThresholds } from './validation/series.js';

/** More than this share of onsets within so many days suggests that they were known at the prediction. */
const SOON = { days: 7, share: 0.25 };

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

type ScoreOf = (cell: number) => number;

/** How far the model's mean AUROC is above the rival's, with its 95% interval over people. */
function gainOver(
  grid: Scored,
  byLabel: readonly Uint32Array[],
  rival: ScoreOf,
): ReturnType<typeof pairedBootstrap> | undefined {
  const tasks = byLabel
    .map((cells) => ({
      people: Array.from(cells, (cell) => grid.person[Math.floor(cell / grid.labels)]!),
      truth: Uint8Array.from(cells, (cell) => grid.cells[cell]! & OCCURRED),
      a: Float32Array.from(cells, (cell) => grid.scores[cell]!),
      b: Float64Array.from(cells, rival),
    }))
    .filter(({ truth }) => truth.includes(0) && truth.includes(1));
  return tasks.length > 0 ? pairedBootstrap(tasks, { draws: 1000, seed: 1 }) : undefined;
}

function expectedOverObserved(groups: readonly Outcomes[]): number | undefined {
  const expected = groups
    .flatMap(({ positives, negatives }) => [...positives, ...negatives])
    .reduce((a, b) => a + b, 0);
  const observed = groups.reduce((sum, { positives }) => sum + positives.length, 0);
  return observed > 0 ? expected / observed : undefined;
}

function soonWarnings({ cells, person, labels }: Scored, items: Uint32Array): string[] {
  const soon = new Ratio();
  for (const cell of items) {
    if (cells[cell]! & OCCURRED) soon.add(person[Math.floor(cell / labels)]!, Math.sign(cells[cell]! & MARKED));
  }
  if (soon.peopleWith < MIN_CELL || soon.value < SOON.share) return [];
  const advice = "Those may be diagnoses that were known already and coded late: set the task's gapDays.";
  return [
    `Likely leakage: over ${formatPercent(SOON.share)} of the onsets came within ${SOON.days} days of the prediction. ${advice}`,
  ];
}

/** `others` are models of the same task, to be shown beside it. */
export async function scoreOnset(
  bundle: OnsetBundle,
  sample: Sample,
  { engine, settings, others = [] }: { engine: Engine; settings?: CardSettings; others?: readonly OnsetBundle[] },
): Promise<{ evidence: Evidence; figures(this: void): OnsetFigures }> {
  const { labels, learners, starter, recalibrated } = bundle.description;
  const definition = starter || recalibrated ? forSite(bundle.description.onset, [sample]) : bundle.description.onset;
  const outcomes = Object.values(definition.outcomes);
  const reader = await onsetReader(sample, definition, sample.endOfData);
  const models = await Promise.all([bundle, ...others].map((one) => modelOf(one, engine)));
  const model = models[0]!;
  const rows = recorder({ labels: labels.length, lookbackDays: model.lookbackDays });
  const ofOthers = others.map(() => new Column(Float32Array));
  const exemplars = labels.map(() => exemplarsFor(learners.includes('bigru') || learners.includes('transformer')));
  await scoreSample(
    sample,
    ({ timeline, takes }) => reader.examplesOf(timeline, takes),
    (example) => Promise.all(models.map((one) => one.score(example.timeline, example))),
    (example, [own, ...theirs]) => {
      const { timeline, at, truth } = example;
      rows.add(example, own!, (label) => {
        if (truth[label] !== undefined)
          exemplars[label]![truth[label] ? 'cases' : 'others'].offer({ timeline, at, label });
        theirs.forEach(({ probabilities }, other) => ofOthers[other]!.push(probabilities[label]!));
        const isSoon = truth[label] && onsetOf(outcomes[label]!, timeline) <= at + SOON.days * DAY_MS;
        return truthBits(truth[label]) | (isSoon ? MARKED : 0);
      });
    },
  );

  const grid = rows.done();
  const byLabel = labels.map((_, label) => cellsWhere(grid, label));
  const usual: ScoreOf = (cell) =>
    usualRiskAt(labels[cell % grid.labels]!, grid.age[Math.floor(cell / grid.labels)]! || 0);
  const { topPercent, timesUsual = 0 } = settings?.onset?.thresholds ?? {};
  const nameOf = (label: number): string => `${labels[label]!.code} ${outcomes[label]!.name}`;
  const series = labels.map(({ topRisks }, label): Series => ({
    name: nameOf(label),
    grid,
    items: byLabel[label]!,
    baselines: [{ name: 'age alone', scoreOf: usual }],
    thresholds: topThresholds(
      grid,
      { percents: TOP_PERCENTS, risks: topRisks, inUse: outcomes[label]!.card ? topPercent : undefined },
      (cell, isHigh) => isHigh && grid.scores[cell]! >= timesUsual * usual(cell),
    ),
    exemplars: exemplars[label],
    isForecast: true,
    warnings: soonWarnings(grid, byLabel[label]!),
  }));
  const attrition = reader.attrition().map((one, label) => ({ ...one, name: nameOf(label) }));
  const rivals: [string, ScoreOf][] = [
    [`this model (${learners.join(' + ')})`, (cell) => grid.scores[cell]!],
    ...ofOthers.map(({ values }, other): [string, ScoreOf] => [
      others[other]!.description.learners.join(' + '),
      (cell) => values[cell]!,
    ]),
    ['age alone', usual],
  ];
  return {
    evidence: { kind: 'onset', model, grid, series, attrition },
    figures: () => onsetFigures(grid, byLabel, model.labels, rivals),
  };
}

function onsetFigures(
  grid: Scored,
  cellsByLabel: readonly Uint32Array[],
  codes: readonly string[],
  rivals: readonly [string, ScoreOf][],
): OnsetFigures {
  const byLabel = cellsByLabel.map((cells) => outcomesAt(grid, cells));
  return {
    task: 'onset',
    rows: rowCount(grid),
    outcomes: byLabel.map((outcomes, label) => ({
      label: codes[label]!,
      rows: outcomes.positives.length + outcomes.negatives.length,
      onsets: outcomes.positives.length,
      ...areasOf(outcomes),
      expectedOverObserved: expectedOverObserved([outcomes]),
      top: REPORTED_PERCENTS.map((percent) => topOf(outcomes, percent)),
    })),
    expectedOverObserved: expectedOverObserved(byLabel),
    comparison: rivals.map(([name, scoreOf], index) => {
      const aurocs = cellsByLabel.map((cells) => auroc(outcomesAt(grid, cells, scoreOf)));
      const meanAuroc = mean(aurocs.filter((value) => value !== undefined));
      return { name, aurocs, meanAuroc, gain: index === 0 ? undefined : gainOver(grid, cellsByLabel, scoreOf) };
    }),
  };
}
