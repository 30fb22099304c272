import fc from 'fast-check';
import { readMapping } from '../../src/terminology/tables.js';
import { type Coding, loadTerminology } from '../../src/terminology/terminology.js';

const terminology = loadTerminology();
const ICD10CM = 'http://hl7.org/fhir/sid/icd-10-cm';
const ICD9CM = 'http://hl7.org/fhir/sid/icd-9-cm';
const SNOMED = 'http://snomed.info/sct';
const WHO = 'http://hl7.org/fhir/sid/icd-10';

function codesOf(...codings: Coding[]): string[] | undefined {
  return terminology.diagnosis(codings)?.codes.map((token) => token.replace('ICD10CM/', ''));
}

describe('ICD-10-CM', () => {
  test.each([
    ICD10CM,
    `${ICD10CM}/`,
    'https://HL7.org/fhir/sid/icd-10-CM',
    '2.16.840.1.113883.6.90',
    'urn:oid:2.16.840.1.113883.6.90',
    'ICD10CM',
    'http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-diagnosis-icd10',
  ])('is native as %s', (system) => {
    expect(terminology.diagnosis([{ system, code: 'E119' }])).toEqual({ codes: ['ICD10CM/E11.9'], translated: false });
  });

  test.each([
    ['E11', 'E11'],
    ['E11.', 'E11'],
    ['c4a0', 'C4A.0'],
    ['QA00101', 'QA0.0101'],
    ['I4200', 'I42.00'],
  ])('reads %s as %s', (code, expected) => {
    expect(codesOf({ system: ICD10CM, code })).toEqual([expected]);
  });

  test.each(['', 'E1', 'E14.9', 'E1.19', 'E11.9 diabetes', 'E11.99999', '250.00'])('refuses "%s"', (code) => {
    expect(codesOf({ system: ICD10CM, code })).toBeUndefined();
  });

  test('reads every code alike with or without its dot, padded, and in any case', () => {
    const keys = readMapping('icd10cm.tsv.gz').match(/^[A-Z]\w+/gm) ?? [];
    const anyKey = fc.nat(keys.length - 1).map((index) => keys[index]);
    fc.assert(
      fc.property(anyKey, (key) => {
        const code = key.replace(/^(...)(?=.)/, '$1.');
        for (const written of [key, code, ` ${key.toLowerCase()}   `]) {
          expect(codesOf({ system: ICD10CM, code: written })).toEqual([code]);
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('translation', () => {
  test.each([
    [ICD9CM, '250.00', ['E11.9']],
    [ICD9CM, '25001', ['E10.9']],
    [ICD9CM, '250.62', ['E11.40', 'E11.65']],
    [ICD9CM, '250.80', ['E11.6']],
    [ICD9CM, '272.4', ['E78.5']],
    [ICD9CM, 'v58.67', ['Z79.4']],
    [ICD9CM, 'E849.0', ['Y92.099']],
    [ICD9CM, '38.9', ['A41.9']],
    ['ICD9CM', '250', ['E11']],
    ['ICD9CM', '401', ['I10']],
    ['ICD9CM', '300', ['F41']],
    ['ICD9CM', '585', ['N18']],
    [SNOMED, '44054006', ['E11']],
    [`${SNOMED}/731000124108`, '46177005', ['N18.6']],
    [SNOMED, '731000119105', ['E11.22', 'N18.3']],
    [WHO, 'E11.7', ['E11']],
    [WHO, 'G63*', ['G63']],
  ])('%s %s gives %j', (system, code, expected) => {
    expect(terminology.diagnosis([{ system, code }])).toEqual({
      codes: expected.map((target) => `ICD10CM/${target}`),
      translated: true,
    });
  });

  test('does not guess the system of a code that ICD-9-CM and ICD-10-CM share', () => {
    expect(codesOf({ code: 'V58.1' })).toBeUndefined();
    expect(codesOf({ system: 'http://example.org/dx', code: 'E11.9' })).toBeUndefined();
  });
});

describe('several codings for one concept', () => {
  const codings = [
    { system: SNOMED, code: '38341003' },
    { system: ICD9CM, code: '585.9' },
    ...['E11', 'E11.22', 'E1122', 'N18.4'].map((code) => ({ system: ICD10CM, code })),
  ];

  test('give the native codes, without repeats or ancestors, in any order', () => {
    fc.assert(
      fc.property(fc.shuffledSubarray(codings, { minLength: codings.length }), (shuffled) => {
        expect(codesOf(...shuffled)).toEqual(['E11.22', 'N18.4']);
      }),
      { seed: 2 },
    );
  });

  test('fall back to ICD-9-CM and then SNOMED CT when the better code is unreadable', () => {
    const broken = { system: ICD10CM, code: 'IMO0001' };
    expect(codesOf(broken, codings[0], codings[1])).toEqual(['N18.9']);
    expect(codesOf(broken, codings[0])).toEqual(['I10']);
  });
});
