import { z } from 'zod';
import { ForechartError } from '../platform/errors.js';
import { shippedPath } from '../platform/paths.js';
import { readJsonFile } from '../platform/validate.js';

/** Whether a token is in the set. */
export type ValueSet = (token: string) => boolean;

const fileSchema = z.object({ sets: z.record(z.string(), z.record(z.string(), z.string())) });

/** An ICD-10-CM member stands for every code that begins with it. Any other stands for itself. */
export function valueSetOf(members: readonly string[]): ValueSet {
  const patterns = members.map((token) => token.replaceAll('.', '\\.') + (token.startsWith('ICD10CM/') ? '' : '$'));
  const pattern = new RegExp(`^(?:${patterns.join('|')})`);
  return (token) => members.length > 0 && pattern.test(token);
}

/** Reads `mappings/value-sets/FILE.json`, and gives the members of its sets by name. */
export function readValueSetMembers(file: string): (name: string) => string[] {
  const path = shippedPath('mappings', 'value-sets', `${file}.json`);
  const { sets } = readJsonFile(fileSchema, path, 'invalid-config');
  return (name) => {
    if (!Object.hasOwn(sets, name)) throw new ForechartError('invalid-config', `${path} has no set named ${name}`);
    return Object.keys(sets[name]!);
  };
}

export function readValueSets(file: string): (name: string) => ValueSet {
  const membersOf = readValueSetMembers(file);
  return (name) => valueSetOf(membersOf(name));
}
