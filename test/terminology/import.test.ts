import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { strToU8, zipSync } from 'fflate';
import { codingEdits, releaseCaveat } from '../../src/findings/edits/index.js';
import { parseConfig } from '../../src/platform/config.js';
import { shippedPath } from '../../src/platform/paths.js';
import { Chart } from '../../src/sources/fhir/chart.js';
import { loadSiteTerminology } from '../../src/sources/fhir/concept-map.js';
import { toTimeline } from '../../src/sources/fhir/to-timeline.js';
import { searchIcd10cm } from '../../src/terminology/icd10cm-search.js';
import { importTerminology } from '../../src/terminology/import/import.js';
import { sortedTable } from '../../src/terminology/import/source.js';
import { openImported } from '../../src/terminology/imported.js';
import { commandsIn } from '../cli/commands.js';
import { concept, condition, NOW, patient, SNOMED } from '../server/charts.js';
import { ATHENA, CODES_2027, orderFile, RXNORM, SNOMED_MAP, tabularFile } from './releases.js';

const root = mkdtempSync(join(tmpdir(), 'forechart-test-'));
afterAll(() => rmSync(root, { recursive: true }));

type Files = Record<string, string | Uint8Array>;
const zip = (files: Files) =>
  zipSync(
    Object.fromEntries(
      Object.entries(files).map(([name, data]) => [name, typeof data === 'string' ? strToU8(data) : data]),
    ),
  );
const fresh = () => mkdtempSync(join(root, 'd'));
const siteOf = (imported?: string) => loadSiteTerminology(parseConfig({ terminology: { imported } }).terminology);
const raised = (codes: string, date: string) =>
  codingEdits(codes.split(' '), date)
    .map(({ key, certainty }) => `${key} ${certainty}`)
    .join();

function folderOf(files: Files): string {
  const dir = fresh();
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), data);
  }
  return dir;
}

async function imported(files: Files, dir = fresh(), from?: string): Promise<string> {
  await importTerminology([folderOf(files)], dir, from);
  return dir;
}

const ORDER = orderFile(CODES_2027);
const EVERYTHING = {
  '2027-code-descriptions.zip': zip({
    'Code Descriptions/icd10cm_order_2027.txt': ORDER,
    'icd10cm_order_addenda_2027.txt': 'Add:',
  }),
  'tables.zip': zip({ 'inner.zip': zip({ 'icd10cm_tabular_2027.xml': tabularFile(2027) }) }),
  ...Object.fromEntries(
    Object.entries(RXNORM).flatMap(([name, text]) => [
      [`rrf/${name}`, text],
      [`prescribe/rrf/${name}`, ''],
    ]),
  ),
  'der2_iisssccRefset_ExtendedMapFull_US1000124_20260301.txt': SNOMED_MAP,
  'vocabulary_download_v5.zip': zip(ATHENA),
};

