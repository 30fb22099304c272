import type { AuditDescription, Companion, Cuts, MainLabel } from '../../bundle/code-audit.js';
import { icd10cmTitle } from '../../terminology/icd10cm.js';
import { readValueSetMembers } from '../../terminology/value-sets.js';

/** A direction that is absent never reached its precision, or had too few cases to show it. */
export interface Thresholds {
  /** From this probability up, a visit that lacks the label is suspected to be missing it. */
  readonly missing?: number;
  /** From this probability down, a visit's code is unsupported, if the visit is assessable. A survey gives none. */
  readonly unsupported?: number;
}

export interface AuditLabelInfo {
  readonly code: string;
  /** For use within a sentence: `acute kidney injury`. */
  readonly name: string;
  /** The token prefixes that count as having it, for `valueSetOf`. */
  readonly codes: readonly string[];
  /** `chart` never reads the visit's own diagnoses. `companions` reads its drugs and the patient's other categories. */
  readonly reads: 'chart' | 'companions';
  /** For an outpatient visit, and for a stay. */
  readonly thresholds: [Thresholds, Thresholds];
  /** The drugs that clearly and specifically go with it, each with the share of its takers who have it. */
  readonly treatedBy: Readonly<Record<string, number>>;
}

/** The paper's, for a bundle that has no thresholds of its own. */
const PAPER_MISSING = 0.85;

const CONDITIONS: Partial<Record<string, readonly [name: string, valueSet: string]>> = {
  E11: ['diabetes mellitus', 'diabetes'],
  N18: ['chronic kidney disease', 'chronic-kidney-disease'],
  N17: ['acute kidney injury', 'acute-kidney-injury'],
  I10: ['hypertension', 'hypertension'],
  I50: ['heart failure', 'heart-failure-or-implied'],
};

export const auditValueSet = readValueSetMembers('audit');

/** What a label means when nothing says otherwise. */
export function usualMeaning(code: string): { name: string; codes: string[] } {
  const [name, valueSet] = CONDITIONS[code] ?? [];
  // An eponym, as in Parkinson's disease, and an abbreviation keep their capitals.
  const title = (icd10cmTitle(code) ?? code).replace(/^[A-Z][a-z]+\b(?!')/, (word) => word.toLowerCase());
  return { name: name ?? title, codes: valueSet ? auditValueSet(valueSet) : [`ICD10CM/${code}`] };
}

/** The main labels, then the companions. */
export function auditLabelsOf({ labels, companions = [] }: AuditDescription): AuditLabelInfo[] {
  return [...labels.map((label) => infoOf(label, 'chart')), ...companions.map((label) => infoOf(label, 'companions'))];
}

function infoOf(label: MainLabel | Companion, reads: AuditLabelInfo['reads']): AuditLabelInfo {
  const { code, thresholds, treatedBy = {} } = label;
  const { name, codes } = label.name && label.codes ? { name: label.name, codes: label.codes } : usualMeaning(code);
  return {
    code,
    name,
    codes,
    reads,
    thresholds: [thresholdsOf(thresholds?.[0]), thresholdsOf(thresholds?.[1])],
    treatedBy,
  };
}

function thresholdsOf(cuts: Cuts | undefined): Thresholds {
  if (!cuts) return { missing: PAPER_MISSING };
  const { missing, unsupported } = cuts;
  return {
    ...(missing && { missing: missing.probability }),
    ...(unsupported && { unsupported: unsupported.probability }),
  };
}
