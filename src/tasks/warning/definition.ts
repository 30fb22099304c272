// What an early-warning task says of its cohort and its outcome (Luo 2019). A bundle keeps it whole.

import { z } from 'zod';
import type { Visit } from '../../timeline/timeline.js';
import { codes, someCodes } from '../codes.js';

export const SETTINGS = {
  outpatient: 'Visit/OP',
  emergency: 'Visit/ER',
  inpatient: 'Visit/IP',
} as const satisfies Record<string, Visit['code']>;

export type Setting = keyof typeof SETTINGS;

export const settings = z.array(z.enum(Object.keys(SETTINGS) as Setting[]));

export const isIn = (wanted: readonly Setting[], { code }: Visit): boolean =>
  wanted.some((setting) => SETTINGS[setting] === code);

const count = z.int().positive();
const name = z.string().min(1).max(120);
const amount = z.number().nonnegative();

/** One way into the cohort. */
const criterionSchema = z
  .strictObject({
    name,
    codes: someCodes,
    except: codes.default([]),
    /** It does not hold for anyone who has had one of these. */
    unless: codes.default([]),
    /** The code must be a diagnosis of a visit of one of these kinds. */
    settings: settings.min(1).optional(),
    primary: z.boolean().default(false),
    /** That visit must also have one of these diagnoses. */
    withSecondary: someCodes.optional(),
    /** One of these drugs must be on record this near it, before or after. */
    withDrug: z.strictObject({ codes: someCodes, withinDays: count }).optional(),
    /** At how many visits; without `settings`, on how many days. */
    times: count.default(1),
    withinDays: count.optional(),
  })
  .refine(({ settings, primary, withSecondary }) => settings ?? !(primary || withSecondary), {
    path: ['settings'],
    error: 'is needed with primary or withSecondary',
  });

/** The paper's constraint, for a site that sees only a part of many patients' care. */
const siteCareSchema = z.strictObject({
  hospitals: z
    .array(z.strictObject({ latitude: z.number().min(-90).max(90), longitude: z.number().min(-180).max(180) }))
    .min(1),
  /** The paper's five miles. */
  withinKm: z.number().positive().default(8),
  /** The site's own primary care providers; `true` takes any that the chart names, and `false` asks for none. */
  primaryCare: z.union([z.boolean(), z.array(z.string().min(1)).min(1)]).default(true),
});

export const definitionSchema = z
  .strictObject({
    cohort: z.strictObject({
      /** Completes "patients with …". */
      name,
      minimumAge: amount.optional(),
      underAge: amount.optional(),
      /** With none, everyone of the right age is in it. */
      anyOf: z.array(criterionSchema).default([]),
      siteCare: siteCareSchema.optional(),
    }),
    outcome: z.strictObject({
      code: z.string().regex(/^[\w.-]{1,64}$/, 'must be letters, digits and hyphens'),
      /** Completes "the risk of …". */
      name,
      /** With none, the outcome is no visit, and only label files can give it. */
      settings: settings.default(['emergency', 'inpatient']),
      /** The visit's primary diagnosis must be one of these. Without them, any cause counts. */
      primary: someCodes.optional(),
      /** Its MEDS label files, under a cohort's `tasks/`. Where a cohort has them, they stand in for the rules. */
      labelFolder: z
        .string()
        .regex(/^[\w-]+$/)
        .optional(),
      /** What every card offers, whichever rules match. */
      advice: z.string().min(1).max(600).optional(),
      /** What every card must say of it. */
      caveat: z.string().min(1).max(600).optional(),
    }),
    /** Of a visit's several diagnoses, none with a rank: whether the primary one is unknown, or each is taken for it. */
    unranked: z.enum(['unknown', 'primary']).default('unknown'),
    horizonDays: count.default(365),
    /** People are predicted for at the end of December, and of every so many months from it. */
    indexEveryMonths: z.literal([1, 2, 3, 4, 6, 12]).default(12),
    /** A row is kept only if the person is seen again this near the horizon's end, or later. Null keeps all, as the paper does. */
    graceDays: z.int().nonnegative().nullable().default(185),
    /** The assumptions of the simulation. Costs are in any one currency. */
    careManagement: z
      .strictObject({
        avoidedShare: z.number().positive().max(1).default(0.2),
        costPerPatient: amount.default(5000),
        costPerStay: amount.default(12_000),
        costPerVisit: amount.default(1500),
      })
      .prefault({}),
  })
  .refine(({ outcome }) => outcome.settings.length > 0 || outcome.labelFolder, {
    path: ['outcome', 'labelFolder'],
    error: 'is needed for an outcome with no settings',
  })
  .refine(({ graceDays, horizonDays }) => (graceDays ?? 0) < horizonDays, {
    path: ['graceDays'],
    error: 'must be less than horizonDays',
  });

export type Definition = z.output<typeof definitionSchema>;
export type Criterion = z.output<typeof criterionSchema>;
export type SiteCare = z.output<typeof siteCareSchema>;