// The second was written by the first release that had the format. Every later one must open it.
describe.each([
  ['a new import', () => imported(EVERYTHING)],
  ['a folder of format 1', async () => shippedPath('test/terminology/format-1')],
])('%s', (_, folder) => {
  let terminology: ReturnType<typeof siteOf>;
  beforeAll(async () => void (terminology = siteOf(await folder())));

  test('each ICD-10-CM release holds on its own dates', () => {
    const { icd10cm } = terminology;
    expect(
      ['2026-09-30', '2026-10-01'].map((day) => ['I42.0', 'I42.01'].filter((code) => icd10cm.isBillable(code, day))),
    ).toEqual([['I42.0'], ['I42.01']]);
    expect(terminology.diagnosis([{ system: 'ICD10CM', code: 'j4b' }])?.codes).toEqual(['ICD10CM/J4B']);
    expect(terminology.title('ICD10CM/I42.01')).toBe('Familial-genetic dilated cardiomyopathy');
    expect(searchIcd10cm({ text: 'familial dilated', date: '2026-10-01' })).toEqual(['I42.01']);
    expect(searchIcd10cm({ text: 'familial dilated', date: '2026-09-30' })).toEqual([]);
  });

  test.each([
    ['J4B', '2026-10-01', ''],
    ['J4B', '2026-09-30', 'invalid-code:J4B certain'],
    ['I42.0', '2026-10-01', 'not-billable:I42.0 certain'],
    ['I42.07', '2027-03-31', 'invalid-code:I42.07 certain'],
    ['I42.07', '2027-04-01', 'invalid-code:I42.07 likely'],
    ['I42.07', '2027-10-01', 'invalid-code:I42.07 review'],
    ['J4B I10', '2026-10-01', 'excludes1:I10+J4B likely'],
    ['E10.9 E11.9', '2026-09-30', 'excludes1:E10.9+E11.9 certain'],
  ])('the edits of %s on %s', (codes, date, expected) => expect(raised(codes, date)).toBe(expected));

  test('the caveat names the release that was used', () => {
    expect(releaseCaveat('2027-01-02')).toBeUndefined();
    expect(releaseCaveat('2027-10-01')).toMatch(/past the newest .* FY2027/);
  });

  test.each([
    ['RxNorm', '90004', '6809 90001'],
    ['RxNorm', '90006', '6809'],
    ['RxNorm', '90008', '6809 90001'],
    ['RxNorm', '90009', '29046'],
    ['RxNorm', '80001', '6809'],
    ['http://hl7.org/fhir/sid/ndc', '0093-1113-10', '6809 90001'],
    ['NDC', '0093111310', '6809 90001'],
    ['NDC', '00002751001', '6809'],
    ['NDC', '11111111111', ''],
  ])('the drug %s %s has the ingredients %s', (system, code, expected) => {
    expect(terminology.drug([{ system, code }]).join(' ').replaceAll('RxNorm/', '')).toBe(expected);
  });

  test.each([
    ['900000000000100009', {}, 'E11.22 N18.9'],
    ['200000009', {}, ''],
    ['200000009', { sex: 'male' }, 'N46.9'],
    ['300000009', {}, 'F90'],
    ['300000009', { ageDays: 365.25 }, 'F90.0'],
    ['300000009', { ageDays: 18 * 365.25 }, 'F90.9'],
    ['400000009', {}, 'I50.9'],
    ['500000009', {}, 'W19'],
    ['600000009', {}, ''],
    ['700000009', {}, ''],
    ['44054006', {}, 'E11'],
  ] as const)('SNOMED CT %s for %j is %s', (code, subject, expected) => {
    const codes = terminology.diagnosis([{ system: 'SNOMED', code }], subject)?.codes ?? [];
    expect(codes.join(' ').replaceAll('ICD10CM/', '')).toBe(expected);
  });

  test("a chart's diagnoses are mapped by its sex, and by its age when each was made", () => {
    const on = (code: string, date: string) => condition('', date, { code: concept(SNOMED, code) });
    const resources = [
      patient({ gender: 'male', birthDate: '2000-01-01' }),
      ...[on('300000009', '2005-01-01'), on('200000009', '2020-01-01'), on('300000009', '2025-01-01')],
    ];
    const chart = new Chart(resources.map((resource) => ({ resource })));
    const { events } = toTimeline(chart, { patientId: 'p', terminology, now: NOW });
    expect(events.map(({ code }) => code)).toEqual(['ICD10CM/F90.0', 'ICD10CM/N46.9', 'ICD10CM/F90.9']);
  });

  test('concepts and new ingredients have their names', () => {
    expect(terminology.concept('1')).toEqual({ vocabulary: 'SNOMED', code: '44054006', name: '"Sugar" diabetes' });
    expect(terminology.concept('5')).toBeUndefined();
    expect(terminology.title('RxNorm/90001')).toBe('newgliflozin');
  });
});

test('an update takes over on its day, and a running process keeps what it opened', async () => {
  const dir = await imported({ 'icd10cm_order_2027.txt': ORDER });
  const before = siteOf(dir);
  const april = [...CODES_2027.filter(([, flag]) => flag), ['I4207', 1, 'New in April']];
  await imported(
    {
      'april-1-2027/icd10cm_codes_2027.txt': april
        .map(([key, , title]) => `${String(key).padEnd(8)}${title}\n`)
        .join(''),
    },
    dir,
  );
  expect(before.icd10cm.isBillable('I42.07', '2027-04-01')).toBe(false);
  const { icd10cm } = siteOf(dir);
  expect(['2027-03-31', '2027-04-01'].map((day) => icd10cm.isBillable('I42.07', day))).toEqual([false, true]);
  expect(raised('I42', '2027-04-01')).toBe('not-billable:I42 certain');
  expect(siteOf().icd10cm.has('I42.07')).toBe(false);
});

