// Draws the cases of a blinded review from the stored comparisons.

import { randomUUID } from 'node:crypto';
import { type Population, STRATA, type Stratum } from '../evaluation/review-design.js';
import { sample, seededRandom } from '../learners/random.js';
import { ForechartError } from '../platform/errors.js';
import type { Db } from './database.js';
import { type Period, within } from './period.js';
import type { Tables } from './tables.js';
import { type User, visibleTo } from './user.js';

/** The period is that of the encounters. */
export interface ReviewDesign extends Period {
  readonly codes: readonly string[];
  readonly seed: number;
  /** How many cases to draw from each stratum of each condition. */
  readonly sizes: Readonly<Record<Stratum, number>>;
}

export interface Sample {
  readonly populations: Population[];
  readonly cases: Omit<Tables['review_cases'], 'review'>[];
}

/** The same design and comparisons give the same cases in the same order. A case's id is random, and says nothing. */
export async function drawSample(db: Db, user: User, design: ReviewDesign): Promise<Sample> {
  const random = seededRandom(design.seed);
  const populations: Population[] = [];
  const drawn: Omit<Sample['cases'][number], 'id' | 'position'>[] = [];
  for (const [index, code] of design.codes.entries()) {
    const before = drawn.length;
    const encounters = {} as Record<Stratum, number>;
    for (const stratum of STRATA) {
      const members = db
        .selectFrom('comparisons')
        .innerJoin('encounters', 'encounters.id', 'comparisons.encounter')
        .where((eb) => eb.and({ code, stratum }))
        .where(visibleTo(user, 'client'))
        .where(within(design, 'encounter_at'))
        .orderBy('encounter');
      const ids = (await members.select('encounter').execute()).map(({ encounter }) => encounter);
      encounters[stratum] = ids.length;
      const chosen = sample(ids, design.sizes[stratum], random);
      if (chosen.length === 0) continue;
      const columns = [
        'client',
        'patient_id',
        'encounter_id',
        'code',
        'name',
        'stratum',
        'probability',
        'facts',
      ] as const;
      drawn.push(...(await members.select(columns).where('encounter', 'in', chosen).execute()));
    }
    const name = drawn[before]?.name;
    if (name === undefined) {
      const advice = 'The audit compares the model with the coder only on encounters whose codes are final';
      throw new ForechartError(
        'invalid-input',
        `Invalid review: codes.${index}: has no case of ${code} to draw. ${advice}.`,
      );
    }
    populations.push({ code, name, encounters });
  }
  // One name a condition: a name that changed with the model could tell the cases apart.
  const names = new Map(populations.map(({ code, name }) => [code, name]));
  const shuffled = sample(drawn, drawn.length, random);
  const cases = shuffled.map((row, position) => ({ ...row, name: names.get(row.code)!, id: randomUUID(), position }));
  return { populations, cases };
}
