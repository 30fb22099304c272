import fc from 'fast-check';
import { loadFixtures } from '../../src/demo/fixtures.js';
import { readPatientBundle } from '../../src/sources/fhir/bundle.js';
import { Chart } from '../../src/sources/fhir/chart.js';
import { toTimeline } from '../../src/sources/fhir/to-timeline.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import {
  ago,
  at,
  concept,
  condition,
  encounter,
  ICD10,
  lab,
  LOINC,
  NOW,
  order,
  other,
  patient,
  RXNORM,
  SNOMED,
} from '../server/charts.js';

const terminology = loadTerminology();
const read = (...resources: any[]) =>
  toTimeline(new Chart(resources.map((resource) => ({ resource }))), { patientId: 'p', terminology, now: NOW });
const codes = (...resources: any[]) => read(...resources).events.map(({ code }) => code);
const iso = (time: number) => new Date(time).toISOString();

describe('when a Condition happened and was known', () => {
  const stay = encounter('e', '2025-01-01T08:00:00Z', '2025-01-05T08:00:00Z');
  test.each([
    [{ recordedDate: '2025-03-01T22:00:00-05:00' }, '2025-03-02T03', '2025-03-02T03'],
    [{ recordedDate: '2025-03-01T22:00:00' }, '2025-03-01T22', '2025-03-01T22'],
    [{ recordedDate: '2025-03-01', onsetDateTime: '2015' }, '2025-03-01T00', '2025-03-01T00'],
    [{ recordedDate: '2025-03' }, '2025-03-31T23', '2025-03-31T23'],
    [{ recordedDate: '2026' }, '2026-06-15T12', '2026-06-15T12'],
    [{ onsetDateTime: '2015-04-01' }, '2015-04-01T00', '2015-04-01T00'],
    [{ recordedDate: '2025-03-01', abatementDateTime: '2001-05-01' }, '2001-05-01T00', '2025-03-01T00'],
    [at('e'), '2025-01-05T08', '2025-01-05T08'],
    [{ ...at('e'), onsetDateTime: '2015-04-01' }, '2025-01-01T08', '2025-01-01T08'],
    [{ ...at('e'), recordedDate: '2025-02-01' }, '2025-01-05T08', '2025-02-01T00'],
    [{ meta: { lastUpdated: '2024-07-01T00:00:00Z' } }, '2024-07-01T00', '2024-07-01T00'],
    [{ recordedDate: '2025-02-30' }, '2026-06-15T12', '2026-06-15T12'],
  ])('%j', (dates, time, known) => {
    const [event] = read(stay, condition('I10', undefined, dates)).events;
    expect([event!.time, event!.known].map((instant) => iso(instant).slice(0, 13))).toEqual([time, known]);
  });
});

test('several codings of one concept are one event', () => {
  const coding = [
    concept('urn:oid:1.2.840.114350.1', '77'),
    concept(SNOMED, '44054006'),
    concept(ICD10, 'E1165'),
  ].flatMap((c) => c.coding);
  expect(codes(condition('', ago(1), { code: { coding } }))).toEqual(['ICD10CM/E11.65']);
});

test('what was voided, refuted or never done is dropped', () => {
  const drug = { medicationCodeableConcept: { text: 'metformin' } };
  const timeline = read(
    condition('I10', ago(1), { verificationStatus: concept('s', 'entered-in-error') }),
    condition('I10', ago(1), { verificationStatus: 'refuted' }),
    lab('2160-0', 1, 'mg/dL', ago(1), { status: 'cancelled' }),
    order('metformin', ago(1), { doNotPerform: true }),
    order('metformin', ago(1), { status: 'draft' }),
    other('MedicationStatement', { ...drug, status: 'not-taken' }),
    other('MedicationAdministration', { ...drug, status: 'not-done' }),
    other('MedicationDispense', { ...drug, status: 'declined' }),
    other('Procedure', { code: concept(SNOMED, '302497006'), status: 'not-done' }),
    other('Claim', { use: 'preauthorization', diagnosis: [{ diagnosisCodeableConcept: concept(ICD10, 'I10') }] }),
    encounter('e', ago(1), ago(0), { status: 'cancelled' }),
  );
  expect([timeline.events, timeline.visits, timeline.omissions]).toEqual([[], [], []]);
});

describe.each(['MedicationRequest', 'MedicationStatement', 'MedicationAdministration', 'MedicationDispense'])(
  '%s',
  (type) => {
    const medication = { resourceType: 'Medication', id: 'm', code: concept(RXNORM, '6809') };
    const refer = (reference: string) => ({ medicationReference: { reference } });
    test.each([
      { medicationCodeableConcept: medication.code },
      {
        medicationCodeableConcept: {
          coding: [{ system: RXNORM, code: '860975', display: '24 HR Metformin hydrochloride 500 MG' }],
        },
      },
      refer('Medication/m'),
      refer('https://ehr.example.org/fhir/Medication/m/_history/3'),
      refer('urn:uuid:m'),
      {
        ...refer('#c'),
        contained: [{ resourceType: 'Medication', id: 'c', ingredient: [{ itemCodeableConcept: medication.code }] }],
      },
      { medicationReference: { reference: 'Medication/unread', display: 'metFORMIN (GLUCOPHAGE) tablet' } },
    ])('names its drug by %j', (form) => expect(codes(medication, other(type, form))).toEqual(['RxNorm/6809']));
  },
);

