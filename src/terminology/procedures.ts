import type { StandardCode, Vocabulary } from './code-systems.js';

interface CodeForm {
  readonly prefix: Vocabulary;
  readonly writtenAs: readonly Vocabulary[];
  readonly pattern: RegExp;
}

/** In order of preference. CPT is HCPCS's first level, and FHIR has one URI for ICD-9-CM's diagnoses and procedures. */
const FORMS: readonly CodeForm[] = [
  { prefix: 'SNOMED', writtenAs: ['SNOMED'], pattern: /^\d{6,18}$/ },
  { prefix: 'CPT4', writtenAs: ['CPT4', 'HCPCS'], pattern: /^\d{4}[0-9A-Z]$/ },
  { prefix: 'HCPCS', writtenAs: ['HCPCS', 'CPT4'], pattern: /^[A-Z]\d{4}$/ },
  { prefix: 'ICD10PCS', writtenAs: ['ICD10PCS'], pattern: /^[0-9A-Z]{7}$/ },
  { prefix: 'ICD9Proc', writtenAs: ['ICD9Proc', 'ICD9CM'], pattern: /^\d\d\.?\d{1,2}$/ },
];

export function resolveProcedure(codings: readonly StandardCode[]): string | undefined {
  for (const { prefix, writtenAs, pattern } of FORMS) {
    const [code] = codings
      .filter(({ vocabulary }) => writtenAs.includes(vocabulary))
      .map((coding) => coding.code.trim().toUpperCase())
      .filter((written) => pattern.test(written))
      .sort();
    if (code !== undefined) return `${prefix}/${prefix === 'ICD9Proc' ? code.replace(/^(\d\d)\.?/, '$1.') : code}`;
  }
  return undefined;
}
