import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { Chart } from '../../src/sources/fhir/chart.js';
import { toTimeline } from '../../src/sources/fhir/to-timeline.js';
import { openPopulation } from '../../src/sources/population/open.js';
import { readPatient } from '../../src/sources/population/patient.js';
import { shardInput } from '../../src/sources/population/shards.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import {
  ago,
  bundle,
  concept,
  condition,
  creatinine,
  officeChart,
  order,
  other,
  patient,
  RXNORM,
} from '../server/charts.js';
import { scratchFolder } from '../training/cohorts.js';
import { chartOf, lines, writeFiles } from './files.js';

const scratch = scratchFolder();
const terminology = loadTerminology();
let folders = 0;
const folderOf = (files: Record<string, string | Buffer>) => writeFiles(join(scratch, `${++folders}`), files);

async function read(files: Record<string, string | Buffer>, options = {}) {
  const population = await openPopulation(folderOf(files), { terminology, ...options });
  try {
    const people: Record<string, any> = {};
    for await (const batch of population.batches()) {
      for (const timeline of batch) {
        expect(people[timeline.patientId]).toBeUndefined();
        people[timeline.patientId] = timeline;
      }
    }
    return { people, totals: population.totals, gaps: population.gaps };
  } finally {
    await population.close();
  }
}
const codesOf = ({ events }: any) => events.map(({ code }: any) => code);

const metformin = { resourceType: 'Medication', id: 'm', code: concept(RXNORM, '6809') };
const referring = order(undefined, ago(30), { medicationReference: { reference: 'Medication/m' } });
const IDS = ['a', 'b.2', 'Zoë\t1'];
const charts = IDS.map((id, i) =>
  chartOf(id, [
    ...officeChart(creatinine(1 + i, ago(9)), referring, other('Immunization')),
    condition('', ago(5), { code: { text: 'Sjögren 😀 "subject":{"reference":"Patient/x"}' } }),
    condition('N18.3', ago(7), { contained: [{ resourceType: 'Observation', subject: { reference: 'Patient/x' } }] }),
  ]),
);
const expected = Object.fromEntries(
  IDS.map((patientId, i) => {
    const chart = new Chart([...charts[i], metformin].map((resource) => ({ resource })));
    return [patientId, toTimeline(chart, { patientId, terminology, now: 0 })];
  }),
);

