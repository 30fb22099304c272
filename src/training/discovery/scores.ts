// How well a score ranks a split's rows, and the baseline that MCLSTM is set beside.

import { type Areas, areasOf } from '../../evaluation/metrics.js';
import { aurocTest, type Tested } from '../../evaluation/paired-tests.js';
import { fitLogistic } from '../../learners/logistic.js';
import { addOutcome, noOutcomes } from '../../learners/outcomes.js';
import { rowOf, submatrix } from '../../learners/sparse.js';
import { indexesTo } from '../warning/table.js';
import type { Split, Study } from './study.js';

const RIDGES = [1, 10, 100, 1000];

/** By row of the study. */
type Scores = ArrayLike<number>;

export function areasOn({ examples, splits }: Study, split: Split, scores: Scores): Areas {
  const outcomes = noOutcomes();
  for (const row of splits[split]) addOutcome(outcomes, scores[row]!, examples[row]!.occurred);
  return areasOf(outcomes);
}

/** The AUROC of `a` less that of `b`, or with no `b`, less a half. */
export function gainOn({ examples, splits }: Study, split: Split, a: Scores, b?: Scores): Tested | undefined {
  const rows = splits[split];
  return aurocTest({
    people: rows.map((row) => examples[row]!.timeline.patientId),
    truth: rows.map((row) => Number(examples[row]!.occurred)),
    a: rows.map((row) => a[row]!),
    b: rows.map((row) => b?.[row] ?? 0),
  });
}

/** The margins of a logistic regression on last values, with the ridge that does best on `tuning`. */
export function baselineMargins(study: Study): number[] {
  const { lastValues, examples, splits } = study;
  const data = {
    x: submatrix(lastValues, splits.train, indexesTo(lastValues.columns)),
    y: Uint8Array.from(splits.train, (row) => Number(examples[row]!.occurred)),
    weights: new Float64Array(splits.train.length).fill(1),
  };
  const fits = RIDGES.map((ridge) => {
    const { intercept, weights } = fitLogistic(data, { penalties: new Float64Array(lastValues.columns).fill(ridge) });
    const margins = examples.map((_, row) => {
      const { indices, values } = rowOf(lastValues, row);
      return values.reduce((sum, value, entry) => sum + value * weights[indices[entry]!]!, intercept);
    });
    return { margins, auroc: areasOn(study, 'tuning', margins).auroc! };
  });
  return fits.reduce((best, fit) => (fit.auroc > best.auroc ? fit : best)).margins;
}
