import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { z } from 'zod';
import { TOP_PERCENTS } from '../bundle/onset.js';
import { WARNING_PERCENTS } from '../bundle/warning.js';
import { AUDIT_RULES } from '../findings/audit/code-audit.js';
import { SENSITIVE_GROUPS } from '../findings/card-rules.js';
import { lookbackOf } from '../findings/lookback.js';
import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import { groupBy } from '../platform/groups.js';
import { shippedPath } from '../platform/paths.js';
import { readJsonFile, validate } from '../platform/validate.js';
import type { Model } from '../scoring/model.js';
import { isUsableTemplate, type Query, queryOf } from '../sources/fhir/queries.js';

/** By task. */
type Models = ReadonlyMap<string, Model>;

const HOOKS = ['patient-view', 'encounter-start', 'encounter-discharge'] as const;

const probability = z.number().min(0).max(1);
const count = z.int().min(0);
const template = z
  .string()
  .refine(
    isUsableTemplate,
    'must ask for a type that Forechart reads, by {{context.patientId}} or {{context.encounterId}}',
  );

const common = z.strictObject({
  hooks: z.array(z.enum(HOOKS)).min(1),
  title: z.string().min(1),
  description: z.string().min(1),
  /** `null` switches a query off. */
  prefetch: z.record(z.string(), template.nullable()),
  required: z.array(z.string()),
  silent: z.boolean().default(false),
});

const definitionSchema = z
  .discriminatedUnion('task', [
    common.extend({
      task: z.literal('next-visit'),
      thresholds: z.strictObject({ recurring: probability, new: probability }),
      codeLimits: z.strictObject({ recurring: count, new: count }),
      holdBackNew: z.array(z.enum(SENSITIVE_GROUPS)).default([...SENSITIVE_GROUPS]),
    }),
    common.extend({
      task: z.literal('onset'),
      thresholds: z.strictObject({ topPercent: z.literal(TOP_PERCENTS), timesUsual: z.number().min(0) }),
      cardLimit: count.min(1),
    }),
    common.extend({
      task: z.literal('warning'),
      thresholds: z.strictObject({ topPercent: z.literal(WARNING_PERCENTS), frequentUse: count.min(1).nullable() }),
      ruleLimit: count,
      unreviewedRules: z.boolean(),
    }),
    common.extend({
      task: z.literal('code-audit'),
      thresholds: z.strictObject({ withCriterion: probability, withIndicator: probability.nullish() }),
      cardLimit: count.min(1),
      audience: z.enum(['coder', 'physician']).default('coder'),
      billingCategories: z.array(z.string().min(1)).default([]),
      disabledRules: z.array(z.enum(AUDIT_RULES)).default([]),
    }),
  ])
  .refine(
    ({ required, prefetch }) =>
      required.every((key) => prefetch[key]) &&
      ['Patient/', 'Condition?'].every((start) => required.some((key) => prefetch[key]?.startsWith(start))),
    { path: ['required'], message: 'must name keys of prefetch, among them the Patient and the Conditions' },
  )
  .refine(({ task, prefetch }) => task === 'next-visit' || task === 'warning' || Boolean(prefetch.labs), {
    path: ['prefetch', 'labs'],
    message: 'cannot be switched off: every chart would look normal',
  });

type Definition = z.output<typeof definitionSchema>;
/** By id. */
export type Definitions = ReadonlyMap<string, Definition>;

export type Service = Definition & {
  readonly id: string;
  /** The task's model, or for `onset` and `warning` every model of that kind. */
  readonly models: readonly Model[];
  readonly version: string;
  /** The prefetch templates that these have a use for. */
  readonly queries: readonly Query[];
  readonly drugLookbackDays: number;
};

/** The `task` of the service that uses this model. */
export function kindOf({ onset, warning, audit }: Model): Service['task'] {
  return onset ? 'onset' : warning ? 'warning' : audit ? 'code-audit' : 'next-visit';
}

