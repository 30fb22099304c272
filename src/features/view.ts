import type { Occasion, Task } from '../tasks/task.js';
import { ageInYears, categoryOf, type Timeline } from '../timeline/timeline.js';
import type { Extent, Feature, Lookback } from './feature.js';
import { historyOf } from './history.js';
import { historyExtent, nextVisitFeatures } from './next-visit.js';
import { stayFeatures } from './stay/features.js';

/** Cases that are calibrated apart: a new and a recurring diagnosis, or an outpatient visit and a hospital stay. */
export type Stratum = 0 | 1;

/** A chart as one model sees it on one occasion. */
export interface ChartView {
  readonly features: readonly Feature[];
  readonly extent: Extent;
  stratumOf(label: string): Stratum;
}

/** The one path from a chart to features, for training and for serving. */
export function viewChart(task: Task, lookback: Lookback, timeline: Timeline, occasion: Occasion): ChartView {
  const age = ageInYears(timeline, occasion.at);
  const person = { age, sex: timeline.sex && Number(timeline.sex === 'female') };
  if (task === 'code-audit') {
    const stratum = occasion.visit?.code === 'Visit/IP' ? 1 : 0;
    return { features: stayFeatures(timeline, occasion.at, occasion.visit), extent: person, stratumOf: () => stratum };
  }
  const history = historyOf(timeline, occasion, lookback);
  let recurring: Set<string> | undefined;
  return {
    features: nextVisitFeatures(history, age, timeline.sex),
    extent: Object.assign(historyExtent(history, Object.keys(lookback)), person),
    stratumOf(label) {
      recurring ??= new Set(history.trails.filter((t) => t.kind === 'diagnosis').map((t) => categoryOf(t.token)));
      return recurring.has(label) ? 1 : 0;
    },
  };
}
