import { mkdirSync, mkdtempSync, readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parseConfig } from '../../src/platform/config.js';
import { withDuckDb } from '../../src/platform/duckdb.js';
import { loadSiteTerminology } from '../../src/sources/fhir/concept-map.js';
import { type PopulationOptions, withPopulation } from '../../src/sources/population/open.js';
import { formatTotals } from '../../src/sources/population/tally.js';
import { importTerminology } from '../../src/terminology/import/import.js';
import type { Timeline } from '../../src/timeline/timeline.js';
import { ATHENA } from '../terminology/releases.js';
import { PERSON, TABLES } from './tables.js';

const root = mkdtempSync(join(tmpdir(), 'forechart-test-'));
afterAll(() => rmSync(root, { recursive: true }));

type Files = Record<string, string | Buffer | undefined>;
const mapTables = (change: (table: string, text: string) => Files): Files =>
  Object.assign({}, ...Object.entries(TABLES).map(([table, text]) => change(table, text)));
const CLEAN = mapTables((table, text) => ({ [`${table}.csv`]: text }));
const { person, visit_occurrence: visits, condition_occurrence: conditions } = TABLES;
const LEAST = { 'person.csv': person, 'visit_occurrence.csv': visits, 'condition_occurrence.csv': conditions };
const HEADER = `${conditions.split('\n')[0]}\n`;

function folderOf(files: Files): string {
  const dir = mkdtempSync(join(root, 'd'));
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    if (data !== undefined) writeFileSync(join(dir, name), data);
  }
  return dir;
}

const read = (input: Files | string, options: PopulationOptions = {}) =>
  withPopulation(typeof input === 'string' ? input : folderOf(input), options, async (population) => {
    const people: Record<string, Timeline> = {};
    for await (const batch of population.batches()) for (const timeline of batch) people[timeline.patientId] = timeline;
    return { people, broken: formatTotals(population.totals).match(/(?<=^Set aside: ).*(?=\.$)/gm) ?? [] };
  });

let clean: Awaited<ReturnType<typeof read>>;
beforeAll(async () => void (clean = await read(CLEAN)));

test('the tables give each person their facts, and when each was known', () => {
  const at = (time: number) => new Date(time).toISOString().slice(5, 16);
  const { events, ...rest } = clean.people[PERSON];
  expect(
    events.map((e) =>
      [
        e.code,
        at(e.time),
        at(e.known),
        e.visit,
        e.basis,
        e.rank,
        e.comparator,
        e.value,
        e.answer,
        e.localForm && 'local',
      ]
        .filter(Boolean)
        .join(' '),
    ),
  ).toEqual([
    'Insurance/Public 01-01T00:00 01-01T00:00',
    'ICD10CM/R53.1 03-14T08:00 03-14T08:00 10 documented',
    'LOINC/2160-0 03-15T06:00 03-15T06:00 10 1.99996',
    'LOINC/98979-8 03-15T06:00 03-15T06:00 10 > 60',
    'ICD10PCS/5A1D70Z 03-16T00:00 03-18T15:30 10',
    'ICD10CM/I10 03-18T15:30 03-18T15:30 10 documented',
    'ICD10CM/N17.9 03-18T15:30 03-18T15:30 10 billed 1',
    'ICD10CM/Z79.4 03-18T15:30 03-18T15:30 10 billed',
    'HCPCS/J1100 06-20T00:00 06-20T00:00 11',
    'ICD10CM/E11 06-20T00:00 06-20T00:00 11 documented',
    'LOINC/4548-4 06-20T00:00 06-20T00:00 11 < 5.5',
    'LOINC/72166-2 06-20T00:00 06-20T00:00 11 former',
    'RxNorm/41126 06-20T00:00 06-20T00:00 11 local',
    'RxNorm/6809 06-20T00:00 06-20T00:00 11',
  ]);
  expect(events[1].source).toBe('condition_occurrence/4');
  expect(rest).toMatchObject({
    birth: Date.parse('1960-04-09'),
    sex: 'female',
    site: '5',
    race: 'Black or African American',
    ethnicity: 'Not Hispanic or Latino',
    homes: [{ postalCode: '02139', position: { latitude: 42.36, longitude: -71.1 } }],
    primaryCare: [{ id: '31' }],
    visits: [
      { id: '10', code: 'Visit/IP', state: 'finished', end: Date.parse('2024-03-18T15:30Z') },
      { id: '11', code: 'Visit/OP', end: Date.parse('2024-06-21') - 1 },
    ],
    omissions: [],
    gaps: [],
  });
  expect(clean.people[2]).toMatchObject({
    death: Date.parse('2025-02-13'),
    omissions: [{ coding: 'omop:condition|LOCAL' }],
  });
  expect(clean.broken).toEqual([]);
});

