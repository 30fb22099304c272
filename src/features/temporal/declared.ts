// Attributes and temporal features, as a bundle keeps them. An attribute is a series of points in time. A feature is one
// number that is measured over a window of it.

import { z } from 'zod';
import { DAY_MS, HOUR_MS } from '../../platform/time.js';
import { ENVIRONMENT_VARIABLES, type EnvironmentVariable } from '../../sources/environment/environment.js';
import { kindOf, someCodes } from '../../tasks/codes.js';
import { settings } from '../../tasks/warning/definition.js';
import { type Terminology, withLocalTests } from '../../terminology/terminology.js';
import type { EventKind } from '../../timeline/timeline.js';

/** What holds of a person at the time of the prediction. A panel is the patients of their primary care provider. */
const FACTS = [
  'age',
  'female',
  'panel-patients',
  'panel-cohort',
  'panel-hospital-use',
  'panel-age',
  'panel-same-race',
] as const;
export type Fact = (typeof FACTS)[number];

/** These need no value: they are about which points there are, and when. */
export const COUNTING_MEASURES = ['any', 'count', 'distinct', 'since', 'ratio'] as const;
export const LEVEL_MEASURES = ['last', 'first', 'mean', 'median', 'min', 'max', 'sum', 'deviation', 'change'] as const;
const MEASURES = [...COUNTING_MEASURES, ...LEVEL_MEASURES, 'slope', 'share', 'run', 'rises', 'falls'] as const;
export type Measure = (typeof MEASURES)[number];

const UNIT_MS = { hour: HOUR_MS, day: DAY_MS, week: 7 * DAY_MS, month: 30.5 * DAY_MS, year: 365 * DAY_MS };
const DURATION = /^(\d{1,5}(?:\.\d+)?) (hour|day|week|month|year)s?$/;

/** `90 days` in milliseconds. A month is 30.5 days, and a year 365. */
export function durationMs(text: string): number {
  const [, number, unit] = DURATION.exec(text) ?? [];
  return Number(number) * UNIT_MS[unit as keyof typeof UNIT_MS];
}

export const duration = z
  .string()
  .refine((text) => durationMs(text) > 0, 'must be like "36 hours", "90 days", "2 weeks", "6 months" or "1 year"');

export const text = z.string().trim().min(1).max(300);
/** Which values of a feature a rule may give as a reason for high risk. */
const risk = z.enum(['high', 'low', 'either', 'none']);

export const attributeSchema = z
  .strictObject({
    name: text,
    /** Attributes that a site would have or lack together. */
    group: text,
    /** Events with these codes; with `visits`, the visits that have such a diagnosis. */
    codes: someCodes.optional(),
    /** A site's own tests, as SYSTEM/CODE. Their results are taken as they are. */
    localCodes: z
      .array(z.string().regex(/^[\w-]+\/[\w.-]+$/, 'must be like ICU/HR'))
      .min(1)
      .optional(),
    every: z.enum(['diagnosis', 'drug', 'procedure']).optional(),
    visits: settings.min(1).optional(),
    environment: z.enum(Object.keys(ENVIRONMENT_VARIABLES) as EnvironmentVariable[]).optional(),
    fact: z.enum(FACTS).optional(),
    /** For a test whose results are words: these count as 1, and any other as 0. */
    answers: z.array(text).min(1).optional(),
    /** A result outside these is taken for an error, and left out. */
    valid: z
      .tuple([z.number(), z.number()])
      .refine(([low, high]) => low <= high, 'must be the lowest value, then the highest')
      .optional(),
    /** It takes drugs of any form, and none that belongs to a hospital stay. */
    homeDrugs: z.boolean().optional(),
    unit: text.optional(),
    risk: risk.optional(),
    interventions: z.array(text).optional(),
  })
  .refine(
    ({ codes, localCodes, every, visits, environment, fact }) =>
      [visits ?? codes ?? localCodes, every, environment, fact, visits && localCodes].filter(Boolean).length === 1,
    'needs exactly one source: codes, localCodes, every, visits, environment or fact',
  );

