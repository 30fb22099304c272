import fc from 'fast-check';
import { loadDrugs } from '../../src/terminology/drugs.js';
import { loadTerminology } from '../../src/terminology/terminology.js';

const terminology = loadTerminology();
const RXNORM = 'http://www.nlm.nih.gov/research/umls/rxnorm';
const MIMIC = 'http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-medication';

test.each([
  ['24 HR Metformin hydrochloride 500 MG Extended Release Oral Tablet', ['metformin']],
  ['metFORMIN500mg', ['metformin']],
  ['HYDROmorphone (Dilaudid)', ['hydromorphone']],
  ['Janumet XR', ['metformin', 'sitagliptin']],
  ['Losartan Potassium-HCTZ', ['hydrochlorothiazide', 'losartan']],
  ['Potassium Chloride Replacement', ['potassium chloride']],
  ['heparin in 0.9% sodium chloride', ['heparin']],
  ['Sodium Chloride 0.9% Flush', ['sodium chloride']],
  ['Dexamethasone Sodium Phosphate', ['dexamethasone']],
  ['Insulin', ['insulin, regular, human']],
  ['Insulin Glargine', ['insulin glargine']],
  ['Glargine', ['insulin glargine']],
  ['Lantus insulin', ['insulin glargine']],
  ['insulin human, isophane 70 UNT/ML / Regular Insulin, Human', ['insulin isophane', 'insulin, regular, human']],
  ['Isosorbide Dinitrate', ['isosorbide dinitrate']],
  ['Isosorbide Mononitrate', ['isosorbide']],
  ['Vitamin B-12', ['vitamin B12']],
  ['vitamin D 2,000 units', ['vitamin D']],
  ['esomeprazole', ['esomeprazole']],
  ['Non-Aspirin Pain Relief (acetaminophen)', ['acetaminophen']],
  ['BD Insulin Pen Needle', []],
  ['blood glucose test strips', []],
  ['Angiotensin II Receptor Blockers', []],
  ['5% Dextrose', []],
  ['metforman', []],
])('"%s" names %j', (text, names) => {
  expect(terminology.drug([], [text]).map(terminology.title).sort()).toEqual(names);
});

test("takes an ingredient's code over any text, and a salt's code as its ingredient's", () => {
  expect(terminology.drug([{ system: RXNORM, code: '6809', display: 'aspirin' }])).toEqual(['RxNorm/6809']);
  expect(terminology.drug([{ system: RXNORM, code: '221124' }])).toEqual(['RxNorm/6918']);
});

test('reads a product from its display, and leaves a bare product code unmapped', () => {
  const product = { system: RXNORM, code: '860975' };
  expect(terminology.drug([{ ...product, display: 'Metformin 500 MG' }])).toEqual(['RxNorm/6809']);
  expect(terminology.drug([product])).toEqual([]);
});

test('reads a code as a name only in a system of names', () => {
  expect(terminology.drug([{ system: `${MIMIC}-name`, code: 'Furosemide' }])).toEqual(['RxNorm/4603']);
  expect(terminology.drug([{ system: 'http://example.org/drugs', code: 'Furosemide' }])).toEqual([]);
});

test('lets a specific text outweigh a vague display', () => {
  expect(terminology.drug([{ display: 'Insulin' }], ['Humalog'])).toEqual(['RxNorm/86009']);
});

test('finds no drug in the name of a therapeutic class', () => {
  const drugClass = { system: `${MIMIC}-etc`, code: '1', display: 'Atypical Dopamine-Serotonin Antagonists' };
  expect(terminology.drug([drugClass], ['Seroquel'])).toEqual(['RxNorm/51272']);
});

test('finds every ingredient by its own name, in any case and whatever the dose', () => {
  for (const { token, name } of loadDrugs().ingredients.values()) {
    expect([name, terminology.drug([], [`${name.toUpperCase()} 10 MG Oral Tablet`])]).toEqual([name, [token]]);
  }
});

test('gives the same ingredients however a combination is ordered or joined', () => {
  const names = fc.shuffledSubarray(['amlodipine', 'Valsartan', 'HCTZ', 'Lipitor', 'aspirin'], { minLength: 1 });
  fc.assert(
    fc.property(names, fc.constantFrom(' / ', '-', ' 5mg, ', ' and '), (parts, joiner) => {
      const singly = parts.flatMap((part) => terminology.drug([], [part])).sort();
      expect(singly).toHaveLength(parts.length);
      expect(terminology.drug([], [parts.join(joiner)])).toEqual(singly);
    }),
    { seed: 4 },
  );
});

test('reads a megabyte of near matches to its end', () => {
  expect(terminology.drug([], [`${'insulin human '.repeat(75_000)}aspirin`])).toEqual(['RxNorm/1191']);
});
