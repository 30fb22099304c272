// The worklist API's query strings and bodies.

import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { AUDIT_RULES } from '../../findings/audit/code-audit.js';
import { parseSpan, type Span } from '../../platform/time.js';
import { validate } from '../../platform/validate.js';
import { ACCESS_ACTIONS } from '../../store/access-log.js';
import { FINDING_KINDS } from '../../store/audit-record.js';
import { DECISION_OF } from '../../store/decide.js';
import { SORT_COLUMNS } from '../../store/finding-filter.js';
import { FINDING_STATES } from '../../store/finding-states.js';

const MAX_PAGE = 500;
const MAX_NOTE_LENGTH = 2000;
const MAX_CONDITIONS = 50;
const MAX_CASES = 5000;
const MAX_SEED = 2 ** 31 - 1;
/** The paper drew 20 in each direction, and 40 agreements. */
const CASES_PER_STRATUM = 20;

const name = z.string().min(1).max(256);
const note = z.string().trim().min(1).max(MAX_NOTE_LENGTH);
export const whole = (min: number, max: number): z.ZodType<number, string> =>
  z.string().regex(/^\d+$/, 'must be a whole number').transform(Number).pipe(z.int().min(min).max(max));
const keyOf = <Key extends string>(table: Record<Key, unknown>): z.ZodType<Key> => z.enum(Object.keys(table) as Key[]);
/** Values come with commas between them, or as a repeated parameter. */
const anyOf = <T>(item: z.ZodType<T>): z.ZodOptional<z.ZodType<T[]>> =>
  z.preprocess((values) => String(values).split(','), z.array(item).max(50)).optional();
const instant = (end: keyof Span): z.ZodOptional<z.ZodType<string>> =>
  z
    .string()
    .refine((text) => parseSpan(text) !== undefined, 'must be an ISO 8601 date or instant')
    .transform((text) => new Date(parseSpan(text)![end]).toISOString())
    .optional();

const period = { from: instant('first'), to: instant('last') };
const page = { limit: whole(1, MAX_PAGE).default(50), offset: whole(0, 1e9).default(0) };

export const filterQuery = z.strictObject({
  state: anyOf(z.enum(FINDING_STATES)),
  kind: anyOf(z.enum(FINDING_KINDS)),
  rule: anyOf(z.enum(AUDIT_RULES)),
  setting: anyOf(z.enum(['inpatient', 'outpatient'])),
  code: name.toUpperCase().optional(),
  patient: name.optional(),
  encounter: name.optional(),
  ...period,
});
export const exportQuery = filterQuery.extend({
  sort: keyOf(SORT_COLUMNS).default('priority'),
  order: z.enum(['asc', 'desc']).default('desc'),
});
export const listQuery = exportQuery.extend({ ...page, asOf: instant('first') });
export const periodQuery = z.strictObject(period);
export const pageQuery = z.strictObject(page);

export const accessQuery = z.strictObject({
  patient: name.optional(),
  user: name.optional(),
  action: z.enum(ACCESS_ACTIONS).optional(),
  before: whole(1, Number.MAX_SAFE_INTEGER).optional(),
  limit: page.limit,
  ...period,
});

export const decisionBody = z
  .strictObject({
    action: keyOf(DECISION_OF),
    version: z.int().min(1),
    reason: note.optional(),
    comment: note.optional(),
  })
  .refine(({ action, reason }) => action !== 'reject' || reason, { path: ['reason'], message: 'is needed to reject' });

const size = z.int().min(0).default(CASES_PER_STRATUM);
export const reviewBody = z
  .strictObject({
    title: name,
    codes: z
      .array(name)
      .min(1)
      .max(MAX_CONDITIONS)
      .refine((codes) => new Set(codes).size === codes.length, 'names a code twice'),
    seed: z
      .int()
      .min(0)
      .max(MAX_SEED)
      .default(() => randomInt(MAX_SEED)),
    sizes: z
      .strictObject({
        missing: size,
        unsupported: size,
        agreedPresent: size,
        agreedAbsent: size,
        unsureCoded: size,
        unsureUncoded: size,
      })
      .prefault({}),
    ...period,
  })
  .refine(({ codes, sizes }) => codes.length * Object.values(sizes).reduce((a, b) => a + b) <= MAX_CASES, {
    path: ['sizes'],
    message: `must come to ${MAX_CASES} cases at most, over all the codes`,
  });

export const verdictBody = z.strictObject({ present: z.boolean(), confidence: z.enum(['high', 'low']) });

/** A key that the caller made up could be patient data, as in `?patient%3D123`, so it is not quoted. */
const withoutUnknownKeys: z.core.$ZodErrorMap = ({ code, inst }) =>
  code === 'unrecognized_keys' ? `the only keys are ${Object.keys((inst as z.ZodObject).shape).join(', ')}` : undefined;

export function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  return validate(schema, input, 'invalid-input', 'Invalid request', withoutUnknownKeys);
}
