import fc from 'fast-check';
import { memoize } from '../../src/platform/memo.js';
import { type CodeMapping, loadTerminology, VOCABULARIES } from '../../src/terminology/terminology.js';

const LOCAL = 'urn:oid:1.2.3.4';

function row(code: string, system: string, target: string): CodeMapping {
  return { system: LOCAL, code, target: { system, code: target } };
}

describe("a site's terminology", () => {
  const site = loadTerminology({
    codeSystems: { 'https://example.org/dx': 'ICD10CM', 'https://example.org/formulary': 'name' },
    maps: [
      row('DKD', 'ICD10CM', 'E1122'),
      row('DKD', 'http://hl7.org/fhir/sid/icd-10-cm', 'N18.4'),
      row('HTN', 'SNOMED', '38341003'),
      row('CREA', 'LOINC', '14682-9'),
      row('MET500', 'RxNorm', '6809'),
      row('PEN1', 'name', 'Lantus'),
      row('HD', 'CPT4', '90935'),
      { system: 'http://hl7.org/fhir/sid/icd-9-cm', code: '250.00', target: { system: 'ICD10CM', code: 'E13.9' } },
    ],
  });
  const local = (code: string) => ({ system: '1.2.3.4', code });

  test('treats an aliased system as the vocabulary itself', () => {
    expect(site.diagnosis([{ system: 'https://example.org/dx/', code: 'i10' }])).toEqual({
      codes: ['ICD10CM/I10'],
      translated: false,
    });
    expect(site.drug([{ system: 'https://example.org/formulary', code: 'LASIX 40' }])).toEqual(['RxNorm/4603']);
  });

  test('maps local codes of every kind', () => {
    expect(site.diagnosis([local('dkd ')])).toEqual({ codes: ['ICD10CM/E11.22', 'ICD10CM/N18.4'], translated: false });
    expect(site.diagnosis([local('HTN')])).toEqual({ codes: ['ICD10CM/I10'], translated: true });
    expect(site.measurement([local('CREA')], { value: 1.2, unit: 'mg/dL' })).toEqual({
      code: 'LOINC/2160-0',
      value: 1.2,
    });
    expect(site.drug([local('MET500')], ['aspirin'])).toEqual(['RxNorm/6809']);
    expect(site.drug([local('PEN1')], ['aspirin'])).toEqual(['RxNorm/274783']);
    expect(site.procedure([local('HD')])).toBe('CPT4/90935');
  });

  test('yields to a native code and outranks the shipped maps', () => {
    expect(site.diagnosis([local('DKD'), { system: 'ICD10CM', code: 'I10' }])?.codes).toEqual(['ICD10CM/I10']);
    expect(site.diagnosis([{ system: 'ICD9CM', code: '25000' }])?.codes).toEqual(['ICD10CM/E13.9']);
  });

  test('refuses a target that no release lists, and takes a retired code or a heading', () => {
    const load = (target: string) => () => loadTerminology({ maps: [row('X', 'ICD10CM', target)] });
    expect(load('T45.5I5A')).toThrow(/"T45.5I5A" is no ICD-10-CM code.*terminology import/);
    for (const target of ['T45.515A', 't45515a', 'N18.3', 'E11', 'M54.5']) expect(load(target)).not.toThrow();
  });

  test('does not leak into another', () => {
    expect(loadTerminology().diagnosis([local('DKD'), { system: 'https://example.org/dx', code: 'I10' }])).toBe(
      undefined,
    );
  });

  test.each([
    [{ codeSystems: { [LOCAL]: 'ICD11' } }, /urn:oid:1\.2\.3\.4.*"ICD11" is no known vocabulary/],
    [{ maps: [row('A', 'ICD10CM', 'I10'), row('B', 'MedDRA', '1')] }, /row 2 \(.*\|B\): "MedDRA" is no known/],
    [{ maps: [row('A', 'ICD10CM', '250.00')] }, /row 1 \(.*\|A\): "250\.00" is no ICD-10-CM code/],
  ])('is refused with the row named: %j', (config, message) => {
    expect(() => loadTerminology(config)).toThrow(
      expect.objectContaining({ code: 'invalid-config', message: expect.stringMatching(message) }),
    );
  });
});

const terminology = loadTerminology();

test.each([
  ['http://snomed.info/sct', '302497006', 'SNOMED/302497006'],
  ['urn:oid:2.16.840.1.113883.6.12', '90935', 'CPT4/90935'],
  ['HCPCS', '90935', 'CPT4/90935'],
  ['HCPCS', 'g0257', 'HCPCS/G0257'],
  ['http://www.cms.gov/Medicare/Coding/ICD10', '5a1d70z', 'ICD10PCS/5A1D70Z'],
  ['http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-procedure-icd9', '3995', 'ICD9Proc/39.95'],
  ['http://hl7.org/fhir/sid/icd-9-cm', '96.6', 'ICD9Proc/96.6'],
  ['http://hl7.org/fhir/sid/icd-9-cm', '250.00', undefined],
  ['CPT4', 'dialysis', undefined],
  ['LOINC', '2160-0', undefined],
])('procedure %s %s is %s', (system, code, token) => {
  expect(terminology.procedure([{ system, code }])).toBe(token);
});

test.each(['__proto__', 'constructor', 'toString'])('"%s" is an unknown word like any other', (word) => {
  const codings = [...VOCABULARIES, word].map((system) => ({ system, code: word, display: word }));
  expect(terminology.diagnosis(codings)).toBeUndefined();
  expect(terminology.measurement(codings)).toEqual({ unmapped: 'code' });
  expect(terminology.measurement([{ system: 'LOINC', code: '2160-0' }], { value: 1, unit: word })).toEqual({
    unmapped: 'unit',
  });
  expect(terminology.drug(codings, [word])).toEqual([]);
  expect(terminology.procedure(codings)).toBeUndefined();
  for (const prefix of VOCABULARIES) expect(terminology.title(`${prefix}/${word}`)).toBeUndefined();
});

test('any codings give tokens that have titles, or none', () => {
  const text = fc.oneof(fc.string({ unit: 'binary' }), fc.stringMatching(/^[A-Z]?\d{2,4}[.-]?\d?$/));
  const coding = fc.record(
    { system: fc.constantFrom(...VOCABULARIES), code: text, display: text },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(fc.array(coding), fc.double(), text, (codings, value, unit) => {
      const measured = terminology.measurement(codings, { value, unit });
      const tokens = [
        ...(terminology.diagnosis(codings)?.codes ?? []),
        ...terminology.drug(codings),
        ...('code' in measured ? [measured.code] : []),
      ];
      expect(tokens.filter((token) => terminology.title(token) === undefined)).toEqual([]);
    }),
    { seed: 5, numRuns: 1000 },
  );
});

test('the cache keeps neither long keys nor endless ones', () => {
  const computed: string[] = [];
  const cached = memoize((key) => void computed.push(key));
  const long = 'x'.repeat(1000);
  for (const key of ['a', 'a', long, long]) cached(key);
  expect(computed).toEqual(['a', long, long]);
  for (let key = 0; key < 20_000; key++) cached(String(key));
  cached('a');
  expect(computed.at(-1)).toBe('a');
});
