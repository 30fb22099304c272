// The files in which features are declared: those of models/features/, and a site's own.

import { existsSync, readdirSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { shippedPath } from '../../platform/paths.js';
import { readJsonFile } from '../../platform/validate.js';
import {
  type Attribute,
  attributeSchema,
  COUNTING_MEASURES,
  type Declared,
  duration,
  featureFields,
  hasValues,
  type Measure,
  sourcesOf,
  type TemporalFeature,
  text,
} from './declared.js';

/** In a name, the place of the attribute's own. */
export const PLACEHOLDER = '{}';

/** A feature for each diagnosis category or drug that enough training people have: whether it is in the window. */
const everyCodeSchema = z.strictObject({
  kind: z.enum(['diagnosis', 'drug']),
  name: text.refine((name) => name.includes(PLACEHOLDER), `must have ${PLACEHOLDER}, for the code's name`),
  group: text,
  last: duration,
  orChronic: z.boolean().optional(),
});

const fileSchema = z.strictObject({
  about: z.string().optional(),
  version: z.literal(1).default(1),
  attributes: z.record(text, attributeSchema).default({}),
  /** `of` may be a list of attributes, which gives a feature for each. */
  features: z.array(z.strictObject({ ...featureFields, of: z.union([text, z.array(text).min(1)]) })).default([]),
  everyCode: z.array(everyCodeSchema).default([]),
});

export type LibraryFile = z.input<typeof fileSchema>;

export interface Library extends Declared {
  readonly everyCode: readonly z.output<typeof everyCodeSchema>[];
  /** The names of the features that are from a site's own files. */
  readonly own: readonly string[];
}

const FILTERING: readonly Measure[] = ['any', 'count', 'since', 'share', 'run'];

function faultOf(feature: TemporalFeature, attributes: Readonly<Record<string, Attribute>>): string | false {
  const { measure, last, to, atLeast, atMost, per } = feature;
  const unknown = sourcesOf(feature).find((key) => !Object.hasOwn(attributes, key));
  if (unknown !== undefined) return `is of ${unknown}, which no file declares as an attribute`;
  const attribute = attributes[feature.of]!;
  const isFiltered = (atLeast ?? atMost) !== undefined;
  const counts = (COUNTING_MEASURES as readonly Measure[]).includes(measure);
  if (attribute.fact)
    return (measure !== 'last' || last !== undefined) && 'is of a fact, so its measure is "last", with no window';
  if (last === undefined) return 'needs a window, such as "last": "90 days"';
  if ((measure === 'ratio') !== (to !== undefined)) return 'needs both "measure": "ratio" and "to", or neither';
  if ((!counts || isFiltered) && !hasValues(attribute)) return `needs values, and ${attribute.name} has none`;
  if (isFiltered && !FILTERING.includes(measure)) return `has atLeast or atMost, which are for ${FILTERING.join(', ')}`;
  if (feature.orChronic && ((measure !== 'any' && measure !== 'distinct') || feature.minusPrevious)) {
    return 'has orChronic, which is for any and distinct, with no minusPrevious';
  }
  if (per && measure !== 'slope' && measure !== 'since') return 'has "per", which is for slope and since';
  return (measure === 'share' || measure === 'run') && !isFiltered && 'needs atLeast or atMost';
}

function pathOf(name: string, folder: string): string {
  if (/\.json$/i.test(name)) return resolve(folder, name);
  const path = shippedPath('models', 'features', `${name}.json`);
  if (/^[\w-]+$/.test(name) && existsSync(path)) return path;
  const shipped = readdirSync(shippedPath('models', 'features')).map((file) => basename(file, '.json'));
  const advice = `Name one of ${shipped.join(', ')}, or a .json file of your own`;
  throw new ForechartError('invalid-config', `There is no feature library ${name}. ${advice}`);
}

/** Each name is a shipped library's, or the path of a JSON file from `folder`. A feature may be of any file's attribute. */
export function readLibraries(names: readonly string[], folder: string): Library {
  const paths = [...new Set(names.map((name) => pathOf(name, folder)))];
  const files = paths.map((path) => ({ path, ...readJsonFile(fileSchema, path, 'invalid-config') }));
  const attributes: Record<string, Attribute> = {};
  const features = new Map<string, TemporalFeature>();
  const own: string[] = [];
  function refuse(path: string, fault: string): never {
    throw new ForechartError('invalid-config', `In ${path}, ${fault}`);
  }

  for (const file of files) {
    for (const [key, attribute] of Object.entries(file.attributes)) {
      if (Object.hasOwn(attributes, key) && !isDeepStrictEqual(attributes[key], attribute)) {
        refuse(file.path, `the attribute ${key} differs from an earlier file's of that key`);
      }
      attributes[key] = attribute;
    }
  }
  for (const file of files) {
    for (const template of file.features) {
      for (const of of [template.of].flat()) {
        const name = template.name.replaceAll(PLACEHOLDER, () => attributes[of]?.name ?? of);
        const feature = { ...template, of, name };
        const clashes = features.has(name) && !isDeepStrictEqual(features.get(name), feature);
        const fault = faultOf(feature, attributes) || (clashes && 'has the name of another');
        if (fault) refuse(file.path, `the feature "${name}" ${fault}`);
        features.set(name, feature);
        if (!file.path.startsWith(shippedPath('models', 'features'))) own.push(name);
      }
    }
  }
  return { attributes, own, features: [...features.values()], everyCode: files.flatMap((file) => file.everyCode) };
}
