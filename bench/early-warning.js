// Days of early warning for hospital use that is caused by asthma or COPD, on the two visit cohorts, each beside a model with
// no temporal features. meps-visits-icd9 has no held_out split, so a seeded third of its people stands in for one.
//
// usage: node bench/early-warning.js [COHORTS_DIR]

import { join } from 'node:path';
import { formatReport } from '../dist/evaluation/format.js';
import { formatWarningAttrition } from '../dist/evaluation/warning/format.js';
import { sample, seededRandom } from '../dist/learners/random.js';
import { readCohort } from '../dist/sources/population/cohort.js';
import { readRecipe, starterRecipePath } from '../dist/training/recipe.js';
import { trainWarning } from '../dist/training/warning/train.js';

const [cohorts = '../shared/cohorts'] = process.argv.slice(2);
const recipe = { ...readRecipe(starterRecipePath('airway-cause-specific')), groupTable: false };

function withHeldOut(cohort) {
  if (cohort.splits.has('held_out')) return cohort;
  const people = cohort.splits.get('train');
  const heldOut = new Set(sample(people, Math.floor(people.length / 3), seededRandom(1)));
  const splits = { train: people.filter((person) => !heldOut.has(person)), held_out: [...heldOut] };
  return { ...cohort, splits: new Map(Object.entries(splits)) };
}

for (const name of ['meps-visits', 'meps-visits-icd9']) {
  const cohort = withHeldOut(await readCohort(join(cohorts, name)));
  const { record } = await trainWarning([cohort], recipe, { progress() {} });
  console.log([...record.attrition.map(formatWarningAttrition), ...record.reports.map(formatReport), ''].join('\n\n'));
}