test('a dose under a formulary code is of the drug that was ordered', () => {
  const ordered = order('metformin', ago(2));
  const dose = {
    medicationCodeableConcept: concept('urn:formulary', 'METF500'),
    request: { reference: `MedicationRequest/${ordered.id}` },
  };
  expect(codes(ordered, other('MedicationAdministration', dose))).toEqual(['RxNorm/6809', 'RxNorm/6809']);
});

test('a mixture that holds itself ends', () => {
  const self = { reference: 'Medication/m' };
  const mixture = {
    resourceType: 'Medication',
    id: 'm',
    ingredient: [{ itemReference: self }, { itemCodeableConcept: { text: 'heparin' } }],
  };
  expect(codes(mixture, order(undefined, ago(1), { medicationReference: self }))).toEqual(['RxNorm/5224']);
});

test('results come as components, with comparators and as text', () => {
  const pressure = ['8480-6', '8462-4'].map((code, i) => ({
    code: concept(LOINC, code),
    valueQuantity: { value: 130 - 50 * i, unit: 'mmHg' },
  }));
  const written = (code: string, valueString: string) =>
    lab(code, 0, '', ago(1), { valueQuantity: undefined, valueString });
  const { events, omissions } = read(
    lab('85354-9', 0, '', ago(2), { valueQuantity: undefined, component: pressure }),
    written('2160-0', '1.4 mg/dL'),
    written('33914-3', '>60'),
    written('2823-3', 'haemolysed'),
  );
  expect(events.map(({ code, comparator = '', value }) => `${code} ${comparator}${value}`)).toEqual([
    'LOINC/8462-4 80',
    'LOINC/8480-6 130',
    'LOINC/2160-0 1.4',
    'LOINC/98979-8 >60',
  ]);
  expect(omissions).toMatchObject([{ reason: 'value', coding: 'http://loinc.org|2823-3' }]);
});

test('a Claim gives billed, ranked diagnoses, and a Coverage its kind of payer', () => {
  const problem = condition('I10', ago(9));
  const diagnosis = [
    { sequence: 1, diagnosisCodeableConcept: concept(ICD10, 'J18.9') },
    { sequence: 2, diagnosisReference: { reference: `Condition/${problem.id}` } },
  ];
  const coverage = {
    resourceType: 'Coverage',
    type: concept('https://nahdo.org/sopt', '121'),
    period: { start: ago(1) },
  };
  expect(read(problem, other('Claim', { created: ago(2), diagnosis }), coverage).events).toMatchObject([
    { code: 'ICD10CM/I10', basis: 'documented' },
    { code: 'ICD10CM/I10', basis: 'billed', rank: 2 },
    { code: 'ICD10CM/J18.9', basis: 'billed', rank: 1 },
    { code: 'Insurance/Public' },
  ]);
});

test('a transaction whose resources have no ids, or others than their URNs, hangs together', () => {
  const [who, where] = [{ reference: 'urn:uuid:1' }, { reference: 'urn:uuid:2' }];
  const entry = [
    { fullUrl: 'urn:uuid:3', resource: condition('I10', undefined, { subject: who, encounter: where }) },
    { fullUrl: 'urn:uuid:2', resource: encounter('e', ago(3), ago(3), { subject: who }) },
    { fullUrl: 'urn:uuid:1', resource: patient({ id: undefined }) },
  ];
  const { patientId, chart } = readPatientBundle({ resourceType: 'Bundle', type: 'transaction', entry });
  expect(toTimeline(chart, { patientId, terminology, now: NOW }).events).toMatchObject([
    { visit: 'e', time: Date.parse(ago(3)) },
  ]);
});

test('junk in any one element fails no chart and leaves a sound timeline', () => {
  const resources = loadFixtures(NOW)
    .filter(({ patient }) => patient.id!.startsWith('stay'))
    .flatMap((f) => f.resources);
  const pathsIn = (value: any): string[][] =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((rest) => [key, ...rest])])
      : [];
  const kinds = new Map(
    resources.flatMap((r, i) => pathsIn(r).map((path) => [`${r.resourceType}.${path}`, { i, path }] as const)),
  );
  const junk = fc.oneof(fc.constantFrom(null, 7, true, '', [], [null], {}, { toString: 1 }), fc.jsonValue());
  fc.assert(
    fc.property(fc.constantFrom(...kinds.values()), junk, ({ i, path }, value) => {
      const odd = JSON.parse(JSON.stringify(resources[i]));
      path.slice(0, -1).reduce((node, key) => node[key], odd)[path.at(-1)!] = value;
      fc.pre(typeof odd.resourceType === 'string');
      const { events, omissions } = read(
        odd,
        condition('Q90.9', ago(1)),
        ...resources.filter((r) => r.resourceType === 'Encounter'),
      );
      expect(events.map(({ code }) => code)).toContain('ICD10CM/Q90.9');
      expect(events.filter(({ time, known, value = 0 }) => !(known >= time && Number.isFinite(value)))).toEqual([]);
      expect(omissions.filter(({ label }) => typeof label !== 'string')).toEqual([]);
    }),
    { seed: 3, numRuns: 4000 },
  );
});
