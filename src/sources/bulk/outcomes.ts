// What a server's complaints mean. Their text may hold patient data, so it is searched and stored, but never printed.

import type { OperationOutcome } from 'fhir/r4.js';
import { listOf } from '../fhir/elements.js';
import { parseJson } from '../fhir/folder.js';
import { reportsLoss } from '../fhir/pages.js';

/** The codes under `transient`: https://hl7.org/fhir/R4/valueset-issue-type.html */
const PASSING = new Set(['transient', 'lock-error', 'no-store', 'throttled']);
/** These are under it too, but are also what a failed job gives. */
const DOUBTFUL = new Set(['exception', 'timeout', 'incomplete']);

/** The types that every US Core server exports. Oracle Health exports no other that we read. */
const US_CORE = new Set(['Patient', 'Encounter', 'Condition', 'Observation', 'MedicationRequest', 'Procedure']);

/** What the body of a 500 says of asking again. */
export function outlookOf(text: string): 'passing' | 'doubtful' | 'lasting' {
  const codes = listOf((parseJson(text) as OperationOutcome | undefined)?.issue).map(({ code }) => code);
  if (codes.length === 0 || codes.some((code) => PASSING.has(code))) return 'passing';
  return codes.some((code) => DOUBTFUL.has(code)) ? 'doubtful' : 'lasting';
}

export function typesNamed(text: string, types: readonly string[]): string[] {
  const words = new Set(text.split(/%[0-9A-F]{2}|\\[nt]|[^A-Za-z]+/));
  return types.filter((type) => words.has(type));
}

/**
 * The types to ask for next, after a refusal: without those that it names, or else US Core's. A text that names one
 * of US Core's beside others may be a list of what the server does take, so the others go first.
 */
export function fewerTypes(refusal: string, types: readonly string[]): string[] | undefined {
  const named = typesNamed(refusal, types);
  const rare = types.filter((type) => !US_CORE.has(type));
  const choices = [named.includes('Patient') ? [] : named.filter((type) => rare.includes(type)), rare];
  if (named.length === 1) choices.unshift(named.filter((type) => type !== 'Patient'));
  const dropped = choices.find((choice) => choice.length > 0);
  return dropped && types.filter((type) => !dropped.includes(type));
}

/** The types that an outcome leaves incomplete. A failure that names none, or only a patient, may touch them all. */
export function typesLost(outcome: OperationOutcome, types: readonly string[]): readonly string[] {
  if (!reportsLoss(outcome)) return [];
  const named = typesNamed(JSON.stringify(outcome.issue), types);
  return named.some((type) => type !== 'Patient') ? named : types;
}
