// Guards against slips in the tables that people edit.
import { STRENGTHS } from '../../src/terminology/drug-names.js';
import { indexRows, readRows, splitList } from '../../src/terminology/tables.js';
import { loadTerminology, VOCABULARIES } from '../../src/terminology/terminology.js';

const { icd10cm, title } = loadTerminology();

/** SNOMED CT ids end in a Verhoeff digit, which is defined over the dihedral group D5. */
function passesVerhoeff(id: string): boolean {
  const multiply = (a: number, b: number): number => ((a < 5 ? a + b : a - b + 10) % 5) + (a < 5 === b < 5 ? 0 : 5);
  const permute = (digit: number, times: number): number =>
    times === 0 ? digit : permute(Number('1576283094'[digit]), times - 1);
  return [...id].reverse().reduce((check, digit, at) => multiply(check, permute(Number(digit), at % 8)), 0) === 0;
}

/** LOINC codes end in a Luhn digit. */
function passesLuhn(code: string): boolean {
  const digits = [...code.replace('-', '')].reverse().map(Number);
  return digits.reduce((sum, digit, at) => sum + (at % 2 ? Number('0246813579'[digit]) : digit), 0) % 10 === 0;
}

test.each([
  'code-systems.tsv',
  'drug-phrases.tsv',
  'icd10cm-dates.tsv',
  'icd9cm-to-icd10cm.tsv.gz',
  'loinc.tsv',
  'rxnorm-ingredients.tsv',
  'snomed-to-icd10cm.tsv',
])('%s lists no key twice', (file) => {
  const keys = readRows(file).map(([key]) => key);
  expect(keys.sort().filter((key, index) => key === keys[index + 1])).toEqual([]);
});

test.each(['icd9cm-to-icd10cm.tsv.gz', 'snomed-to-icd10cm.tsv'])('every row of %s leads to real codes', (file) => {
  const wrong = readRows(file).filter(([, targets]) => !targets || !splitList(targets).every(icd10cm.has));
  expect(wrong).toEqual([]);
});

test('every corrected date belongs to a real code', () => {
  expect(readRows('icd10cm-dates.tsv').filter(([code]) => !icd10cm.has(code))).toEqual([]);
});

test('every system names a vocabulary', () => {
  const known: string[] = [...VOCABULARIES, 'ICD10', 'DrugClass', 'NDC'];
  expect(readRows('code-systems.tsv').filter(([, name]) => !known.includes(name))).toEqual([]);
});

test('every SNOMED CT id and LOINC code has the right check digit', () => {
  expect([passesVerhoeff('44054007'), passesLuhn('2160-1')]).toEqual([false, false]);
  expect(readRows('snomed-to-icd10cm.tsv').filter(([id]) => !passesVerhoeff(id))).toEqual([]);
  expect(readRows('loinc.tsv').filter(([code]) => !passesLuhn(code))).toEqual([]);
});

test("every LOINC code has LOINC's name beside it, and a short name of its own or its equivalent's", () => {
  expect(readRows('loinc.tsv').filter(([code, name]) => !name || !title(`LOINC/${code}`))).toEqual([]);
});

test('every drug phrase has a known role and a known ingredient', () => {
  const roles = ['ignore', ...Object.keys(STRENGTHS)];
  const wrong = readRows('drug-phrases.tsv').filter(
    ([, role, rxcui]) => !roles.includes(role) || (rxcui && !title(`RxNorm/${rxcui}`)),
  );
  expect(wrong).toEqual([]);
});

test.each(['icd10cm.tsv.gz', 'icd9cm-to-icd10cm.tsv.gz'])('the index of %s finds every row, and no other', (file) => {
  const find = indexRows(file);
  expect(readRows(file).filter(([key, ...cells]) => find(key)?.join('\t') !== cells.join('\t'))).toEqual([]);
  expect(['', 'A0', 'A00\t1', 'A00Z', '00', 'code', 'icd9cm'].map(find).filter(Boolean)).toEqual([]);
});
