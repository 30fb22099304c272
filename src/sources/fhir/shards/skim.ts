// Whose a line is, told without parsing it, so that each line is parsed only once: after the sort.

import { KINDS } from '../folder.js';

/** For a resource of a type that no Timeline is made of. */
export const UNUSED = Symbol('unused');

const TYPE = /"resourceType"\s*:\s*"([A-Z][a-z][A-Za-z]*)"(?:\s*,\s*"id"\s*:\s*"([\w.-]+)")?/;
const TYPES = new RegExp(TYPE, 'g');
const OWNER =
  /"(?:subject|patient|beneficiary)"\s*:(?:\s*\{\s*"reference"\s*:\s*"(?:Patient\/|urn:uuid:|[^"\\]*\/Patient\/)([\w.-]+)")?/;
const OWNERS = new RegExp(OWNER, 'g');
const PATIENTS = /"resourceType"\s*:\s*"Patient"(?:\s*,\s*"id"\s*:\s*"([\w.-]+)")?/g;
/** A deletion or a Medication may concern other patients too. */
const FOR_ALL = /"(?:DELETE|Medication)"/;
const BUNDLE = /^\s*\{\s*"resourceType"\s*:\s*"Bundle"/;

export interface Skimmed {
  readonly patientId: string;
  /** A `Bundle` has the Patient resource in it. */
  readonly type: string;
}

const owned = (patientId: string | undefined, type: string): Skimmed | undefined =>
  patientId === undefined ? undefined : { patientId, type };

/**
 * Undefined if only parsing can tell. A quote inside a string is escaped, so these patterns meet
 * only real keys. And where a line has one `resourceType`, those keys are the resource's own.
 */
export function skim(json: string): Skimmed | typeof UNUSED | undefined {
  const typed = TYPE.exec(json);
  if (!typed) return undefined;
  const type = typed[1]!;
  // A second one is an entry, a contained resource, or the next line run into this.
  if (json.includes('resourceType', typed.index + typed[0].length))
    return BUNDLE.test(json) ? owned(onlyPatient(json), 'Bundle') : undefined;
  if (type === 'Patient') return owned(typed[2], type);
  if (type === 'Medication' || type === 'Bundle' || type === 'OperationOutcome') return undefined;
  if (KINDS.has(type)) return owned(OWNER.exec(json)?.[1], type);
  return json.trimEnd().endsWith('}') ? UNUSED : undefined;
}

/** For a Bundle with one Patient, whom every resource that names anybody names. */
function onlyPatient(json: string): string | undefined {
  const [patient, another] = json.matchAll(PATIENTS);
  const id = another ? undefined : patient?.[1];
  if (id === undefined || FOR_ALL.test(json)) return undefined;
  for (const [, owner] of json.matchAll(OWNERS)) if (owner !== id) return undefined;
  return id;
}

/** The type that a broken line was of, if it shows just one. */
export function soleTypeIn(json: string): string | undefined {
  return json.indexOf('resourceType') === json.lastIndexOf('resourceType') ? TYPE.exec(json)?.[1] : undefined;
}

export const typesIn = (json: string): string[] => Array.from(json.matchAll(TYPES), ([, type]) => type!);
