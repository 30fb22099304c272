// Lists of codes, as task files write them.

import { z } from 'zod';
import type { Terminology } from '../terminology/terminology.js';
import { readValueSetMembers, type ValueSet, valueSetOf } from '../terminology/value-sets.js';
import type { EventKind } from '../timeline/timeline.js';

const token = z
  .string()
  .regex(
    /^(?:ICD10CM\/[A-Z][0-9A-Z]{0,2}(?:\.[0-9A-Z]{1,4})?|(?:LOINC|RxNorm|SNOMED|CPT4|HCPCS|ICD10PCS|ICD9Proc)\/[0-9A-Z.-]+|@[\w-]+\/[\w-]+)$/,
    'must be a token such as ICD10CM/E11.9 (with its dot), LOINC/4548-4 or RxNorm/6809, or a value set such as @audit/basal-insulin',
  );

/** `@FILE/SET` stands for that set of mappings/value-sets/FILE.json. */
function expand(member: string): string[] {
  if (!member.startsWith('@')) return [member];
  const [file = '', set = ''] = member.slice(1).split('/');
  return readValueSetMembers(file)(set);
}

export const codes = z.array(token).transform((members) => members.flatMap(expand));
export const someCodes = codes.refine((members) => members.length > 0, 'name at least one');

const compiled = new WeakMap<readonly string[], ValueSet>();

export function setOf(members: readonly string[]): ValueSet {
  if (!compiled.has(members)) compiled.set(members, valueSetOf(members));
  return compiled.get(members)!;
}

const KINDS: Partial<Record<string, EventKind>> = { ICD10CM: 'diagnosis', LOINC: 'measurement', RxNorm: 'drug' };
export const kindOf = (member: string): EventKind => KINDS[member.slice(0, member.indexOf('/'))] ?? 'procedure';

/** Why no chart could ever have this token, if none could. `numeric` is for a rule that compares results. */
export function faultOf(member: string, numeric: boolean, terminology: Terminology): string | undefined {
  const [system = '', code = ''] = member.split('/');
  const codings = [{ system, code }];
  if (system === 'LOINC') {
    const test = terminology.measurement(codings);
    if ('code' in test) return test.code === member ? undefined : `is read as ${test.code}: name that`;
    return numeric ? 'is not among the tests whose numbers are read (mappings/loinc.tsv)' : undefined;
  }
  if (numeric) return 'has no result for atLeast to compare';
  if (system === 'ICD10CM' && code.length >= 3 && !terminology.icd10cm.has(code)) return 'is no ICD-10-CM code';
  if (system === 'RxNorm' && !terminology.drug(codings).includes(member)) {
    return 'is not among the ingredients (mappings/rxnorm-ingredients.tsv)';
  }
  return undefined;
}
