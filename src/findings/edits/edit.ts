import type { CodeReferences } from '../../terminology/icd10cm-references.js';

export type EditRule =
  'invalid-code' | 'not-billable' | 'excludes1' | 'code-first' | 'use-additional-code' | 'combination';

/**
 * `certain`: the codes alone break the rule. `likely`: they do unless the record holds an exception.
 * `review`: the codes or our tables do not settle it.
 */
export type Certainty = 'certain' | 'likely' | 'review';

export interface Edit {
  readonly rule: EditRule;
  /** Unique in the encounter, and independent of the order of its codes. */
  readonly key: string;
  /** The assigned codes that the edit is about, the main one first. */
  readonly codes: readonly string[];
  /** Plain text of at most 130 characters. */
  readonly summary: string;
  /** The rule or the note's own words, its section of the Official Guidelines, and its exceptions. */
  readonly explanation: string;
  /** Billable on the date. Empty unless the rule settles the code. */
  readonly add: readonly string[];
  readonly remove: readonly string[];
  /** Where the fault is a missing code: any one of these mends it. */
  readonly needs?: CodeReferences;
  readonly certainty: Certainty;
}

export const CERTAINTIES: readonly Certainty[] = ['certain', 'likely', 'review'];

const MAX_SUMMARY_LENGTH = 130;
const MAX_LISTED_CODES = 3;

type Draft = Omit<Edit, 'key' | 'add' | 'remove'> & Partial<Pick<Edit, 'add' | 'remove'>>;

/** `subject` tells the edit from others of its rule. */
export function makeEdit(subject: string, draft: Draft): Edit {
  const { rule, codes, summary, explanation, add = [], remove = [], needs, certainty } = draft;
  const short = summary.length > MAX_SUMMARY_LENGTH ? `${summary.slice(0, MAX_SUMMARY_LENGTH - 1)}…` : summary;
  return { rule, key: `${rule}:${subject}`, codes, summary: short, explanation, add, remove, needs, certainty };
}

export function listCodes(codes: readonly string[]): string {
  const rest = codes.length - MAX_LISTED_CODES;
  return codes.slice(0, MAX_LISTED_CODES).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
