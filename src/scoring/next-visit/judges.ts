// What each kind of learner says of a chart.

import type { StoredColumn } from '../../bundle/format.js';
import { networkParameters } from '../../bundle/next-visit.js';
import type { Trail } from '../../features/history.js';
import { networkFeatures } from '../../features/network.js';
import { type Recurrences, recurrencesOf } from '../../features/recurrence.js';
import type { HistoryView } from '../../features/view.js';
import { createEncoder } from '../../features/vocabulary.js';
import type { Weights } from '../../learners/predictor.js';
import { type Credit, sharedPredictor } from '../../learners/shared-network/predict.js';
import type { Seen } from '../../learners/shared-network/train.js';
import { once } from '../../platform/memo.js';
import type { Engine } from '../../tensor/engine.js';
import { categoryOf } from '../../timeline/timeline.js';
import { type Driver, shapDrivers, strongestFirst, subjectsOf } from '../drivers.js';
import { marginsOn, type Opinion, predictorOf } from '../margins.js';

export type Judge = (view: HistoryView) => Opinion | Promise<Opinion>;

/** SCOPE's model for each label. */
export async function scopeJudge(weights: Weights, columns: readonly StoredColumn[], engine: Engine): Promise<Judge> {
  const encoder = createEncoder(columns);
  const predictor = predictorOf(weights, columns);
  const marginsOf = await marginsOn(engine, weights, predictor);
  // A forest's margin is a share of votes. At even chances, log-odds move four times as fast.
  const toLogOdds = weights.kind === 'trees' ? 4 : 1;
  return async (view) => {
    const row = encoder.encode(view.features());
    const subjects = once(() => subjectsOf(view.features(), encoder));
    return {
      margins: await marginsOf(row),
      explain: (label) =>
        shapDrivers(subjects(), predictor, row, label).map((driver) => ({
          ...driver,
          contribution: driver.contribution * toLogOdds,
        })),
    };
  };
}

/** The chart's own categories as the shared head takes them. `indexes` has each label's. */
export function seenOf({ trails, aspects }: Recurrences, indexes: ReadonlyMap<string, number>): Seen {
  return { labels: trails.map(({ token }) => indexes.get(categoryOf(token)) ?? indexes.size), aspects };
}

/** One of the chart's own categories, a label or not, by the head that all share. */
export interface OwnOpinion {
  readonly trail: Trail;
  /** The chart has it only from before the lookback. */
  readonly isOlder: boolean;
  readonly margin: number;
  explain(): Driver[];
}

export interface NetworkOpinion extends Opinion {
  readonly own: readonly OwnOpinion[];
}

export type NetworkJudge = (view: HistoryView) => NetworkOpinion;

export function networkJudge(
  onnx: Uint8Array,
  columns: readonly StoredColumn[],
  labels: readonly string[],
): NetworkJudge {
  const encoder = createEncoder(columns);
  const indexes = new Map(labels.map((label, index) => [label, index]));
  const background = columns.map((column) => column.background ?? 0);
  const predict = sharedPredictor(networkParameters(onnx, columns, labels.length), background);
  return (view) => {
    const features = networkFeatures(view);
    const recurrences = recurrencesOf(view);
    const seen = seenOf(recurrences, indexes);
    const prediction = predict(encoder.encode(features), seen);
    const subjects = once(() => subjectsOf(features, encoder));
    const explainer = once(() => prediction.explainer(subjects().map(({ columns }) => columns)));
    const driversFrom = ({ ofGroups, ofSeen }: Credit, own?: Trail): Driver[] => {
      const drivers = subjects().map(({ subject, events }, i) => ({ subject, events, contribution: ofGroups[i]! }));
      if (own) {
        const itself = drivers.find(({ subject }) => subject === own.token);
        if (itself) itself.contribution += ofSeen;
        else drivers.push({ subject: own.token, events: own.events, contribution: ofSeen });
      }
      return drivers.sort(strongestFirst);
    };
    const own = recurrences.trails.map((trail, position): OwnOpinion => ({
      trail,
      isOlder: position >= recurrences.recent,
      margin: prediction.seenMargins[position]!,
      explain: () => driversFrom(explainer().seen(position), trail),
    }));
    const { margins } = prediction;
    seen.labels.forEach((label, position) => {
      if (label < labels.length) margins[label] = own[position]!.margin;
    });
    return {
      margins,
      own,
      explain: (label) => own[seen.labels.indexOf(label)]?.explain() ?? driversFrom(explainer().unseen(label)),
    };
  };
}
