// Code-audit models for the benchmarks that have no held-out stays to judge on.

import { groupBy } from '../dist/platform/groups.js';
import { fitCodeAudit, withoutTuning } from '../dist/training/code-audit/fit.js';
import { foldsByPerson } from '../dist/training/code-audit/folds.js';
import { readTraining } from '../dist/training/code-audit/train.js';

/**
 * For each fold of the cohorts that have no `tuning` split: its visits, and a model of the main labels whose weights,
 * calibration and thresholds were all set without its people. The folds are those of `trainAudit`'s report.
 */
export async function outOfFoldModels(cohorts, given, run) {
  const { examples, recipe } = await readTraining(cohorts, given);
  const folded = withoutTuning(examples);
  const folds = foldsByPerson(folded, recipe.folds, recipe.seed);
  const models = [];
  for (const [fold, own] of groupBy(folded, ({ timeline }) => folds.get(timeline))) {
    const others = examples.filter(({ timeline }) => folds.get(timeline) !== fold);
    models.push({ examples: own, bundle: (await fitCodeAudit(others, recipe, run)).bundle });
  }
  return models;
}
