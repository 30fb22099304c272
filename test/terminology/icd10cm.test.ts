import { loadTerminology } from '../../src/terminology/terminology.js';

const { icd10cm, title } = loadTerminology();

test('walks from a seventh character to the category, past placeholders', () => {
  const ancestors = (code?: string): string[] => (code ? [code, ...ancestors(icd10cm.parent(code))] : []);
  expect(ancestors('S72.001A')).toEqual(['S72.001A', 'S72.001', 'S72.00', 'S72.0', 'S72']);
  expect(ancestors('W19.XXXA')).toEqual(['W19.XXXA', 'W19']);
});

test('spells out seventh characters, except after a death', () => {
  expect(title('ICD10CM/W19.XXXD')).toBe('Unspecified fall, subsequent encounter');
  expect(icd10cm.has('S06.1X7A')).toBe(true);
  expect(icd10cm.has('S06.1X7D')).toBe(false);
});

test('finds chapters where tabular order is not ASCII order', () => {
  const codes = ['C4A', 'D3A', 'D50.9', 'H60', 'O9A', 'QA0', 'U07.1', 'E14'];
  expect(codes.map((code) => icd10cm.chapter(code))).toEqual([2, 2, 3, 8, 15, 17, 22, undefined]);
});

test('describes a newer code by its nearest ancestor, and never calls it billable', () => {
  expect(icd10cm.has('I42.00')).toBe(false);
  expect(icd10cm.parent('I42.00')).toBe('I42.0');
  expect(title('ICD10CM/I42.00')).toBe('Dilated cardiomyopathy');
  expect(icd10cm.isChronic('I42.00')).toBe(true);
  expect(icd10cm.isBillable('I42.00', '2027-01-02')).toBe(false);
});

test.each([
  ['E11.9', '2015-09-30', false],
  ['E11.9', '2015-10-01', true],
  ['E11.9', '2027-01-02', true],
  ['E11', '2027-01-02', false],
  ['S72.001', '2027-01-02', false],
  ['I42.0', '2026-09-30T23:00:00Z', true],
  ['I42.0', '2026-10-01', false],
  ['N18.3', '2020-09-30', true],
  ['N18.3', '2020-10-01', false],
  ['N18.31', '2020-09-30', false],
  ['N18.31', '2020-10-01', true],
  ['U07.1', '2020-03-31', false],
  ['U07.1', '2020-04-01', true],
])('%s on %s is billable: %s', (code, date, expected) => {
  expect(icd10cm.isBillable(code, date)).toBe(expected);
});

test.each([
  ['E11.9', true],
  ['E11', true],
  ['J20.9', false],
  ['N17', false],
  ['J96', undefined],
  ['E14', undefined],
])('%s is chronic: %s', (code, expected) => {
  expect(icd10cm.isChronic(code)).toBe(expected);
});

test('inherits notes from the category, the blocks and the chapter', () => {
  const notes = icd10cm.notes('E11.22');
  expect(notes.useAdditionalCode[0]).toMatch(/stage of chronic kidney disease/);
  expect(notes.excludes1).toContainEqual(expect.stringMatching(/^type 1 diabetes mellitus \(E10/));
  expect(notes.excludes1.at(-1)).toMatch(/specific to newborn/);
  expect(icd10cm.notes('I10').excludes1).toContainEqual(expect.stringMatching(/^primary pulmonary hypertension/));
  expect(icd10cm.notes('T20.00XA').includes).toContainEqual(expect.stringMatching(/^scalds/));
  expect(Object.values(icd10cm.notes('nonsense')).flat()).toEqual([]);
});
