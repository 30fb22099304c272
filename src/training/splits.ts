import { sample, seededRandom } from '../learners/random.js';
import type { Cohort } from '../sources/meds/meds.js';
import type { Timeline } from '../timeline/timeline.js';

/** People to fit on, and other people to choose and calibrate on. */
export interface People {
  readonly train: readonly Timeline[];
  readonly tuning: readonly Timeline[];
}

/** Of the training people, when the cohorts have no tuning split. */
const TUNING_SHARE = 1 / 8;

/** Whom to fit on and whom to choose on, with a note if the latter had to be set aside. */
export function splitPeople(cohorts: readonly Cohort[], seed: number): { people: People; notes: string[] } {
  const everyoneIn = (split: string): Timeline[] => cohorts.flatMap(({ splits }) => splits.get(split) ?? []);
  const people = { train: everyoneIn('train'), tuning: everyoneIn('tuning') };
  if (people.tuning.length > 0) return { people, notes: [] };
  const tuning = new Set(sample(people.train, Math.floor(people.train.length * TUNING_SHARE), seededRandom(seed)));
  return {
    people: { train: people.train.filter((person) => !tuning.has(person)), tuning: [...tuning] },
    notes: [`There is no tuning split, so ${tuning.size} training people were set aside as one.`],
  };
}
