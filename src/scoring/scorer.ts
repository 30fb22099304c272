import type { Bundle } from '../bundle/format.js';
import { excursions } from '../features/ranges.js';
import { viewChart } from '../features/view.js';
import { createEncoder } from '../features/vocabulary.js';
import { calibrate } from '../learners/calibration.js';
import { createPredictor, type Predictor } from '../learners/predictor.js';
import type { SparseRow } from '../learners/sparse.js';
import type { Occasion } from '../tasks/task.js';
import type { Timeline } from '../timeline/timeline.js';
import { type Driver, driversOf, type Subject, subjectsOf } from './drivers.js';
import type { Scores } from './model.js';

type ImmediateScores = Omit<Scores, 'explain'> & { explain(label: number): readonly Driver[] };

/** A next-visit or code-audit model. */
export interface Scorer {
  readonly labels: readonly string[];
  readonly predictor: Predictor;
  /** The chart's row, and the step from its margins to scores, so that any device can compute those. */
  prepare(
    timeline: Timeline,
    occasion: Occasion,
  ): { row: SparseRow; finish: (margins: ArrayLike<number>) => ImmediateScores };
  /** Both steps, on this thread. */
  score(timeline: Timeline, occasion: Occasion): ImmediateScores;
}

export function createScorer({ description, weights }: Bundle): Scorer {
  const { task, lookbackDays, ranges, columns } = description;
  const labels = description.labels.map(({ code }) => code);
  const curves = description.labels.map((label) => label.curves.map((index) => description.curves[index]!));
  const encoder = createEncoder(columns);
  const predictor = createPredictor(
    weights,
    Float64Array.from(columns, (column) => column.background ?? 0),
  );

  const prepare: Scorer['prepare'] = (timeline, occasion) => {
    const view = viewChart(task, lookbackDays, timeline, occasion);
    const row = encoder.encode(view.features);
    function finish(margins: ArrayLike<number>): ImmediateScores {
      const probabilities = new Float64Array(labels.length);
      for (let label = 0; label < labels.length; label++) {
        probabilities[label] = calibrate(curves[label]![view.stratumOf(labels[label]!)]!, margins[label]!);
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
    return { row, finish };
  };

  return {
    labels,
    predictor,
    prepare,
    score(timeline, occasion) {
      const { row, finish } = prepare(timeline, occasion);
      return finish(predictor.margins(row));
    },
  };
}
