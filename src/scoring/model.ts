import type { Bundle } from '../bundle/format.js';
import { readBundle } from '../bundle/read.js';
import type { Lookback } from '../features/feature.js';
import { type Excursion, excursions } from '../features/ranges.js';
import { viewChart } from '../features/view.js';
import { createEncoder } from '../features/vocabulary.js';
import { calibrate } from '../learners/calibration.js';
import { createPredictor } from '../learners/predictor.js';
import type { Occasion, Task } from '../tasks/task.js';
import type { Timeline } from '../timeline/timeline.js';
import { type Driver, driversOf, type Subject, subjectsOf } from './drivers.js';

export type { Driver };

export interface Model {
  readonly task: Task;
  /** A short hash of its content. */
  readonly version: string;
  /** It was trained on public cohorts, to be shipped. */
  readonly starter: boolean;
  /** The cohorts' names. */
  readonly trainedOn: string;
  /** Bare categories, such as `E11`. */
  readonly labels: readonly string[];
  /** The kinds of event that it reads, and how far back. The code audit counts from the start of the visit. */
  readonly lookbackDays: Lookback;
  /** Scores any chart from what was known at `occasion.at`, inclusive. */
  score(timeline: Timeline, occasion: Occasion): Scores;
}

export interface Scores {
  /** Calibrated, by label, and strictly between 0 and 1. */
  readonly probabilities: ArrayLike<number>;
  /** How this chart is unlike those that the model was trained on. If it is, trust only the ranking. */
  readonly outOfRange: readonly Excursion[];
  /** What moved one label's score, from what raised it most to what lowered it most. Computed only when called. */
  explain(label: number): readonly Driver[];
}

/** Throws `invalid-bundle`, naming the cause, if the bundle is damaged or of another format version. */
export function loadModel(dir: string): Model {
  const bundle = readBundle(dir);
  return { ...createScorer(bundle), version: bundle.version };
}

/** The model of a bundle that need not have been written yet. */
export function createScorer({ description, weights }: Bundle): Omit<Model, 'version'> {
  const { task, starter, cohorts, lookbackDays, ranges, columns } = description;
  const labels = description.labels.map(({ code }) => code);
  const curves = description.labels.map((label) => label.curves.map((index) => description.curves[index]!));
  const encoder = createEncoder(columns);
  const background = Float64Array.from(columns, (column) => column.background ?? 0);
  const predictor = createPredictor(weights, background);

  function score(timeline: Timeline, occasion: Occasion): Scores {
    const view = viewChart(task, lookbackDays, timeline, occasion);
    const row = encoder.encode(view.features);
    const probabilities = predictor.margins(row);
    for (let label = 0; label < labels.length; label++) {
      probabilities[label] = calibrate(curves[label]![view.stratumOf(labels[label]!)]!, probabilities[label]!);
    }
    let subjects: readonly Subject[] | undefined;
    return {
      probabilities,
      outOfRange: excursions(ranges, view.extent),
      explain(label) {
        if (labels[label] === undefined) throw new TypeError(`The model has no label at index ${label}`);
        subjects ??= subjectsOf(view.features, encoder);
        return driversOf(subjects, predictor.shap(row, label));
      },
    };
  }

  return { task, starter, trainedOn: cohorts.join(', '), labels, lookbackDays, score };
}
