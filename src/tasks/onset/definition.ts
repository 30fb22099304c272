// What a task file says of who is predicted for, when, and what counts as the outcome. A bundle keeps it whole.

import { z } from 'zod';
import { parseSpan } from '../../platform/time.js';
import { codes, someCodes } from '../codes.js';

const days = z.int().positive();
const name = z.string().min(1).max(120);

/** Something that a chart shows by the index time. */
const criterionSchema = z.strictObject({
  name,
  codes: someCodes,
  /** Only results of this much or more count; with `onDays` 1, only if the last one is. */
  atLeast: z.number().optional(),
  /** On how many different days it must have happened. */
  onDays: days.default(1),
  withinDays: days.optional(),
  /** Illness raises some results, so those of stays and emergency visits do not count. */
  outsideHospital: z.boolean().default(false),
});

const exclusionSchema = criterionSchema.extend({
  /** It points to the disease itself, unless the patient has one of `explainedBy`. */
  suggestsDisease: z.boolean().default(false),
  explainedBy: codes.default([]),
  /** It is another form of the disease, so that no sign of it is news. */
  explainsSigns: z.boolean().default(false),
});

const outcomeSchema = z.strictObject({
  name,
  /** The first of these is the onset. Whoever has had one is not predicted for. */
  codes: someCodes,
  /** Those under `codes` that are no onset, such as the sequelae of an injury. */
  except: codes.default([]),
  /** Its MEDS label files, under a cohort's `tasks/`. Where a cohort has them, they stand in for the rules. */
  labelFolder: z
    .string()
    .regex(/^[\w-]+$/)
    .optional(),
  exclusions: z.array(exclusionSchema).default([]),
  /** The disease's major risk factors. A card names those of which the model has learnt no code. */
  riskFactors: z.array(z.strictObject({ name, codes: codes.default([]) })).default([]),
  /** Codes that are known to raise the risk, and that a cohort may have too few of to show it. */
  raisedBy: codes.default([]),
  card: z.boolean().default(true),
  /** What the card and the model card tell a clinician to make of a high risk. */
  advice: z.string().min(1).max(600).optional(),
});

export const definitionSchema = z
  .strictObject({
    horizonDays: days,
    /** The outcome's window opens this long after the index time. A row with an onset before then is left out. */
    gapDays: z.int().nonnegative().default(0),
    /** Each person is predicted for at each of these. A date takes in its whole day. */
    indexDates: z
      .array(z.string().refine((text) => text.length >= 10 && parseSpan(text), 'must be a date like 2020-12-31'))
      .transform((dates) => [...new Set(dates)])
      .default([]),
    /** With no `indexDates`, each person is predicted for at their own visits, at least this far apart. */
    indexSpacingDays: days.default(180),
    /** A person is in the cohort only once all of these apply. */
    requires: z.array(criterionSchema).default([]),
    minimumAge: z.number().nonnegative().default(18),
    minimumHistory: z
      .strictObject({ events: z.int().nonnegative().default(1), days: z.int().nonnegative().default(0) })
      .prefault({}),
    censoring: z
      .strictObject({
        /** `last-record` drops whoever is not seen again near the horizon's end. The paper keeps them. */
        method: z.enum(['none', 'last-record']).default('last-record'),
        /** How long before the horizon's end the last record may be. */
        graceDays: z.int().nonnegative().default(0),
      })
      .prefault({}),
    outcomes: z
      .record(z.string().regex(/^[A-Z][0-9A-Z]{2}$/, 'must be an ICD-10-CM category such as E11'), outcomeSchema)
      .refine((outcomes) => Object.keys(outcomes).length > 0, 'name at least one'),
  })
  .refine(({ gapDays, horizonDays }) => gapDays < horizonDays, {
    path: ['gapDays'],
    error: 'must be less than horizonDays, which is also counted from the index time',
  })
  .refine(
    ({ censoring, gapDays, horizonDays }) => gapDays >= horizonDays || censoring.graceDays < horizonDays - gapDays,
    {
      path: ['censoring', 'graceDays'],
      error: 'must be less than horizonDays, less any gapDays',
    },
  );

export type Definition = z.output<typeof definitionSchema>;
export type Outcome = z.output<typeof outcomeSchema>;
export type Criterion = z.output<typeof criterionSchema>;
export type Exclusion = z.output<typeof exclusionSchema>;

/** "with PTSD", or nothing where the task is for everyone. */
export function describeCohort({ requires }: Definition): string {
  return requires.length > 0 ? `with ${requires.map(({ name }) => name).join(' and ')}` : '';
}