const separated = (text: string, by: string) => text.replace(/,(?! )/g, by);

test.each<[string, (table: string, text: string) => Files]>([
  [
    'capitals, tabs and gzip',
    (table, text) => ({
      [`${table.toUpperCase()}.TSV.gz`]: gzipSync(
        separated(text, '\t').replace(/.*/, (header) => header.toUpperCase()),
      ),
    }),
  ],
  [
    'a German spreadsheet',
    (table, text) => ({
      [`${table}.csv`]: `\ufeffExport\n\n${separated(text, ';')
        .replace(/(;-?\d+)\.(\d+)/g, '$1,$2')
        .replace(/(\d{4})-(\d\d)-(\d\d)/g, '$3.$2.$1')};;;\n\n`.replaceAll('\n', '\r\n'),
    }),
  ],
  [
    'a Dutch spreadsheet, whose dates have no leading zeros',
    (table, text) => ({ [`${table}.csv`]: text.replace(/(\d{4})-0?(\d+)-0?(\d+)/g, '$3-$2-$1') }),
  ],
  [
    'a part for each row, in reverse',
    (table, text) => {
      const [header, ...rows] = text.trim().split('\n');
      return Object.fromEntries(
        rows
          .reverse()
          .map((row, at) => [
            table === 'person' ? `person/part-${at}.csv` : `cdm.${table}_00${at}.csv`,
            `${header}\n${row}`,
          ]),
      );
    },
  ],
])('%s gives the same', async (_, change) => expect(await read(mapTables(change))).toEqual(clean));

test("R's NA is an empty cell, but as a test's name it is sodium", async () => {
  const files = { ...CLEAN };
  files['observation.csv'] =
    `person_id,observation_concept_id,observation_date,value_as_number,value_as_string,value_source_value,observation_source_value
2,0,2024-06-20,,,Former smoker,72166-2
2,0,2024-06-20,,,,59621000
`;
  files['measurement.csv'] += '4,2,0,2024-06-20,,140,,,NA,mmol/L,\n5,2,0,2024-06-20,,1.1,,,6301-6,,\n';
  const maps = [{ system: 'omop:measurement', code: 'NA', target: { system: 'LOINC', code: '2951-2' } }];
  const terminology = loadSiteTerminology(parseConfig({ terminology: { maps } }).terminology);
  const withNa = Object.entries(files).map(([name, text]) => [name, String(text).replace(/(?<=,)(?=,|$)/gm, 'NA')]);
  const result = await read(Object.fromEntries(withNa), { terminology });
  expect(result.people[2].events.map(({ code, value, answer }) => [code, value ?? answer])).toEqual([
    ['ICD10CM/I10', undefined],
    ['LOINC/2951-2', 140],
    ['LOINC/6301-6', 1.1],
    ['LOINC/72166-2', 'former'],
  ]);
  expect(result).toEqual(await read(files, { terminology }));
});

test('typed Parquet gives the same, and a file cut short is named', async () => {
  const [from, to] = [folderOf(CLEAN), folderOf({})];
  await withDuckDb({}, async (connection) => {
    for (const name of readdirSync(from))
      await connection.run(`COPY (FROM '${from}/${name}') TO '${to}/${name.replace('csv', 'parquet')}'`);
  });
  expect(await read(to)).toEqual(clean);
  truncateSync(join(to, 'death.parquet'), 50);
  await expect(read(to)).rejects.toThrow(/death\.parquet is cut short/);
});

test.each(['DECIMAL(38,10)', 'DECIMAL(38,3)'])('Parquet whose whole numbers are %s gives the same', async (type) => {
  const [from, to] = [folderOf(CLEAN), folderOf({})];
  await withDuckDb({}, async (connection) => {
    for (const [table, text] of Object.entries(TABLES)) {
      const whole = text.split('\n')[0].match(/\b(?!vocabulary)\w+_(?:id|of_birth)\b/g);
      const source = `read_csv('${from}/${table}.csv', types = {${whole.map((name) => `${name}: '${type}'`)}})`;
      await connection.run(`COPY (FROM ${source}) TO '${to}/${table}.parquet'`);
    }
  });
  expect(await read(to)).toEqual(clean);
});

