// A cohort held in memory, and the label files of MEDS.

import { join } from 'node:path';
import { ForechartError } from '../../platform/errors.js';
import { groupBy } from '../../platform/groups.js';
import type { Terminology } from '../../terminology/terminology.js';
import { compareText, type Timeline } from '../../timeline/timeline.js';
import { type Population, splitOf, withPopulation } from '../population/open.js';
import { type Nullable, parquetFilesUnder, readParquet, SUBJECT } from './parquet.js';

export interface Cohort {
  readonly name: string;
  readonly dir: string;
  /** People by split (`train`, `tuning`, `held_out`), in the order of their ids. */
  readonly splits: ReadonlyMap<string, readonly Timeline[]>;
}

export interface ReadOptions {
  /** Only this split, which must have people. */
  readonly split?: string;
  readonly terminology?: Terminology;
}

export interface MedsLabel {
  readonly patientId: string;
  readonly at: number;
  readonly value: boolean;
}

/** The Timelines of an input, or of one of its splits. */
export async function readMeds(dir: string, options: ReadOptions = {}): Promise<Timeline[]> {
  return [...(await readCohort(dir, options)).splits.values()].flat();
}

/** Reads an input of any format into memory. */
export function readCohort(dir: string, { split, terminology }: ReadOptions = {}): Promise<Cohort> {
  return withPopulation(dir, { terminology }, (population) => cohortOf(population, split));
}

export async function cohortOf(population: Population, split?: string): Promise<Cohort> {
  const people: Timeline[] = [];
  for await (const batch of population.batches(split)) people.push(...batch);
  people.sort((a, b) => compareText(a.patientId, b.patientId));
  return { name: population.name, dir: population.dir, splits: groupBy(people, splitOf) };
}

/** The rows of the label files under `tasks/NAME`; none if there is no such folder. */
export async function readLabels(dir: string, task: string): Promise<MedsLabel[]> {
  const labels: MedsLabel[] = [];
  await readParquet<Nullable<[string, number, boolean]>>(
    parquetFilesUnder(join(dir, 'tasks', task)),
    [SUBJECT, { name: 'prediction_time', as: 'instant' }, { name: 'boolean_value', as: 'boolean' }],
    ([patientId, at, value], file) => {
      if (patientId === null || at === null || value === null) {
        throw new ForechartError('invalid-input', `${file} has a row with no subject, time or boolean_value`);
      }
      labels.push({ patientId, at, value });
    },
  );
  return labels;
}
