import fc from 'fast-check';
import { inputsSchema, onsetChart } from '../../src/features/onset/chart.js';
import { fitBins, MAX_TOKENS, rangeOf, tokenOf, tokensOf } from '../../src/features/onset/tokens.js';
import { seededRandom } from '../../src/learners/random.js';
import { Chart } from '../../src/sources/fhir/chart.js';
import { toTimeline } from '../../src/sources/fhir/to-timeline.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import {
  ago,
  concept,
  condition,
  encounter,
  lab,
  LOINC,
  NOW,
  order,
  other,
  patient,
  SNOMED,
} from '../server/charts.js';

const lookbackDays = { diagnosis: 9999, drug: 9999, measurement: 9999, procedure: 9999, insurance: 9999 };
function chartOf(resources: any[], more = {}) {
  const chart = new Chart([patient(), ...resources].map((resource) => ({ resource })));
  const timeline = toTimeline(chart, { patientId: 'p', terminology: loadTerminology(), now: NOW });
  return onsetChart(timeline, NOW, inputsSchema.parse({ lookbackDays, admissionDays: 9999, ...more }));
}
const BINS = { 'LOINC/2085-9': [20, 120] } as const;
const texts = (resources: any[], more = {}) => tokensOf(chartOf(resources, more), BINS).map(({ text }) => text);
const answer = (code: string, days: number, value: object) =>
  other('Observation', { code: concept(LOINC, code), effectiveDateTime: ago(days), ...value });

const resources = [
  condition('E78.5', ago(900)),
  condition('E78.2', ago(900)),
  lab('2085-9', 41, 'mg/dL', ago(899)),
  encounter('er', ago(40), ago(40), { class: { code: 'EMER' } }),
  other('Procedure', { code: concept(SNOMED, '80146002'), performedDateTime: ago(39) }),
  order('metformin', ago(30)),
  answer('72166-2', 20, { valueCodeableConcept: concept(SNOMED, '8517006') }),
  answer('11331-6', 19, { valueString: 'No' }),
  answer('5804-0', 18, { valueString: 'NEG' }),
  other('Coverage', { type: { text: 'Medicaid' }, period: { start: ago(10) } }),
];

test("a chart becomes the paper's tokens, with an age for each year", () => {
  expect(texts(resources)).toEqual([
    ...['Age/57', 'ICD10CM/E78', 'LOINC/2085-9#2', 'Age/58', 'Age/59', 'Age/60', 'Visit/ER', 'SNOMED/80146002'],
    ...[
      'RxNorm/6809',
      'LOINC/72166-2=former',
      'LOINC/11331-6=none',
      'LOINC/5804-0=negative',
      'Insurance/Public',
      'Sex/female',
    ],
  ]);
});

test('each group can be left out', () => {
  const more = { without: ['age', 'sex', 'values', 'habits'], admissionDays: 0, ignore: ['RxNorm/6809'] };
  expect(texts(resources, more)).toEqual([
    'ICD10CM/E78',
    'LOINC/2085-9',
    'SNOMED/80146002',
    'LOINC/5804-0',
    'Insurance/Public',
  ]);
});

test('a long chart keeps its last tokens', () => {
  const tokens = texts(Array.from({ length: 4000 }, (_, day) => condition(day === 0 ? 'J45' : 'I10', ago(day))));
  expect(tokens).toHaveLength(MAX_TOKENS - 1);
  expect(tokens.slice(-2)).toEqual(['ICD10CM/J45', 'Sex/female']);
});

test("shuffling moves a day's codes, and no others", () => {
  const chart = chartOf([
    ...['A09', 'B34', 'G43', 'I10', 'J45', 'K21'].map((code) => condition(code, ago(9))),
    condition('A09', ago(2)),
  ]);
  const [sorted, shuffled] = [undefined, seededRandom(1)].map((random) =>
    tokensOf(chart, {}, random).map(({ text }) => text),
  );
  expect(shuffled).not.toEqual(sorted);
  expect([shuffled![0], ...shuffled!.slice(1, 7).sort(), ...shuffled!.slice(7)]).toEqual(sorted);
});

test('bins lie between the 1st and 99th percentiles, and every result is in its range', () => {
  const bins = fitBins([
    chartOf(Array.from({ length: 101 }, (_, i) => lab('2085-9', i === 100 ? 9999 : i, 'mg/dL', ago(i)))),
  ]);
  expect(bins).toEqual({ 'LOINC/2085-9': [1, 99] });
  fc.assert(
    fc.property(fc.double({ min: -50, max: 500, noNaN: true }), (value) => {
      const { from = -Infinity, below = Infinity } = rangeOf(tokenOf('LOINC/2085-9', { value } as any, bins), bins)!;
      expect(value >= from - 1e-9 && value < below + 1e-9).toBe(true);
    }),
    { seed: 5 },
  );
});