test("in any order, files and spelling of the JSON, everyone gets their own Bundle's timeline", async () => {
  const all = [...charts.flat(), metformin];
  const reversed = (resource: any) => Object.fromEntries(Object.entries(resource).reverse());
  const spellings = [
    (some: any[]) => ['.ndjson', lines(some)],
    (some: any[]) => ['.json', lines(some) || '{}'],
    (some: any[]) => ['.NDJSON.gz', gzipSync(`\uFEFF${lines(some).replaceAll('\n', '\r\n\r\n')}`)],
    (some: any[]) => [
      '.jsonl',
      lines(some.map(reversed))
        .replace(/(?<!\\)":/g, '": ')
        .trimEnd(),
    ],
    (some: any[]) => ['.json', JSON.stringify(bundle(some), null, 2)],
    (some: any[]) => ['.ndjson', lines(some.map((resource) => bundle([resource])))],
  ];
  const file = fc.record({ size: fc.nat(15), spelling: fc.constantFrom(...spellings) });
  const property = fc.asyncProperty(
    fc.shuffledSubarray(all, { minLength: all.length }),
    fc.array(file, { minLength: 1, maxLength: 5 }),
    async (shuffled, parts) => {
      const left = [...shuffled];
      const files = parts.map(({ size, spelling }, i) => {
        const [extension, content] = spelling(left.splice(0, i === parts.length - 1 ? Infinity : size));
        return [`${'deep/'.repeat(i)}${i}${extension}`, content];
      });
      const beside = { 'manifest.json': '{"output":[]}', 'log.ndjson': '{"eventId":1}', '.state/a.ndjson': 'junk' };
      const { people, totals } = await read({ ...Object.fromEntries(files), ...beside });
      expect([people, totals.setAside]).toEqual([expected, 0]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
  expect(codesOf(expected.a).filter((code: string) => code === 'RxNorm/6809')).toHaveLength(2);
});

test("a Bundle's urn:uuid names mean something only inside it", async () => {
  const transaction = (id: string, code: string) => ({
    resourceType: 'Bundle',
    entry: [
      { fullUrl: 'urn:uuid:1', resource: patient({ id }) },
      { resource: condition(code, ago(1), { subject: { reference: 'urn:uuid:1' } }) },
    ],
  });
  const { people } = await read({ 'all.ndjson': lines([transaction('a', 'I10'), transaction('b', 'E11.9')]) });
  expect(Object.values(people).map(codesOf)).toEqual([['ICD10CM/I10'], ['ICD10CM/E11.9']]);
});

test('the newer version of a resource wins, and deletions hold, for `predict` too', async () => {
  const version = (code: string, days: number) =>
    condition(code, ago(9), { id: 'c', meta: { lastUpdated: ago(days) } });
  const deleted = ['Condition/gone', 'Condition/back', 'Patient/q'].map((url) => ({
    request: { method: 'DELETE', url },
  }));
  const files = {
    '1.ndjson': lines([patient(), version('I10', 5), condition('J45.909', ago(3), { id: 'gone' })]),
    '2.ndjson': lines([version('E11.9', 1), ...chartOf('q', officeChart())]),
    '3.ndjson': lines([version('I10', 3), condition('N18.3', ago(3), { id: 'back', meta: { lastUpdated: ago(1) } })]),
    'deleted/1.ndjson': lines([{ resourceType: 'Bundle', meta: { lastUpdated: ago(2) }, entry: deleted }]),
  };
  const { people } = await read(files);
  expect(Object.keys(people)).toEqual(['p']);
  expect(codesOf(people.p)).toEqual(['ICD10CM/E11.9', 'ICD10CM/N18.3']);
  expect(await readPatient(folderOf(files), { patientId: 'p' }, terminology, 0)).toEqual(people.p);
});

describe('a broken line', () => {
  const good = lines([...charts[0], ...charts[1], metformin]);
  const whole = JSON.stringify(chartOf('a', [condition('I10', ago(1))])[0]);
  const gapsWith = async (line: string) => {
    const { people, totals } = await read({ 'a.ndjson': `${good}${line}\n` });
    expect(totals).toMatchObject({ read: 30, setAside: 1, broken: [{ file: 'a.ndjson', number: 30 }] });
    return [people.a, people['b.2']].map(({ gaps }) => gaps.map(({ kind = 'any' }: any) => kind));
  };

  test.each([
    ['that names its patient is a gap for them', whole.slice(0, -9), [['diagnosis'], []]],
    ['that does not is a gap for all', whole.slice(0, 40), [['diagnosis'], ['diagnosis']]],
    ['that runs into the next may be anything', whole.slice(0, -9) + whole, [['any'], ['any']]],
    ['with no resourceType is no log', '{"id":"x"}', [['any'], ['any']]],
    [
      'that refers to nobody',
      JSON.stringify(creatinine(1, ago(1), { subject: {} })),
      [['measurement'], ['measurement']],
    ],
  ])('%s', async (_, line, gaps) => expect(await gapsWith(line)).toEqual(gaps));

  test('stops the run past the stated share, and quotes nothing', async () => {
    const files = { 'a.ndjson': good + `${whole.slice(0, -9)}\n`.repeat(11) };
    await expect(read(files)).rejects.toThrow(/^11 of 40 .* more than 1%: a.ndjson line 30 is not JSON in UTF-8; a/);
    expect((await read(files, { maxSetAsidePercent: 30 })).totals.setAside).toBe(11);
  });

  test('keeps its number when threads share a file, and a shard is too large for memory', async () => {
    const large = chartOf('a', [creatinine(1, ago(1), { note: [{ text: 'x'.repeat(2 ** 20) }] })]);
    const text = `${good}${lines(large).repeat(70)}${whole.slice(0, -9)}\n{\n`;
    const { people, totals } = await read({ 'a.ndjson': text }, { threads: 3 });
    expect(totals.broken.map(({ number }) => number)).toEqual([100, 101]);
    expect([totals.read, people.a.events.length]).toEqual([101, expected.a.events.length + 1]);
    expect(people['b.2'].events).toEqual(expected['b.2'].events);
  });
});

test('a type that was not exported whole is unknown, as is a Patient that is missing', async () => {
  const { people } = await read({
    'a.ndjson': lines([patient(), ...chartOf('q', [condition('I10', ago(1))])]),
    '.forechart-export/gaps.json': '{"version":1,"types":["Observation"]}',
  });
  expect(people.p.gaps).toMatchObject([{ kind: 'measurement' }]);
  expect(people.q.gaps).toMatchObject([{ kind: 'measurement' }, { description: expect.stringMatching(/Patient/) }]);
});

test('a kind of record that none of many patients has is unknown, in lines, Bundles and `predict`', async () => {
  const own = Array.from({ length: 10 }, (_, i) => chartOf(`p${i}`, [patient(), creatinine(1, ago(9)), referring]));
  const kindsOf = ({ gaps }: any) => gaps.map(({ kind, essential }: any) => (essential ? `${kind}!` : kind));
  for (const text of [lines(own.flat()), lines(own.map((chart) => bundle(chart)))]) {
    const files = { 'a.ndjson': text };
    const { people } = await read(files);
    expect(kindsOf(people.p0)).toEqual(['visit', 'diagnosis!', 'procedure']);
    expect((await readPatient(folderOf(files), { patientId: 'p0' }, terminology, 0)).gaps).toEqual(people.p0.gaps);
  }
  const withOne = lines([...own.flat(), ...chartOf('p9', [condition('I10', ago(1))])]);
  expect(kindsOf(await read({ 'a.ndjson': withOne }))).toEqual(['visit', 'procedure']);
  expect(kindsOf(await read({ 'a.ndjson': lines(own.slice(1).flat()).repeat(2) }))).toEqual([]);
  const full = (people: number) => read({ 'a.ndjson': lines(own.slice(0, people).flat()).repeat(50) });
  expect([kindsOf(await full(1)), kindsOf(await full(2))]).toEqual([[], ['visit', 'diagnosis!', 'procedure']]);
});

test('a file that is cut anywhere within a line is named, by `predict` too', async () => {
  const last = JSON.stringify(chartOf('a', [condition('', ago(1), { code: { text: 'ö😀' } })])[0]);
  const whole = Buffer.from(lines(charts[0]) + last);
  for (const end of [-1, whole.lastIndexOf('😀') + 2, whole.lastIndexOf('\n') + 2]) {
    const files = { 'a.ndjson': whole.subarray(0, end) };
    await expect(read(files)).rejects.toThrow(/a.ndjson is cut short/);
    await expect(readPatient(folderOf(files), {}, terminology, 0)).rejects.toThrow(/a.ndjson is cut short/);
  }
});

test('a birth date that is not ISO 8601 is unknown, and one bad entry does not cost its Bundle', async () => {
  const entries = [patient({ birthDate: '02/03/1966' }), ...officeChart().slice(1), { resourceType: 'condition' }];
  const { people, totals } = await read({ 'a.json': JSON.stringify(bundle(entries)) });
  expect([totals.setAside, people.p.events.length]).toEqual([1, 7]);
  expect(people.p.gaps.map(({ description }: any) => description).join()).toMatch(/malformed.*birth date/);
});

test.each([
  [{ 'a.ndjson': lines(charts[0]).replaceAll('\n', '\r') }, /lines end in CR/],
  [{ 'a.ndjson.gz': gzipSync(lines(charts.flat())).subarray(0, 300) }, /a.ndjson.gz: unexpected end.*cut short/],
  [{ 'a.ndjson': lines([patient()]), '.forechart-export/unfinished': '' }, /run forechart export again/],
  [{ 'a.ndjson': lines([condition('I10')]) }, /no Patient resource/],
  [{ 'a.json': '{\n"id": 1,\n}' }, /a.json is not JSON in UTF-8: it has a syntax error at line 3/],
  [{ 'notes.txt': '' }, /holds no .ndjson/],
])('an input that cannot be used is refused (%#)', (files, message) => expect(read(files)).rejects.toThrow(message));

test('what describes the shards names no patient and no file', async () => {
  const dir = folderOf({ '.keep': '' });
  const input = folderOf({ 'Jane_Doe.json': JSON.stringify(bundle(chartOf('secret', officeChart()))) });
  const { sharded } = await shardInput(input, dir, {});
  expect(readdirSync(dir)).toContain('0.0');
  expect(JSON.stringify(sharded)).not.toMatch(/Jane|secret|\//);
});
