import { groupBy } from '../../platform/groups.js';
import { compareText, type Timeline } from '../../timeline/timeline.js';
import { type PopulationOptions, withPopulation } from './open.js';
import { splitOf } from './shards.js';

/** People held in memory, from an input of any format. */
export interface Cohort {
  readonly name: string;
  readonly dir: string;
  /** People by split (`train`, `tuning`, `held_out`), in the order of their ids. */
  readonly splits: ReadonlyMap<string, readonly Timeline[]>;
}

export interface CohortOptions extends PopulationOptions {
  /** Only this split, which must have people. */
  readonly split?: string;
}

/** Holds everyone, however many, as a benchmark needs. The commands draw a cohort that fits their memory cap instead. */
export function readCohort(input: string, { split, ...options }: CohortOptions = {}): Promise<Cohort> {
  return withPopulation(input, options, async (population) => {
    const people: Timeline[] = [];
    for await (const batch of population.batches(split)) people.push(...batch);
    people.sort((a, b) => compareText(a.patientId, b.patientId));
    return { name: population.name, dir: population.dir, splits: groupBy(people, splitOf) };
  });
}
