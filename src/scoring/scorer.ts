import type { AuditBundle } from '../bundle/format.js';
import { excursions } from '../features/ranges.js';
import { viewStay } from '../features/view.js';
import { createEncoder } from '../features/vocabulary.js';
import { calibrate } from '../learners/calibration.js';
import type { Predictor } from '../learners/predictor.js';
import type { SparseRow } from '../learners/sparse.js';
import type { Occasion } from '../tasks/task.js';
import { once } from '../terminology/memo.js';
import type { Timeline } from '../timeline/timeline.js';
import { type Driver, shapDrivers, subjectsOf } from './drivers.js';
import { predictorOf } from './margins.js';
import type { Scores } from './model.js';

type ImmediateScores = Omit<Scores, 'explain'> & { explain(label: number): readonly Driver[] };

/** A code-audit model. */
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

export function createScorer({ description, weights }: AuditBundle): Scorer {
  const { ranges, columns } = description;
  const labels = description.labels.map(({ code }) => code);
  const curves = description.labels.map((label) => label.curves.map((index) => description.curves[index]!));
  const encoder = createEncoder(columns);
  const predictor = predictorOf(weights, columns);

  const prepare: Scorer['prepare'] = (timeline, occasion) => {
    const view = viewStay(timeline, occasion);
    const row = encoder.encode(view.features);
    const subjects = once(() => subjectsOf(view.features, encoder));
    const finish = (margins: ArrayLike<number>): ImmediateScores => ({
      codes: labels,
      probabilities: curves.map((byStratum, label) => calibrate(byStratum[view.stratum]!, margins[label]!)),
      outOfRange: excursions(ranges, view.extent),
      explain(label) {
        if (labels[label] === undefined) throw new TypeError(`The model has no label at index ${label}`);
        return shapDrivers(subjects(), predictor, row, label);
      },
    });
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
