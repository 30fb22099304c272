import type { Lookback } from '../../features/feature.js';
import type { Range } from '../../features/ranges.js';
import { type HistoryView, viewHistory } from '../../features/view.js';
import { ForechartError } from '../../platform/errors.js';
import { type NextVisitExample, nextVisitExamples } from '../../tasks/next-visit.js';
import type { Example } from '../../tasks/task.js';
import type { People } from '../splits.js';

export interface Rows {
  readonly labels: readonly string[];
  readonly train: readonly NextVisitExample[];
  readonly tuning: readonly NextVisitExample[];
}

/** What every learner is fitted on. */
export interface NextVisitData extends Rows {
  readonly lookback: Lookback;
  /** What the training charts are like. */
  readonly ranges: readonly Range[];
  /** From other cohorts. Only the shared network and the transformer read these. */
  readonly pretraining: readonly PretrainingExample[];
}

export interface PretrainingExample extends Omit<NextVisitExample, 'earlier' | 'earlierDiagnoses'> {
  readonly isFromOtherCohort?: true;
  /** The history is the visit's own drugs and some of its diagnoses, so it says nothing of what recurs. */
  readonly isMasked?: true;
}

export function viewOf({ lookback }: Pick<NextVisitData, 'lookback'>, example: Example): HistoryView {
  return viewHistory(example.timeline, example, lookback);
}

export function rowsOf(people: People, labels: readonly string[]): Rows {
  const [train, tuning] = (['train', 'tuning'] as const).map((split) => {
    const examples = nextVisitExamples(people[split], labels);
    if (examples.length > 0) return examples;
    throw new ForechartError('cannot-train', `Nobody in ${split} has diagnoses on two days, so there is no next visit`);
  }) as [NextVisitExample[], NextVisitExample[]];
  const [{ positives: first }] = train as [NextVisitExample];
  if (train.every(({ positives }) => positives.length === first.length && positives.every((j) => first.includes(j)))) {
    const message = 'Every training visit has the same diagnoses: with one class there is nothing to learn';
    throw new ForechartError('cannot-train', message);
  }
  return { labels, train, tuning };
}

/** By label, the share of the rows that have it, and that have it for the first time. */
export function ratesOf({ labels, train }: Rows): { prevalence: number; newPrevalence: number }[] {
  const counts = labels.map(() => ({ all: 0, first: 0 }));
  for (const example of train) {
    const earlier = example.earlier();
    for (const label of example.positives) {
      counts[label]!.all++;
      if (!earlier.some((day) => day.includes(label))) counts[label]!.first++;
    }
  }
  const share = (count: number): number => Number((count / train.length).toPrecision(7));
  return counts.map(({ all, first }) => ({ prevalence: share(all), newPrevalence: share(first) }));
}
