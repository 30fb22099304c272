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

const pathOf = (file: string): string => shippedPath('mappings', 'value-sets', `${file}.json`);

/** The members of each set in `mappings/value-sets/FILE.json`, by the set's name. */
export function readAllValueSets(file: string): Map<string, string[]> {
  const { sets } = readJsonFile(fileSchema, pathOf(file), 'invalid-config');
  return new Map(Object.entries(sets).map(([name, members]) => [name, Object.keys(members)]));
}

export function readValueSetMembers(file: string): (name: string) => string[] {
  const sets = readAllValueSets(file);
  return (name) => {
    if (!sets.has(name)) throw new ForechartError('invalid-config', `${pathOf(file)} has no set named ${name}`);
    return [...sets.get(name)!];
  };
}

export function readValueSets(file: string): (name: string) => ValueSet {
  const membersOf = readValueSetMembers(file);
  return (name) => valueSetOf(membersOf(name));
}
