// The worklist and the blinded review: see docs/worklist.md.

import type { Signer } from './session.js';

export type WorklistKind = 'undocumented' | 'uncoded' | 'unsupported' | 'edit';
export type Decision = 'accepted' | 'rejected' | 'queried';
export type WorklistState = 'open' | Decision | 'coded' | 'withdrawn' | 'corrected';

export interface Choice<Value = string> {
  readonly value: Value;
  readonly title: string;
}

/** `GET /worklist/filters`: the values of each parameter of `GET /worklist/findings`. */
export interface WorklistFilters {
  readonly state: readonly Choice<WorklistState>[];
  readonly kind: readonly Choice<WorklistKind>[];
  readonly rule: readonly Choice[];
  readonly setting: readonly Choice[];
  /** Those that the user's findings are about. */
  readonly code: readonly Choice[];
  readonly sort: readonly Choice[];
}

export interface Evidence {
  readonly statement: string;
  readonly presentOnAdmission?: boolean;
  readonly entries: readonly { readonly text: string; readonly source?: string }[];
}

export interface WorklistRow {
  readonly id: string;
  readonly version: number;
  readonly state: WorklistState;
  readonly decision?: Decision;
  readonly client: string;
  readonly patientId: string;
  readonly encounterId: string;
  readonly encounterAt: string;
  readonly setting: 'inpatient' | 'outpatient';
  readonly kind: WorklistKind;
  readonly rule: string;
  readonly code: string;
  readonly summary: string;
  readonly priority: number;
  readonly probability?: number;
  readonly suggestedCodes: readonly string[];
  /** The encounter's assigned codes, once they are final. */
  readonly codes?: readonly string[];
  /** Its diagnoses, while the codes are not final. */
  readonly documented?: readonly string[];
  readonly modelVersion: string;
  readonly createdAt: string;
  readonly updatedAt: string;
}

/** `GET /worklist/findings` */
export interface WorklistPage {
  /** To send with each later page. */
  readonly asOf: string;
  readonly total: number;
  readonly findings: readonly WorklistRow[];
}

export interface WorklistFinding extends WorklistRow {
  readonly evidence: readonly Evidence[];
  readonly query?: string;
  readonly history: readonly {
    readonly version: number;
    readonly at: string;
    readonly action: 'raised' | 'updated' | 'reopened' | Exclude<WorklistState, 'open'>;
    /** Missing when an audit did it. */
    readonly user?: Signer;
    readonly reason?: string;
    readonly comment?: string;
  }[];
}

/** `GET /worklist/findings/{id}`, and the answer to a decision. */
export interface WorklistDetail extends WorklistFinding {
  /** Of its assigned, documented and suggested codes, where the release has them. */
  readonly titles: Readonly<Record<string, string | undefined>>;
}

/** `POST /worklist/findings/{id}/decision` */
export interface DecisionRequest {
  readonly action: 'accept' | 'reject' | 'query' | 'reopen';
  readonly version: number;
  /** Needed to reject. */
  readonly reason?: string;
  readonly comment?: string;
}

export interface Acceptance extends Readonly<Record<Decision | 'findings' | 'fixed', number>> {
  readonly key: string;
  readonly rate: number | null;
}

/** `GET /worklist/acceptance` */
export interface AcceptanceRates {
  readonly byCode: readonly Acceptance[];
  readonly byRule: readonly Acceptance[];
}

/** `GET /worklist/access-log` */
export interface AccessLog {
  readonly entries: readonly {
    readonly id: number;
    readonly at: string;
    readonly user: Signer;
    readonly action: string;
    readonly client?: string;
    readonly patientId?: string;
    readonly target?: string;
  }[];
}

export type Stratum = 'missing' | 'unsupported' | 'agreedPresent' | 'agreedAbsent' | 'unsureCoded' | 'unsureUncoded';

/** `POST /worklist/reviews` takes this with a `title`. */
export interface ReviewDesign {
  readonly codes: readonly string[];
  readonly seed?: number;
  readonly sizes?: Partial<Readonly<Record<Stratum, number>>>;
  readonly from?: string;
  readonly to?: string;
}

export interface Review {
  readonly id: string;
  readonly title: string;
  readonly createdAt: string;
  readonly closedAt?: string;
  readonly cases: number;
  readonly judged: number;
}

/** `GET /worklist/reviews` */
export interface Reviews {
  readonly reviews: readonly Review[];
}

/** `POST /worklist/reviews/{id}/cases/{case}/verdict` */
export interface Verdict {
  readonly present: boolean;
  readonly confidence: 'high' | 'low';
}

/** `GET /worklist/reviews/{id}/cases` */
export interface BlindCases {
  readonly cases: readonly {
    readonly id: string;
    readonly condition: string;
    readonly facts: readonly Evidence[];
    readonly verdict?: Verdict;
  }[];
}

/** With its 95% interval. */
export interface Estimate {
  readonly rate: number | null;
  readonly low: number;
  readonly high: number;
}

export interface ReviewResults {
  readonly encounters: number;
  readonly undecided: number;
  readonly modelRight: Readonly<
    Record<'missing' | 'unsupported' | 'agreed', Estimate & { readonly hits: number; readonly cases: number }>
  >;
  readonly miscoded: Estimate;
  readonly miscodedAndFlagged: Estimate;
}

export interface ResultsByCondition {
  readonly overall: ReviewResults;
  readonly conditions: readonly (ReviewResults & { readonly code: string; readonly name: string })[];
}

/** `GET /worklist/reviews/{id}/report` */
export interface ReviewReport {
  readonly design: ReviewDesign;
  readonly populations: readonly {
    readonly code: string;
    readonly name: string;
    readonly encounters: Readonly<Record<Stratum, number>>;
  }[];
  readonly cases: readonly {
    readonly id: string;
    readonly patientId: string;
    readonly encounterId: string;
    readonly code: string;
    readonly stratum: Stratum;
    readonly probability: number;
    readonly verdicts: readonly (Verdict & { readonly reviewer: string })[];
  }[];
  readonly allVerdicts: ResultsByCondition;
  readonly highConfidence: ResultsByCondition;
}