test("a code of both revisions follows its visit's other codes, then its date, and bare digits may be local", async () => {
  const rows = [
    ['10', '2024-03-14', 'E8490'],
    ['10', '2024-03-14', 'E8809'],
    ['10', '2024-03-14', '4019', '44821949'],
    ['11', '2024-06-20', 'E8809'],
    ['', '2024-07-01', '25000'],
    ['', '2010-07-01', '4280'],
  ].map(([visit, date, code, concept = 0], id) => `${id},${PERSON},0,${date},,32817,,${visit},${code},${concept}\n`);
  const { people } = await read({ ...LEAST, 'condition_occurrence.csv': HEADER + rows.join('') });
  const codesOn = (id?: string) =>
    people[PERSON].events.filter(({ visit }) => visit === id).map(({ code }) => code.slice(8, 11));
  expect(codesOn('10').filter((code) => !/^[V-Y]/.test(code))).toEqual(['I10']);
  expect([codesOn('11'), codesOn()]).toEqual([['E88'], ['I50']]);
});

test("an imported Athena and the site's maps name what the export does not", async () => {
  const imported = folderOf({});
  await importTerminology([folderOf(ATHENA)], imported);
  const maps = [{ system: 'omop:condition', code: 'LOCAL', target: { system: 'ICD10CM', code: 'J44.9' } }];
  const terminology = loadSiteTerminology(parseConfig({ terminology: { imported, maps } }).terminology);
  const files = {
    ...LEAST,
    'condition_occurrence.csv': `${conditions}7,2,1,2024-01-16,,32817,,,,0\n`,
    'drug_exposure.csv': 'person_id,drug_concept_id,drug_exposure_start_date\n2,3,20240117\n',
  };
  const { people } = await read(files, { terminology });
  expect(people[2].events.map(({ code }) => code)).toEqual(['ICD10CM/J44.9', 'ICD10CM/E11', 'RxNorm/6809']);
  expect(people[2].gaps).toContainEqual({
    kind: 'measurement',
    description: expect.stringContaining('MEASUREMENT table is missing'),
  });
});

test('a broken row is set aside by its file and number, and its chart says so', async () => {
  const rows = [
    '7,2,0',
    '8,2,0,2024-02-30,,32817,,,I10,0',
    '9,,0,2024-01-01,,32817,,,I10,0',
    '10,404,0,2024-01-01,,32817,,,I10,0',
    '11,2,0,2024-01-01,,32817,,1.2E+17,I10,0',
  ];
  const { people, broken } = await read({ ...CLEAN, 'condition_occurrence.csv': conditions + rows.join('\n') });
  expect(broken.map((line) => line.replace('condition_occurrence.csv ', ''))).toEqual([
    'row 8 has fewer cells than the header',
    'row 9 has a condition_start_date that is not a date',
    'row 10 has no person_id',
    'row 11 is of a person with no readable row in PERSON',
    'row 12 has a visit_occurrence_id that was rounded, as a spreadsheet does to long numbers',
  ]);
  // The row with too few cells may be this person's.
  const gaps = [{ kind: 'diagnosis', description: 'some diagnoses (rows were set aside)' }];
  expect(people[PERSON]).toEqual({ ...clean.people[PERSON], gaps });
  expect(people[2].omissions).toContainEqual(expect.objectContaining({ kind: 'diagnosis', reason: 'unreadable' }));
});

test.each<[string, Files, RegExp]>([
  ['a missing table', { 'visit_occurrence.csv': undefined }, /not VISIT_OCCURRENCE/],
  [
    'a missing column',
    { 'person.csv': person.replace('year_of_birth', 'year') },
    /person\.csv needs a header .*year_of_birth/,
  ],
  [
    'a stray quotation mark',
    { 'condition_occurrence.csv': conditions.replace('I10', '"I10') },
    /condition_occurrence\.csv line 4 has a quotation mark/,
  ],
  ['a table twice', { 'PERSON.csv.gz': gzipSync(person) }, /one table twice/],
  ['a gzip file cut short', { 'death.csv.gz': gzipSync(TABLES.death).subarray(0, -9) }, /death\.csv\.gz is cut short/],
  [
    'dates in no known order',
    { 'death.csv': 'person_id,death_date\n2,01/02/2025\n' },
    /death\.csv could be month first/,
  ],
  [
    'too many broken rows',
    { 'death.csv': `person_id,death_date\n${'2,never\n'.repeat(20)}` },
    /20 of 30 .* death\.csv row 2 /,
  ],
])('%s stops the run', async (_, files, message) => {
  await expect(read({ ...LEAST, ...files })).rejects.toThrow(message);
});
