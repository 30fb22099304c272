import { ForechartError } from '../platform/errors.js';
import { memoize, once } from '../platform/memo.js';
import { readRows } from './tables.js';

/** OMOP's names for the vocabularies, and `name` for a system whose codes are drug names. */
export const VOCABULARIES = [
  'ICD10CM',
  'ICD9CM',
  'SNOMED',
  'LOINC',
  'RxNorm',
  'CPT4',
  'HCPCS',
  'ICD10PCS',
  'ICD9Proc',
  'name',
] as const;

/** `ICD10` is the WHO's edition, and `DrugClass` a system of therapeutic classes. These and `NDC` are not a token's prefix. */
export type Vocabulary = (typeof VOCABULARIES)[number] | 'ICD10' | 'DrugClass' | 'NDC';

export interface Coding {
  readonly system?: string;
  readonly code?: string;
  readonly display?: string;
}

export interface StandardCode {
  readonly vocabulary: Vocabulary;
  readonly code: string;
}

export type VocabularyOf = (system: string) => Vocabulary | undefined;

/** One spelling for the ways in which EHRs write the same system. */
export function systemKey(system: string): string {
  const key = system
    .trim()
    .toLowerCase()
    .replace(/^(?:urn:oid:|https?:\/\/(?:www\.)?)/, '');
  return key.endsWith('/') ? key.slice(0, -1) : key;
}

const shippedSystems = once(
  () =>
    new Map<string, Vocabulary>([
      ...VOCABULARIES.map((name) => [systemKey(name), name] as const),
      ...readRows('code-systems.tsv').map(([system = '', name]) => [systemKey(system), name as Vocabulary] as const),
    ]),
);

/** Recognises the shipped systems and a site's aliases, which win where both name a system. */
export function loadCodeSystems(aliases: Readonly<Record<string, string>> = {}): VocabularyOf {
  const systems = new Map(shippedSystems());
  for (const [system, name] of Object.entries(aliases)) {
    const vocabulary = shippedSystems().get(systemKey(name));
    if (!vocabulary) throw unknownVocabulary(`Code system "${system}"`, name);
    systems.set(systemKey(system), vocabulary);
  }
  return memoize((system) => {
    const key = systemKey(system);
    // SNOMED CT's URI standard appends the edition and version, and some servers put that in `system`.
    return systems.get(key) ?? (key.startsWith('snomed.info/sct/') ? 'SNOMED' : undefined);
  });
}

export function unknownVocabulary(where: string, name: string): ForechartError {
  return new ForechartError(
    'invalid-config',
    `${where}: "${name}" is no known vocabulary. Use one of ${VOCABULARIES.join(', ')}, or its URI.`,
  );
}
