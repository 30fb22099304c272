import type { NextVisitBundle } from '../../bundle/next-visit.js';
import type { Cohort } from '../../sources/population/cohort.js';
import type { NetworkRun } from '../networks.js';
import { splitPeople } from '../splits.js';
import { fitNextVisit, type NextVisitFit } from './fit.js';
import { pretrainingPeople } from './pretraining.js';
import type { NextVisitRecipe } from './recipe.js';

export interface NextVisitRecord extends Omit<NextVisitFit, 'bundle'> {
  readonly recipe: NextVisitRecipe;
  readonly people: number;
  /** The cohorts' names. */
  readonly pretraining: readonly string[];
  readonly notes: readonly string[];
}

export interface NextVisitRun extends NetworkRun {
  readonly pretraining?: readonly Cohort[];
}

export async function trainNextVisit(
  cohorts: readonly Cohort[],
  recipe: NextVisitRecipe,
  run: NextVisitRun,
): Promise<{ bundle: NextVisitBundle; record: NextVisitRecord }> {
  const { pretraining = [] } = run;
  const { people, notes } = splitPeople(cohorts, recipe.seed);
  const others = pretrainingPeople(pretraining, cohorts, people);
  const { bundle, ...fit } = await fitNextVisit({ ...people, pretraining: others.people }, recipe, run);
  const record = { recipe, people: people.train.length, pretraining: pretraining.map(({ name }) => name), ...fit };
  return { bundle, record: { ...record, notes: [...notes, ...others.notes] } };
}