export const featureFields = {
  name: text,
  of: text,
  measure: z.enum(MEASURES),
  /** The window's length. A fact has none. */
  last: duration.optional(),
  /** The window ends this long before the prediction. */
  until: duration.optional(),
  /** For `ratio`: the attribute below the line. */
  to: text.optional(),
  /** For `any`, `count`, `since`, `share` and `run`: only points with such a value count. */
  atLeast: z.number().optional(),
  atMost: z.number().optional(),
  /** The unit of time of `slope` and `since`; a day by default. */
  per: duration.optional(),
  /** For `any` and `distinct`: a chronic diagnosis counts however old it is, as a problem list is not dated anew. */
  orChronic: z.boolean().optional(),
  /** The feature is how much the measure has risen since the window before. */
  minusPrevious: z.boolean().optional(),
  risk: risk.optional(),
  interventions: z.array(text).optional(),
  /** A chart whose value lies beyond those of the training charts gets no probability on its card. */
  checksRange: z.boolean().optional(),
};

export const featureSchema = z.strictObject(featureFields);

export type Attribute = z.output<typeof attributeSchema>;
export type TemporalFeature = z.output<typeof featureSchema>;

/** Features, and the attributes that they name by key. */
export interface Declared {
  readonly attributes: Readonly<Record<string, Attribute>>;
  readonly features: readonly TemporalFeature[];
}

export const sourcesOf = ({ of, to }: TemporalFeature): string[] => (to === undefined ? [of] : [of, to]);

/** The parts of a chart that an attribute reads. */
export function kindsOf({ codes = [], localCodes, every, visits }: Attribute): (EventKind | 'visit')[] {
  const kinds = [...codes.map(kindOf), localCodes && 'measurement', every, visits && 'visit'] as const;
  return [...new Set(kinds.filter((kind) => kind !== undefined))];
}

/** Whether its points are numbers, and not just things that happened. */
export function hasValues(attribute: Attribute): boolean {
  return Boolean(attribute.environment ?? attribute.fact) || kindsOf(attribute).includes('measurement');
}

/** How far back a feature reads, in milliseconds. */
export function reachOf({ last, until, minusPrevious, orChronic }: TemporalFeature): number {
  if (orChronic) return durationMs('100 years');
  return (last ? durationMs(last) : 0) * (minusPrevious ? 2 : 1) + (until ? durationMs(until) : 0);
}

/** A terminology that keeps the results of the local tests that any of these reads. */
export function terminologyFor(
  terminology: Terminology,
  ...readers: readonly (Declared | false | undefined)[]
): Terminology {
  const attributes = readers.flatMap((declared) => (declared ? Object.values(declared.attributes) : []));
  return withLocalTests(
    terminology,
    attributes.flatMap(({ localCodes = [] }) => localCodes),
  );
}

/** Just these features, with the attributes that they read. */
export function withFeatures({ attributes }: Declared, features: readonly TemporalFeature[]): Declared {
  return {
    attributes: Object.fromEntries(features.flatMap(sourcesOf).map((key) => [key, attributes[key]!])),
    features,
  };
}

/** What a conventional model would have: facts, last results, and whether a code is there at all. */
export function nonTemporal({ features }: Declared): TemporalFeature[] {
  const isPlain = ({ measure, until, minusPrevious, atLeast, atMost }: TemporalFeature): boolean =>
    (measure === 'last' || measure === 'any') && !until && !minusPrevious && (atLeast ?? atMost) === undefined;
  const longest = new Map<string, TemporalFeature>();
  for (const feature of features.filter(isPlain)) {
    const other = longest.get(feature.of);
    if (!other || reachOf(feature) > reachOf(other)) longest.set(feature.of, feature);
  }
  return features.filter((feature) => longest.get(feature.of) === feature);
}
