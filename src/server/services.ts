import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { z } from 'zod';
import { SENSITIVE_GROUPS } from '../findings/card-rules.js';
import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import { shippedPath } from '../platform/paths.js';
import { readJsonFile, validate } from '../platform/validate.js';
import { loadModel, type Model } from '../scoring/model.js';
import { isUsableTemplate, type Query, queryOf } from '../sources/fhir/queries.js';
import type { Task } from '../tasks/task.js';

const HOOKS = ['patient-view', 'encounter-start', 'encounter-discharge'] as const;
export type Models = Readonly<Record<Task, Model>>;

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
      task: z.literal('code-audit'),
      thresholds: z.strictObject({ withCriterion: probability, withIndicator: probability }),
      cardLimit: count.min(1),
    }),
  ])
  .refine(
    ({ required, prefetch }) =>
      required.every((key) => prefetch[key]) &&
      ['Patient/', 'Condition?'].every((start) => required.some((key) => prefetch[key]?.startsWith(start))),
    { path: ['required'], message: 'must name keys of prefetch, among them the Patient and the Conditions' },
  );

export type Service = z.output<typeof definitionSchema> & {
  readonly id: string;
  readonly model: Model;
  /** The prefetch templates that this model has a use for. */
  readonly queries: readonly Query[];
};

/** The site's model for each task, or else the starter. */
export function loadModels(config: Config): Models {
  const load = (task: Task): Model => {
    const model = loadModel(config.models[task] ?? shippedPath('models', task));
    if (model.task === task) return model;
    throw new ForechartError('invalid-config', `models.${task} is a bundle for the task ${model.task}.`);
  };
  return { 'next-visit': load('next-visit'), 'code-audit': load('code-audit') };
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

/** One service for each file in cds-services/, named after it, with the config's changes. */
export function loadServices(config: Config, models: Models): ReadonlyMap<string, Service> {
  const files = readdirSync(shippedPath('cds-services')).filter((name) => /^[\w-]+\.json$/.test(name));
  const ids = files.map((name) => basename(name, '.json')).sort();
  const unknown = Object.keys(config.services).find((id) => !ids.includes(id));
  if (unknown !== undefined) {
    throw new ForechartError('invalid-config', `services.${unknown}: there is no such service (${ids.join(', ')}).`);
  }
  return new Map(
    ids.map((id) => {
      const file = readJsonFile(settingsSchema, shippedPath('cds-services', `${id}.json`), 'invalid-config');
      const definition = validate(
        definitionSchema,
        overlay(file, config.services[id]),
        'invalid-config',
        `Service ${id}`,
      );
      const model = models[definition.task];
      const queries = Object.entries(definition.prefetch)
        .flatMap(([key, text]) => (text ? queryOf(key, text, definition.required.includes(key)) : []))
        // The audit's criteria read all that it asks for. Otherwise, data that the model ignores is not moved.
        .filter(
          ({ kind }) =>
            definition.task === 'code-audit' ||
            !kind ||
            kind === 'visit' ||
            kind === 'diagnosis' ||
            kind in model.lookbackDays,
        );
      return [id, { ...definition, id, model, queries }];
    }),
  );
}
