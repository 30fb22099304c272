import { ForechartError } from '../platform/errors.js';
import { memoize } from '../platform/memo.js';
import { type StandardCode, systemKey, unknownVocabulary, type VocabularyOf } from './code-systems.js';
import { nearestIcd10cm, readIcd10cm } from './icd10cm.js';

/** One local code and a standard one that it stands for. A code may have several rows. */
export interface CodeMapping {
  system: string;
  code: string;
  target: { system: string; code: string };
}

export type TargetsOf = (system: string, code: string) => readonly StandardCode[] | undefined;

export function loadSiteMaps(maps: readonly CodeMapping[], vocabularyOf: VocabularyOf): TargetsOf {
  // A row written for a vocabulary's URI also holds for its OID, and for its codes without their dots.
  const sourceOf = (system: string): string => vocabularyOf(system) ?? systemKey(system);
  const codeKey = (system: string, code: string): string => {
    const key = code.trim().toUpperCase();
    return vocabularyOf(system)?.startsWith('ICD') ? key.replace('.', '') : key;
  };

  const bySource = new Map<string, Map<string, StandardCode[]>>();
  for (const [index, { system, code, target }] of maps.entries()) {
    const codes = bySource.get(sourceOf(system)) ?? new Map<string, StandardCode[]>();
    const key = codeKey(system, code);
    const checked = checkTarget(target, vocabularyOf, `Code map row ${index + 1} (${system}|${code})`);
    codes.set(key, [...(codes.get(key) ?? []), checked]);
    bySource.set(sourceOf(system), codes);
  }

  const codesOf = memoize((system) => bySource.get(sourceOf(system)));
  return (system, code) => codesOf(system)?.get(codeKey(system, code));
}

function checkTarget({ system, code }: CodeMapping['target'], vocabularyOf: VocabularyOf, row: string): StandardCode {
  const vocabulary = vocabularyOf(system);
  if (!vocabulary) throw unknownVocabulary(row, system);
  const read = vocabulary === 'ICD10CM' && readIcd10cm(code);
  if (read === undefined || (read && nearestIcd10cm(read) !== read)) {
    const advice = 'Correct it, or if it is of a newer release, add that with forechart terminology import.';
    throw new ForechartError('invalid-config', `${row}: "${code}" is no ICD-10-CM code. ${advice}`);
  }
  return { vocabulary, code };
}
