// The one path from a chart to features, for training and for serving.

import { once } from '../platform/memo.js';
import type { Occasion } from '../tasks/task.js';
import { ageInYears, type Sex, type Timeline } from '../timeline/timeline.js';
import type { Extent, Feature, Lookback } from './feature.js';
import { type History, historyOf, type Trail, trailsOf } from './history.js';
import { historyExtent, type Moment, nextVisitFeatures } from './next-visit.js';
import { type StayInputs, stayFeatures } from './stay/features.js';
import { type Stay, stayOf } from './stay/stay.js';

/** Cases that are calibrated apart: a new and a recurring diagnosis, or an outpatient visit and a hospital stay. */
export type Stratum = 0 | 1;

/** A visit as the code audit sees it. */
export interface StayView {
  readonly stay: Stay;
  readonly features: readonly Feature[];
  readonly extent: Extent;
  readonly stratum: Stratum;
}

/** A chart as a next-visit model sees it on one occasion. */
export interface HistoryView extends History, Moment {
  /** The categories that the visit already has. */
  readonly entered: readonly Trail[];
  readonly extent: Extent;
  /** SCOPE's. They are made once, if any learner asks. */
  features(): readonly Feature[];
}

const personOf = (age: number | undefined, sex: Sex | undefined): Extent => ({
  age,
  sex: sex && Number(sex === 'female'),
});

export const stayExtent = (timeline: Timeline, at: number): Extent => personOf(ageInYears(timeline, at), timeline.sex);

export function viewStay(timeline: Timeline, { at, visit }: Occasion, inputs: StayInputs): StayView {
  const stay = stayOf(timeline, at, visit);
  return {
    stay,
    features: stayFeatures(stay, inputs),
    extent: stayExtent(timeline, at),
    stratum: visit?.code === 'Visit/IP' ? 1 : 0,
  };
}

export function viewHistory(timeline: Timeline, occasion: Occasion, lookback: Lookback): HistoryView {
  const { at, entered = [] } = occasion;
  const [age, sex] = [ageInYears(timeline, at), timeline.sex];
  const history = historyOf(timeline, occasion, lookback);
  return {
    at,
    age,
    sex,
    entered: trailsOf(entered, at),
    extent: Object.assign(historyExtent(history, Object.keys(lookback)), personOf(age, sex)),
    features: once(() => nextVisitFeatures(history, { at, age, sex })),
    ...history,
  };
}
