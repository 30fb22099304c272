import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCohort } from '../../src/sources/population/cohort.js';
import { commonCategories, nextVisitExamples } from '../../src/tasks/next-visit.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import { type Row, scratchFolder, writeMeds } from '../training/cohorts.js';
import { readMeds } from './timelines.js';

const scratch = scratchFolder();
let folders = 0;
const meds = (files: Record<string, Row[]>, types?: object) => writeMeds(join(scratch, `${++folders}`), files, types);
const time = '2020-03-01T10:00:00';
const instant = Date.parse(`${time}Z`);
const diagnosis = (subject_id: number, code = 'I10'): Row => ({ subject_id, time, code: `ICD10CM/${code}` });

test('rows become a Timeline through the terminology, and what does not map is an omission', async () => {
  const subject_id = '9007199254740993';
  const visit_id = '9007199254740995';
  const rows: Row[] = [
    { time: null, code: 'GENDER//F' },
    { time: null, code: 'Race/White' },
    { time: '1950-01-01T00:00:00', code: 'MEDS_BIRTH' },
    { time, visit_id, code: 'Visit/IP', end: '2020-03-03T10:00:00' },
    { time, visit_id, code: 'ICD9CM/250.00' },
    { time, code: 'LOINC/2160-0', numeric_value: 1.2, unit: 'mg/dL' },
    { time, code: 'LOINC/14682-9', numeric_value: 176.8, unit: 'umol/L' },
    { time, code: 'RxNorm/6809' },
    { time, code: 'LOINC/2345-7', numeric_value: 5, unit: 'kg' },
    { time, code: 'ICD10CM/nonsense' },
  ];
  const [timeline] = await readMeds(await meds({ 'data/0.parquet': rows.map((row) => ({ subject_id, ...row })) }));
  expect(timeline).toMatchObject({
    patientId: subject_id,
    sex: 'female',
    race: 'White',
    birth: Date.UTC(1950, 0, 1),
    visits: [{ id: visit_id, code: 'Visit/IP', start: instant, end: Date.UTC(2020, 2, 3, 10) }],
    events: [
      { kind: 'diagnosis', code: 'ICD10CM/E11.9', time: instant, known: instant, visit: visit_id, translated: true },
      { kind: 'measurement', code: 'LOINC/2160-0', value: 1.2 },
      { kind: 'measurement', code: 'LOINC/2160-0', value: expect.closeTo(2, 2) },
      { kind: 'drug', code: 'RxNorm/6809' },
    ],
    omissions: [
      { kind: 'measurement', reason: 'unit', label: 'LOINC/2345-7' },
      { kind: 'diagnosis', reason: 'code', label: 'ICD10CM/nonsense' },
    ],
  });
});

test("a site's own code system is read through its terminology", async () => {
  const dir = await meds({ 'data/0.parquet': [{ subject_id: 1, time, code: 'DX//I10' }] });
  const terminology = loadTerminology({ codeSystems: { DX: 'ICD10CM' } });
  expect((await readMeds(dir))[0].omissions).toHaveLength(1);
  expect((await readMeds(dir, { terminology }))[0].events).toMatchObject([{ code: 'ICD10CM/I10' }]);
});

test('splits may be only in the metadata, and a person may span shards that lack the optional columns', async () => {
  const dir = await meds({
    'data/0.parquet': [diagnosis(1), diagnosis(2), diagnosis(3)],
    'data/1.parquet': [diagnosis(1, 'E11.9')],
    'metadata/subject_splits.parquet': [
      { subject_id: 1, split: 'held_out' },
      { subject_id: 2, split: 'train' },
    ],
  });
  const { splits } = await readCohort(dir);
  const sizes = [...splits].map(([split, [person]]) => [split, person.patientId, person.events.length]);
  expect(sizes).toEqual([
    ['held_out', '1', 2],
    ['train', '2', 1],
    ['unassigned', '3', 1],
  ]);
  expect(await readMeds(dir, { split: 'train' })).toEqual(splits.get('train'));
  await expect(readMeds(dir, { split: 'tuning' })).rejects.toThrow(/nobody in the split tuning.*held_out, train/);
});

test('visit ids that pandas wrote as floats, and times with a zone, are read', async () => {
  const rows = [{ ...diagnosis(1), time: '2020-03-01T12:00:00+02', visit_id: 7 }];
  const dir = await meds({ 'data/0.parquet': rows }, { visit_id: 'DOUBLE', time: 'TIMESTAMPTZ' });
  expect((await readMeds(dir))[0].events).toMatchObject([{ visit: '7', time: instant }]);
});

test.each(['DECIMAL(38,10)', 'FLOAT'])('ids of type %s are whole numbers', async (type) => {
  const dir = await meds(
    { 'data/0.parquet': [{ ...diagnosis(10), visit_id: 70 }] },
    { subject_id: type, visit_id: type },
  );
  expect(await readMeds(dir)).toMatchObject([{ patientId: '10', events: [{ visit: '70' }] }]);
});

test('a stay that is coded after it ends is predicted a day before it began', async () => {
  const rows: Row[] = [
    { subject_id: 1, time: null, code: 'ICD10CM/J45.909' },
    diagnosis(1),
    { subject_id: 1, time: '2020-06-10T08:00:00', code: 'Visit/IP', visit_id: 5 },
    { ...diagnosis(1, 'E11.9'), time: '2020-06-20T08:00:00', visit_id: 5 },
  ];
  const people = await readMeds(await meds({ 'data/0.parquet': rows }));
  expect(commonCategories(people, 1)).toEqual(['E11', 'I10', 'J45']);
  expect(nextVisitExamples(people, ['E11', 'I10', 'J45'])).toMatchObject([
    { at: Date.UTC(2020, 5, 9, 8), visit: { id: '5' }, positives: [0] },
  ]);
});

test.each<[string, Row, object, RegExp]>([
  ['a missing column', { subject_id: 1, time }, {}, /0\.parquet has no column code/],
  ['a time that is text', diagnosis(1), { time: 'VARCHAR' }, /time is VARCHAR, and must be a timestamp/],
  ['a row with no subject', { ...diagnosis(1), subject_id: null }, {}, /0\.parquet row 1 has no subject_id/],
])('%s is named', async (_, row, types, message) => {
  await expect(readMeds(await meds({ 'data/0.parquet': [row] }, types))).rejects.toThrow(message);
});

test('a folder with no data, and a file that is not Parquet, are named', async () => {
  const dir = join(scratch, 'other');
  await expect(readMeds(dir)).rejects.toThrow(/no file or folder/);
  mkdirSync(join(dir, 'data'), { recursive: true });
  writeFileSync(join(dir, 'data', '0.parquet'), 'subject_id,time,code');
  await expect(readMeds(dir)).rejects.toMatchObject({
    code: 'invalid-input',
    message: expect.stringMatching(/0\.parquet is not a readable Parquet file/),
  });
});
