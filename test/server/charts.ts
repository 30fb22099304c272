// Small charts for tests. Times are given in days (or hours) before NOW.

export const NOW = Date.parse('2026-06-15T12:00:00Z');
export const ICD10 = 'http://hl7.org/fhir/sid/icd-10-cm';
export const ICD9 = 'http://hl7.org/fhir/sid/icd-9-cm';
export const CLAIM_TYPE = 'http://terminology.hl7.org/CodeSystem/claim-type';
export const SNOMED = 'http://snomed.info/sct';
export const LOINC = 'http://loinc.org';
export const RXNORM = 'http://www.nlm.nih.gov/research/umls/rxnorm';

let serial = 0;
const subject = { reference: 'Patient/p' };
const base = (resourceType: string) => ({ resourceType, id: `r${++serial}`, subject });

export const ago = (days: number, hours = 0) => new Date(NOW - (days * 24 + hours) * 3_600_000).toISOString();
export const concept = (system: string, code: string) => ({ coding: [{ system, code }] });
export const at = (encounterId: string) => ({ encounter: { reference: `Encounter/${encounterId}` } });

export const patient = (more = {}): any => ({
  resourceType: 'Patient',
  id: 'p',
  gender: 'female',
  birthDate: '1966-03-02',
  ...more,
});

export const encounter = (id: string, start: string, end?: string, more = {}): any => ({
  ...base('Encounter'),
  id,
  status: end ? 'finished' : 'in-progress',
  class: { code: 'AMB' },
  period: { start, end },
  ...more,
});

export const condition = (code: string, recordedDate?: string, more = {}): any => ({
  ...base('Condition'),
  code: concept(ICD10, code),
  recordedDate,
  ...more,
});

export const lab = (code: string, value: number, unit: string, effectiveDateTime: string, more = {}): any => ({
  ...base('Observation'),
  status: 'final',
  category: [concept('http://terminology.hl7.org/CodeSystem/observation-category', 'laboratory')],
  code: concept(LOINC, code),
  valueQuantity: { value, unit },
  effectiveDateTime,
  ...more,
});

export const creatinine = (value: number, time: string, more = {}) => lab('2160-0', value, 'mg/dL', time, more);

export const order = (text: string | undefined, authoredOn: string, more = {}): any => ({
  ...base('MedicationRequest'),
  status: 'active',
  intent: 'order',
  medicationCodeableConcept: text && { text },
  authoredOn,
  ...more,
});

export const other = (resourceType: string, more = {}): any => ({ ...base(resourceType), ...more });

/** The facility's final codes for the encounter `stay`, in order. A bare code is ICD-10-CM. */
export const claim = (codes: (string | object)[], more = {}): any => ({
  resourceType: 'Claim',
  id: `r${++serial}`,
  patient: subject,
  status: 'active',
  use: 'claim',
  type: concept(CLAIM_TYPE, 'institutional'),
  diagnosis: codes.map((code, index) => ({
    sequence: index + 1,
    diagnosisCodeableConcept: typeof code === 'string' ? concept(ICD10, code) : code,
  })),
  item: [{ encounter: [at('stay').encounter] }],
  ...more,
});

export const bundle = (resources: any[], more = {}): any => ({
  resourceType: 'Bundle',
  type: 'collection',
  entry: resources.map((resource) => ({ resource })),
  ...more,
});

/** Diabetes and hypertension over a year, and the open encounter `today`. */
export const officeChart = (...more: any[]): any[] => [
  patient(),
  encounter('today', ago(0, 1)),
  ...[300, 200, 90].flatMap((days) => [condition('E11.9', ago(days)), condition('I10', ago(days))]),
  order('metformin 500 mg tablet', ago(200)),
  ...more,
];

/** The five-day encounter `stay`, which ended an hour ago, with only pneumonia documented. */
export const stayChart = (...more: any[]): any[] => [
  patient(),
  encounter('stay', ago(5), ago(0, 1), { class: { code: 'IMP' } }),
  condition('J18.9', ago(4), at('stay')),
  ...more,
];

export const kidneyInjury = (more: object = at('stay')): any[] => [
  creatinine(0.9, ago(4), more),
  creatinine(2.3, ago(3), more),
  creatinine(1.2, ago(1), more),
];