function assemble(id: string, definition: Definition, all: Models): Service {
  const models = [...all.values()].filter((model) => kindOf(model) === definition.task);
  const lookbacks = models.map(lookbackOf);
  // The audit's criteria read all that it asks for. Otherwise, data that no model reads is not moved.
  const isRead = ({ kind }: Query): boolean =>
    definition.task === 'code-audit' ||
    !kind ||
    kind === 'visit' ||
    kind === 'diagnosis' ||
    lookbacks.some((lookback) => kind in lookback);
  const queries = Object.entries(definition.prefetch)
    .flatMap(([key, text]) => (text ? queryOf(key, text, definition.required.includes(key)) : []))
    .filter(isRead);
  const drugLookbackDays = Math.max(0, ...lookbacks.map(({ drug = 0 }) => drug));
  return {
    ...definition,
    id,
    models,
    version: models.map(({ version }) => version).join('+'),
    queries,
    drugLookbackDays,
  };
}

const settingsSchema = z.record(z.string(), z.unknown());
type Settings = z.output<typeof settingsSchema>;

/** The config's keys replace the file's, except that an object such as `thresholds` is changed key by key. */
function overlay(file: Settings = {}, changes: Settings = {}): Settings {
  const isObject = (value: unknown): value is Settings => settingsSchema.safeParse(value).success;
  const merged = Object.entries(changes).map(([key, value]): [string, unknown] => {
    const old = file[key];
    return [key, isObject(old) && isObject(value) ? { ...old, ...value } : value];
  });
  return { ...file, ...Object.fromEntries(merged) };
}

/** One for each file in cds-services/, named after it, with the config's changes. */
export function serviceDefinitions(config: Config): Definitions {
  const files = readdirSync(shippedPath('cds-services')).filter((name) => /^[\w-]+\.json$/.test(name));
  const ids = files.map((name) => basename(name, '.json')).sort();
  const unknown = Object.keys(config.services).find((id) => !ids.includes(id));
  if (unknown !== undefined) {
    throw new ForechartError('invalid-config', `services.${unknown}: there is no such service (${ids.join(', ')}).`);
  }
  const definitions = ids.map((id) => {
    const file = readJsonFile(settingsSchema, shippedPath('cds-services', `${id}.json`), 'invalid-config');
    const asked = settingsSchema.safeParse(config.services[id]?.prefetch).data ?? {};
    const stray = Object.keys(asked).find((key) => asked[key] === null && !(key in (file.prefetch as object)));
    if (stray)
      throw new ForechartError(
        'invalid-config',
        `services.${id}.prefetch.${stray}: there is no such query to switch off.`,
      );
    const definition = validate(
      definitionSchema,
      overlay(file, config.services[id]),
      'invalid-config',
      `Service ${id}`,
    );
    return [id, definition] as const;
  });
  return new Map(definitions);
}

/** The services that have a model. */
export function servicesOf(definitions: Definitions, models: Models): ReadonlyMap<string, Service> {
  const services = [...definitions].map(([id, definition]) => assemble(id, definition, models));
  return new Map(services.filter(({ models }) => models.length > 0).map((service) => [service.id, service]));
}

export function loadServices(config: Config, models: Models): ReadonlyMap<string, Service> {
  return servicesOf(serviceDefinitions(config), models);
}

const ORDER: readonly Service['task'][] = ['next-visit', 'onset', 'warning', 'code-audit'];

export function inReadingOrder(services: Iterable<Service>): Service[] {
  return [...services].sort((a, b) => ORDER.indexOf(a.task) - ORDER.indexOf(b.task));
}

/** The queries of all these services, each once. */
export function chartQueries(services: Iterable<Service>): Query[] {
  const all = [...services].flatMap(({ queries }) => queries);
  return [...groupBy(all, ({ template }) => template).values()].map(
    (same) => same.find(({ required }) => required) ?? same[0]!,
  );
}
