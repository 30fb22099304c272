import type { AuditBundle, AuditWeights } from '../../bundle/code-audit.js';
import type { StoredColumn } from '../../bundle/format.js';
import type { Feature } from '../../features/feature.js';
import { excursions } from '../../features/ranges.js';
import { companionFeatures } from '../../features/stay/companions.js';
import { meetsNeeds, type Needs, usualNeeds } from '../../features/stay/needs.js';
import type { Stay } from '../../features/stay/stay.js';
import { type Stratum, viewStay } from '../../features/view.js';
import { createEncoder, type Encoder } from '../../features/vocabulary.js';
import { calibrate } from '../../learners/calibration.js';
import { perceptronPredictor } from '../../learners/perceptron/predict.js';
import { type Predictor, sumOf } from '../../learners/predictor.js';
import type { SparseRow } from '../../learners/sparse.js';
import { once } from '../../platform/memo.js';
import { ownDiagnoses } from '../../tasks/code-audit.js';
import type { Occasion } from '../../tasks/task.js';
import type { Engine } from '../../tensor/engine.js';
import type { Timeline } from '../../timeline/timeline.js';
import { type Driver, shapDrivers, subjectsOf } from '../drivers.js';
import { marginsOn, predictorOf } from '../margins.js';
import type { Model, Scores } from '../model.js';

export interface AuditScores extends Scores {
  /** The visit as the model read it, which the audit's rules read too. */
  readonly stay: Stay;
  isAssessable(label: number): boolean;
  explain(label: number): readonly Driver[];
}

/** A code-audit model. */
export interface Scorer {
  /** The main labels, then the companions. */
  readonly labels: readonly string[];
  /** The chart's row, and the step from its margins to scores, so that any device can compute those. */
  prepare(
    timeline: Timeline,
    occasion: Occasion,
  ): {
    row: SparseRow;
    stratum: Stratum;
    finish: (margins: ArrayLike<number>) => AuditScores;
  };
  /** Both steps, on this thread. */
  score(timeline: Timeline, occasion: Occasion): AuditScores;
}

const COMPANION_NEEDS: Needs = { results: 0, drugs: 1 };

/** The main labels' predictor, by stratum. */
export function predictorsOf(
  { weights, boosted, perceptrons }: AuditWeights,
  columns: readonly StoredColumn[],
): [Predictor, Predictor] {
  const base = perceptrons ? perceptronPredictor(perceptrons) : predictorOf(weights!, columns);
  return [boosted ? sumOf(base, predictorOf(boosted, columns)) : base, base];
}

/** A row, and what explains an output of it. */
function encoded(
  features: readonly Feature[],
  encoder: Encoder,
  predictor: Predictor,
): {
  row: SparseRow;
  explain: (output: number) => Driver[];
} {
  const row = encoder.encode(features);
  const subjects = once(() => subjectsOf(features, encoder));
  return { row, explain: (output) => shapDrivers(subjects(), predictor, row, output) };
}

export function createScorer(bundle: AuditBundle): Scorer {
  const { ranges, columns, inputs, labels: main, companions = [], companionColumns = [] } = bundle.description;
  const labels = [...main, ...companions].map(({ code }) => code);
  const curves = main.map((label) => label.curves.map((index) => bundle.description.curves[index]!));
  const needs = main.map(({ code, needs = usualNeeds(code) }) => needs);
  const [encoder, companionEncoder] = [createEncoder(columns), createEncoder(companionColumns)];
  const predictors = predictorsOf(bundle, columns);
  const companionPredictor = bundle.companions && predictorOf(bundle.companions, companionColumns);

  const prepare: Scorer['prepare'] = (timeline, occasion) => {
    const { stay, features, stratum, extent } = viewStay(timeline, occasion, inputs);
    const { row, explain } = encoded(features, encoder, predictors[stratum]);

    function finish(margins: ArrayLike<number>): AuditScores {
      const probabilities = new Float64Array(labels.length);
      curves.forEach((byStratum, label) => (probabilities[label] = calibrate(byStratum[stratum]!, margins[label]!)));
      let explainCompanion: typeof explain;
      if (companionPredictor) {
        const own = occasion.entered ?? ownDiagnoses(timeline, occasion, occasion.at);
        const others = encoded(companionFeatures(stay, own), companionEncoder, companionPredictor);
        const otherMargins = companionPredictor.margins(others.row);
        companions.forEach(({ curve }, i) => (probabilities[main.length + i] = calibrate(curve, otherMargins[i]!)));
        explainCompanion = others.explain;
      }
      return {
        stay,
        codes: labels,
        probabilities,
        outOfRange: excursions(ranges, extent),
        isAssessable: (label) => meetsNeeds(stay, needs[label] ?? COMPANION_NEEDS),
        explain(label) {
          if (labels[label] === undefined) throw new TypeError(`The model has no label at index ${label}`);
          return label < main.length ? explain(label) : explainCompanion(label - main.length);
        },
      };
    }
    return { row, stratum, finish };
  };

  return {
    labels,
    prepare,
    score(timeline, occasion) {
      const { row, stratum, finish } = prepare(timeline, occasion);
      return finish(predictors[stratum].margins(row));
    },
  };
}

/** Margins that are linear come from the engine's device. Trees and perceptrons take microseconds in place. */
export async function auditScorer(bundle: AuditBundle, engine: Engine): Promise<Model['score']> {
  const scorer = createScorer(bundle);
  const [outpatient, stay] = predictorsOf(bundle, bundle.description.columns);
  const onDevice = bundle.weights && (await marginsOn(engine, bundle.weights, stay));
  return async (timeline, occasion) => {
    const { row, stratum, finish } = scorer.prepare(timeline, occasion);
    if (stratum === 0 && bundle.boosted) return finish(outpatient.margins(row));
    return finish(onDevice ? await onDevice(row) : stay.margins(row));
  };
}
