// A kind of record that none of many patients has was left out of the input. It is unknown, and not empty.

import type { Gap } from '../../timeline/timeline.js';
import { KINDS } from './folder.js';
import { DRUG_RECORD_TYPES } from './medications.js';

/** Fewer may well have had no visit, result, drug or procedure, unless their charts are full. One always may. */
const MANY_PATIENTS = 10;
const MANY_RECORDS = 100;

const EXPECTED: readonly { kind: Gap['kind']; words: string; types: readonly string[] }[] = [
  { kind: 'visit', words: 'visits', types: ['Encounter'] },
  { kind: 'diagnosis', words: 'diagnoses', types: ['Condition'] },
  { kind: 'measurement', words: 'lab results and vital signs', types: ['Observation'] },
  { kind: 'drug', words: 'medications', types: DRUG_RECORD_TYPES },
  { kind: 'procedure', words: 'procedures', types: ['Procedure'] },
];

/** The resource types in an input, and the ids of its first `MANY_PATIENTS` Patients. */
export interface Seen {
  readonly types: Set<string>;
  readonly patients: Set<string>;
  /** Counted up to `MANY_RECORDS`. */
  records: number;
}

export const nothingSeen = (): Seen => ({ types: new Set(), patients: new Set(), records: 0 });

export function see(seen: Seen, type: string, id?: string): void {
  const { types, patients } = seen;
  types.add(type);
  if (seen.records < MANY_RECORDS && KINDS.get(type)) seen.records++;
  if (type === 'Patient' && id !== undefined && patients.size < MANY_PATIENTS) patients.add(id);
}

/** Whether further types could change nothing. */
export const hasEveryKind = (seen: Seen): boolean =>
  EXPECTED.every(({ types }) => types.some((type) => seen.types.has(type)));

/** `known`, and a gap for each absent kind that it does not explain. */
export function withAbsentKinds(known: readonly Gap[], parts: readonly Seen[]): Gap[] {
  const people = new Set(parts.flatMap(({ patients }) => [...patients])).size;
  const isFull = parts.reduce((sum, { records }) => sum + records, 0) >= MANY_RECORDS;
  if (people < (isFull ? 2 : MANY_PATIENTS)) return [...known];
  const has = (type: string): boolean => parts.some(({ types }) => types.has(type));
  const absent = EXPECTED.filter(({ types }) => !types.some(has)).map(({ kind, words, types }) => ({
    kind,
    essential: (kind === 'diagnosis' && !has('Claim')) || undefined,
    description: `${words} (the input has no ${types.join(' or ')} at all)`,
  }));
  const isExplained = (gap: Gap): boolean =>
    known.some(({ kind, essential }) => kind === gap.kind && (essential === true || !gap.essential));
  return [...known, ...absent.filter((gap) => !isExplained(gap))];
}
