import { join } from 'node:path';
import fc from 'fast-check';
import { Chart } from '../../src/sources/fhir/chart.js';
import { toTimeline } from '../../src/sources/fhir/to-timeline.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import { homeAt, primaryCareAt } from '../../src/timeline/places.js';
import { NOW, order, other, patient } from '../server/charts.js';
import { readMeds } from '../sources/timelines.js';
import { scratchFolder, writeMeds } from '../training/cohorts.js';

const scratch = scratchFolder();
const terminology = loadTerminology();
const read = (...resources: any[]) =>
  toTimeline(new Chart(resources.map((resource) => ({ resource }))), { patientId: 'p', terminology, now: NOW });
const GEOLOCATION = 'http://hl7.org/fhir/StructureDefinition/geolocation';
const US_CORE = 'http://hl7.org/fhir/us/core/StructureDefinition/us-core-';
const located = (latitude: unknown, longitude: unknown) => {
  const extension = Object.entries({ latitude, longitude }).map(([url, valueDecimal]) => ({ url, valueDecimal }));
  return { extension: [{ url: GEOLOCATION, extension }] };
};

test('a Patient gives homes, primary care, race and ethnicity', () => {
  const category = (code: string, display: string) => ({ url: 'ombCategory', valueCoding: { code, display } });
  const timeline = read(
    patient({
      address: [
        { use: 'work', postalCode: '1' },
        { use: 'old', postalCode: '2' },
        { type: 'postal', postalCode: '3' },
        { use: 'home', postalCode: '4', ...located(41.5, -72.5) },
        { use: 'old', postalCode: '5', period: { end: '2019' }, ...located(0, 0) },
      ],
      generalPractitioner: [{ reference: 'Organization/o' }, { reference: 'https://ehr.example/Practitioner/d' }],
      extension: [
        { url: `${US_CORE}race`, extension: [category('2106-3', 'White'), category('2028-9', 'Asian')] },
        { url: `${US_CORE}ethnicity`, extension: [category('2135-2', 'Hispanic or Latino')] },
      ],
    }),
  );
  expect(timeline).toMatchObject({
    race: 'more than one',
    ethnicity: 'Hispanic or Latino',
    primaryCare: [{ id: 'd' }],
  });
  expect(homeAt(timeline, NOW)).toEqual({ postalCode: '4', position: { latitude: 41.5, longitude: -72.5 } });
  expect(homeAt(timeline, Date.UTC(2019, 11, 31))).toEqual({ postalCode: '5', end: Date.UTC(2020, 0, 1) - 1 });
});

test('no malformed address, provider or race fails the chart', () => {
  const junk = fc.jsonValue({ maxDepth: 2 });
  fc.assert(
    fc.property(junk, junk, (a, b) => {
      const address = [a, { period: a, postalCode: b, extension: a }, located(a, b)];
      const extension = [{ url: `${US_CORE}race`, extension: [a, { url: 'ombCategory', valueCoding: b }] }];
      expect(read(patient({ address, extension, generalPractitioner: [a, { reference: b }] })).omissions).toEqual([]);
      read(patient({ address: a, generalPractitioner: b }));
    }),
    { seed: 1 },
  );
});

test.each([
  ['Flonase', undefined, true],
  ['fluticasone 0.05 MG/ACTUAT Metered Dose Nasal Spray', undefined, true],
  ['prednisolone eye drops', undefined, true],
  ['Entocort EC', undefined, true],
  ['budesonide 3 MG Delayed Release Oral Capsule', undefined, true],
  ['fluticasone', { coding: [{ code: '46713006' }] }, true],
  ['triamcinolone', { text: 'Topical' }, true],
  ['budesonide 0.25 MG/ML Inhalation Suspension', undefined, undefined],
  ['prednisone 5 MG Delayed Release Oral Tablet', { text: 'Oral' }, undefined],
  ['albuterol', { text: 'nasal cannula' }, undefined],
])('%s by %j has localForm %s', (name, route, localForm) => {
  const { events } = read(order(name, '2025-01-01', { dosageInstruction: [{ route }] }));
  expect(events.map((event) => event.localForm)).toEqual([localForm]);
});

test("a Medication's form counts", () => {
  const medication = other('Medication', { id: 'm', code: { text: 'mometasone' }, form: { text: 'Cream' } });
  const request = order(undefined, '2025-01-01', { medicationReference: { reference: 'Medication/m' } });
  expect(read(medication, request).events).toMatchObject([{ localForm: true }]);
});

test('MEDS rows give homes, providers and ranks, and no address is listed as unmapped', async () => {
  const time = '2020-03-01T00:00:00';
  const rows = [
    { time, code: 'PostalCode/06999' },
    { time, code: 'Provider/b' },
    { time: null, code: 'Provider/a' },
    { time: null, code: 'Home/LATITUDE', numeric_value: 41.5 },
    { time: null, code: 'Home/LONGITUDE', numeric_value: -72.5 },
    { time: null, code: 'Home/1 Elm Street' },
    { time, code: 'ICD10CM/J44.1', rank: 1 },
  ].map((row) => ({ subject_id: 1, ...row }));
  const [timeline] = await readMeds(await writeMeds(join(scratch, 'meds'), { 'data/0.parquet': rows }));
  expect(timeline).toMatchObject({ events: [{ rank: 1 }], omissions: [] });
  expect(timeline.homes).toEqual([
    { position: { latitude: 41.5, longitude: -72.5 } },
    { start: Date.UTC(2020, 2, 1), postalCode: '06999' },
  ]);
  expect([0, NOW].map((at) => primaryCareAt(timeline, at))).toEqual(['a', 'b']);
});
