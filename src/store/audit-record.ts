// What one audit of one encounter leaves in the store. Every string is plain text.

/**
 * `undocumented`: results or drugs point to a condition that no provider has stated. `uncoded`: a provider has, and the
 * final codes lack it. `unsupported`: it is coded, and the structured data speaks against it. `edit`: the codes break a rule.
 */
export const FINDING_KINDS = ['undocumented', 'uncoded', 'unsupported', 'edit'] as const;
export type FindingKind = (typeof FINDING_KINDS)[number];

export interface Evidence {
  readonly statement: string;
  /** Missing where that cannot be told, and for an outpatient visit. */
  readonly presentOnAdmission?: boolean;
  /** `source` is the record, such as `Observation/123`. */
  readonly entries: readonly { readonly text: string; readonly source?: string }[];
}

export interface WorklistFinding {
  /** The same in every audit of the encounter, though the finding's kind, rule and evidence change: `missing:N17`. */
  readonly key: string;
  readonly kind: FindingKind;
  /** What raised it, such as `kdigo-aki` or `excludes1`. */
  readonly rule: string;
  /** The ICD-10-CM category or code that it is about. */
  readonly code: string;
  readonly summary: string;
  /** From 0 to 1, highest first. */
  readonly priority: number;
  readonly probability?: number;
  readonly evidence: readonly Evidence[];
  /** The drafted query to the provider. */
  readonly query?: string;
  readonly suggestedCodes: readonly string[];
  /** The encounter's diagnoses, while its codes are not final. */
  readonly documented?: readonly string[];
}

/** The model beside the coder, on one condition of an encounter whose codes are final. */
export interface Comparison {
  readonly code: string;
  readonly name: string;
  readonly probability: number;
  readonly coded: boolean;
  /** By the model's thresholds. */
  readonly opinion: 'present' | 'absent' | 'unsure';
  /** What a reviewer may see. It gives away neither the opinion nor the codes. */
  readonly facts: readonly Evidence[];
}

export interface AuditRecord {
  readonly patientId: string;
  readonly encounterId: string;
  /** An ISO 8601 instant: the encounter's end, or its start while it has none. */
  readonly encounterAt: string;
  readonly setting: 'inpatient' | 'outpatient';
  readonly modelVersion: string;
  /** The assigned codes. Undefined until they are final. */
  readonly codes?: readonly string[];
  /** All of them, with no cap. */
  readonly findings: readonly WorklistFinding[];
  /** The keys of conditions that the encounter now has a code for. */
  readonly settled: readonly string[];
  /**
   * The earlier findings that this audit cannot speak to: each a key, `kind:KIND` or `rule:RULE`; or `all`. They stay as
   * they are, unless settled.
   */
  readonly undecided: readonly string[] | 'all';
  /** The keys of findings about a code that the encounter no longer has. */
  readonly removed?: readonly string[];
  /** The rules that were switched off. */
  readonly disabledRules?: readonly string[];
  readonly comparisons: readonly Comparison[];
}