test.each<[string, Files, RegExp]>([
  ['an archive cut short', { 'a.zip': zip(ATHENA).slice(0, -40) }, /a\.zip is cut short/],
  ['a list cut short', { 'icd10cm_order_2028.txt': orderFile(CODES_2027.slice(0, -1)) }, /not a whole release/],
  ['a broken line', { 'icd10cm_order_2028.txt': ORDER.replace('00002 ', '') }, /2028\.txt line 2 /],
  ['no year', { 'icd10cm_order.txt': ORDER }, /--from/],
  ['one year twice', { 'a/icd10cm_order_2028.txt': ORDER, 'b/icd10cm_order_2028.txt': ORDER }, /each other's place/],
  ['XML cut short', { 'tabular.xml': tabularFile(2028).slice(0, -30) }, /cut short or is not XML/],
  ['half of RxNorm', { 'RXNCONSO.RRF': RXNORM['RXNCONSO.RRF'] }, /needs the RXNREL/],
  ['RRF cut short', { ...RXNORM, 'RXNREL.RRF': RXNORM['RXNREL.RRF'].slice(0, -9) }, /RXNREL\.RRF line 12 /],
  [
    'rounded ids',
    { 'tls_Icd10cmHumanReadableMap.tsv': SNOMED_MAP.replace('900000000000100009', '9E+17') },
    /line 2: .*spreadsheet/,
  ],
  ['a short row', { 'CONCEPT.csv': `${ATHENA['CONCEPT.csv']}6\tcut\r\n` }, /CONCEPT\.csv line 7 has fewer cells/],
  ['nothing known', { 'readme.txt': '' }, /nothing to import/],
])('%s is refused, and the folder stays as it was', async (_, files, message) => {
  const dir = await imported({ 'icd10cm_order_2027.txt': ORDER });
  const before = readFileSync(join(dir, 'terminology.bin'));
  await expect(imported(files, dir)).rejects.toThrow(message);
  expect(readdirSync(dir)).toEqual(['terminology.bin']);
  expect(readFileSync(join(dir, 'terminology.bin'))).toEqual(before);
});

test('a newer or damaged folder is refused', () => {
  const stored = readFileSync(shippedPath('test/terminology/format-1/terminology.bin'), 'utf8');
  expect(() => siteOf(folderOf({ 'terminology.bin': stored.replace(':1,', ':2,') }))).toThrow(/Upgrade Forechart/);
  expect(() => siteOf(folderOf({ 'terminology.bin': stored.slice(0, -1) }))).toThrow(/damaged/);
});

test('a stored table finds each of its keys and no other', () => {
  const key = fc.stringMatching(/^[0-9A]{1,4}$/);
  const cell = fc.nat(900).map((length) => 'é'.repeat(length));
  const dir = fresh();
  fc.assert(
    fc.property(fc.dictionary(key, cell, { maxKeys: 150, size: 'max' }), fc.array(key), (rows, others) => {
      const { chunks, ...table } = sortedTable('t', Object.entries(rows));
      const header = { formatVersion: 1, sources: [{ kind: 'athena', files: [], importedAt: '', tables: [table] }] };
      writeFileSync(join(dir, 'terminology.bin'), `${JSON.stringify(header)}\n${[...(chunks() as Buffer[])].join('')}`);
      const stored = openImported(dir);
      const keys = [...Object.keys(rows), ...others];
      expect(keys.map((each) => stored.sources[0].table('t')!.get(each)?.[0])).toEqual(keys.map((each) => rows[each]));
      stored.close();
    }),
    { seed: 8, numRuns: 40 },
  );
});

test('a site imports, lists what is unmapped, fills that list in, and is left with nothing unmapped', () => {
  const condition = (id: string, system: string, code: string) => ({
    resourceType: 'Condition',
    id,
    subject: { reference: 'Patient/p' },
    code: { coding: [{ system, code }] },
  });
  const chart = [
    { resourceType: 'Patient', id: 'p' },
    condition('a', 'ICD10CM', 'J4B'),
    condition('b', 'https://h.example/dx', '=DM'),
    condition('c', 'https://h.example/dx', '=DM'),
  ];
  const dir = folderOf({
    'order.txt': ORDER,
    'export/all.ndjson': chart.map((resource) => JSON.stringify(resource)).join('\n'),
    'site/first.json': JSON.stringify({ terminology: { imported: 'codes' } }),
    'site/second.json': JSON.stringify({ terminology: { imported: 'codes', mapFiles: ['../map.csv'] } }),
  });
  const { succeed } = commandsIn(dir);
  succeed('terminology import order.txt --from 2026-10-01 --config site/first.json');
  expect(succeed('terminology list site/codes')).toMatch(/order file, FY2027, in force from 2026-10-01: 29 codes/);
  expect(succeed('terminology unmapped export --config site/first.json --out map.csv')).toMatch(
    /1 mapped, 2 unmapped\n.*\n +2 +1 +https:\/\/h.example\/dx\|=DM/,
  );
  const list = readFileSync(join(dir, 'map.csv'), 'utf8');
  expect(list).toContain(`"'=DM"`);
  writeFileSync(join(dir, 'map.csv'), list.replace('ICD10CM,,', 'ICD10CM,E11.9,').replaceAll(',', ';'));
  expect(succeed('terminology unmapped export --config site/second.json')).toMatch(/3 mapped, 0 unmapped/);
});
