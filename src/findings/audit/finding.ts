import type { Stay } from '../../features/stay/stay.js';
import type { Driver } from '../../scoring/model.js';
import type { TimelineEvent, Visit } from '../../timeline/timeline.js';
import type { Edit } from '../edits/index.js';
import type { Limits } from '../finding.js';
import type { Coding } from './coding.js';
import type { Indicator } from './indicator.js';

/** All that the audit's rules look at. */
export interface AuditedVisit {
  readonly visit: Visit;
  readonly stay: Stay;
  readonly coding: Coding;
  readonly limits: Limits;
  /** The discharge or service date, which chooses the ICD-10-CM release. */
  readonly date: string;
  isDuring(this: void, event: TimelineEvent): boolean;
}

interface Common {
  /** The same in each audit of the visit, whatever becomes of the finding. */
  readonly key: string;
  readonly rule: string;
  readonly code: string;
  /** From 0 to 1. */
  readonly priority: number;
  readonly indicators: readonly Indicator[];
}

/** What a provider is asked about. `indicators` is never empty: a model alone raises no query. */
interface Queried extends Common {
  readonly name: string;
  /** The answers that the indicators support. "Other" and "unable to determine" are added to them. */
  readonly choices: readonly string[];
  readonly probability?: number;
  readonly drivers?: readonly Driver[];
}

/** No provider has stated it. With `isUnstaged`, one has, and left out its stage. */
export interface Undocumented extends Queried {
  readonly kind: 'undocumented';
  readonly isUnstaged?: true;
}

/** It is coded, and the visit's structured data does not bear it out. */
export interface Unsupported extends Queried {
  readonly kind: 'unsupported';
}

/** A provider has stated it, and the final codes lack it. */
export interface Uncoded extends Common {
  readonly kind: 'uncoded';
  readonly diagnosis: TimelineEvent;
  /** Billable on the visit's date. None where the statement does not settle the code. */
  readonly suggestedCodes: readonly string[];
  /** The final codes certainly break a rule without it. */
  readonly isRequired?: boolean;
}

export interface BrokenRule extends Common {
  readonly kind: 'edit';
  readonly edit: Pick<Edit, 'summary' | 'explanation' | 'add' | 'remove' | 'needs' | 'certainty'>;
}

export type AuditFinding = Undocumented | Unsupported | Uncoded | BrokenRule;

export const missingKey = (code: string): string => `missing:${code}`;
export const unsupportedKey = (code: string): string => `unsupported:${code}`;

/** What one source of findings made of the visit. */
export interface Verdicts {
  readonly findings: AuditFinding[];
  /** What a whole chart might have shown. `isLost` where data was there and could not be read or used. */
  readonly notAssessed: { readonly key: string; readonly name: string; readonly isLost: boolean }[];
}

/** Where each kind of finding ranks: what a model and a criterion agree on first, and what is often left out on purpose last. */
export const PRIORITIES = {
  modelled: 0.7,
  certainEdit: 0.68,
  uncodedChronic: 0.66,
  unsupported: 0.62,
  likelyEdit: 0.58,
  labCriterion: 0.54,
  unstaged: 0.5,
  uncoded: 0.46,
  stillTreated: 0.42,
  editToReview: 0.38,
  drugs: 0.25,
} as const;
