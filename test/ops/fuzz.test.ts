// Damages good input at random. A parser may refuse it, with an error of ours, and may do nothing worse.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parseConfig } from '../../src/platform/config.js';
import { ForechartError } from '../../src/platform/errors.js';
import { retryAfterMs } from '../../src/platform/http.js';
import { shippedPath } from '../../src/platform/paths.js';
import { readTable } from '../../src/platform/table.js';
import { parseAsOf } from '../../src/platform/time.js';
import { listQuery, parse } from '../../src/server/worklist/requests.js';
import { linesOf } from '../../src/sources/bulk/lines.js';
import { CellError, parseDay, parseNumber, parsePosition } from '../../src/sources/cells.js';
import { parseNote } from '../../src/terminology/icd10cm-references.js';
import { parseRule } from '../../src/terminology/snomed-rules.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import { ICD10, LOINC } from '../server/charts.js';
import { type Forechart, forechart, HOOK_OF, scratchDir, type ServiceId } from '../server/harness.js';
import { CONFIG } from '../worklist/site.js';
import { LIKELY, override } from './calls.js';

const runs = (count: number) => ({ seed: 1, numRuns: count * Number(process.env.FUZZ_TIMES ?? 1) });
const WORDS = [
  '',
  '__proto__',
  'constructor',
  '\0',
  '\ud800',
  '1e999',
  '-0',
  '9999-12-31',
  '0001',
  '#',
  '../',
  '"',
  '\n',
];
const junk = fc.oneof(
  fc.constantFrom<unknown>(...WORDS, null, undefined, true, -1, 0, 1e308, [], [null], [[]], {}, { toString: 1 }),
  fc.jsonValue({ maxDepth: 2 }),
);

const damagedText = (good: string) =>
  fc
    .array(fc.tuple(fc.nat(good.length), fc.nat(3), fc.oneof(fc.constantFrom(...WORDS), fc.string({ maxLength: 3 }))), {
      maxLength: 3,
    })
    .map((edits) => edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), good));

function pathsIn(value: any, path: string[] = []): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])]);
}

/** Each kind of place is as likely as any other, however many resources have it. */
function damagedJson(good: object, most = 1) {
  const kinds = new Map(pathsIn(good).map((path) => [path.join().replace(/\d+/g, ''), path]));
  return fc
    .array(fc.tuple(fc.constantFrom(...kinds.values()), junk), { minLength: 1, maxLength: most })
    .map((edits) => {
      const copy = JSON.parse(JSON.stringify(good));
      for (const [path, value] of edits.toSorted(([a], [b]) => b.length - a.length))
        path.slice(0, -1).reduce((node, key) => node[key], copy)[path.at(-1)!] = value;
      return copy;
    });
}

async function survives(work: () => unknown) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof ForechartError || error instanceof CellError)) throw error;
  }
}

const terminology = loadTerminology();
const finite = (...values: (number | undefined)[]) =>
  expect(values.filter((value) => value !== undefined && !Number.isFinite(value))).toEqual([]);

test.each<[string, (text: string) => unknown]>([
  ['2026-03-31T14:00:00+02:00', (text) => finite(parseAsOf(text, 'at'))],
  ['Wed, 21 Oct 2026 07:28:00 GMT', (text) => finite(retryAfterMs(text))],
  ['31 Mar 2026, 14:00', (text) => finite(parseDay(text, 'dmy'))],
  ['-1.234,5', (text) => expect(parseNumber(text, ',')).not.toBeNaN()],
  ['42.36°', (text) => finite(parsePosition(text, '-71.06')?.latitude)],
  ['IFA 445518008 | Age at onset | < 29.0 days AND IFA 248152002', (text) => parseRule(text, '1')],
  ['diabetes (E08-E13 with .22, O24.4-)', (text) => parseNote(text).references?.includes('E11.22')],
  ['E11.22', (code) => terminology.diagnosis([{ system: ICD10, code }])],
  ['umol/L', (unit) => finite(terminology.measurement([{ system: LOINC, code: '2160-0' }], { value: 80, unit }).value)],
  ['metformin 500 MG / sitagliptin 50 MG', (text) => terminology.drug([], [text])],
  [
    'state=open,queried&from=2026-01-01&to=2026&limit=5',
    (text) => parse(listQuery, Object.fromEntries(new URLSearchParams(text))),
  ],
])('text like %j', (good, read) =>
  fc.assert(
    fc.asyncProperty(damagedText(good), (text) => survives(() => read(text))),
    runs(300),
  ),
);

test('a table', () => {
  const path = join(scratchDir(), 'table.csv');
  const property = fc.asyncProperty(damagedText('Codes\nsystem;code\r\n"a;b";1\n\nc;"2"\n'), (text) => {
    writeFileSync(path, text);
    return survives(async () => {
      for await (const { cells } of readTable(path, (names) => names.includes('code')))
        expect(typeof cells.code).toBe('string');
    });
  });
  return fc.assert(property, runs(60));
});

test('NDJSON gives the same lines wherever its chunks end', () => {
  const property = fc.asyncProperty(damagedText('{"a":1}\r\n\n{"b":"é"}\n{}'), fc.nat(25), async (text, cut) => {
    const bytes = Buffer.from(text);
    const chunks = (async function* () {
      yield* [bytes.subarray(0, cut), bytes.subarray(cut)];
    })();
    const found = [];
    for await (const lines of linesOf(chunks, 'file')) found.push(...lines.map((line) => line.bytes.toString().trim()));
    expect(found).toEqual(
      bytes
        .toString()
        .split('\n')
        .map((line) => line.trim())
        .filter(Boolean),
    );
  });
  return fc.assert(property, runs(200));
});

test('the config', () => {
  const good = {
    ...CONFIG,
    corsOrigins: ['https://a.example'],
    smart: [
      {
        fhirServer: 'https://a.example/fhir',
        clientId: 'id',
        client: CONFIG.clients[0]!.issuer,
        origins: ['https://b.example'],
      },
    ],
    databaseUrl: 'postgres://db/forechart',
    trustedProxies: ['10.0.0.0/8'],
    metrics: { token: { env: 'TOKEN' } },
  };
  parseConfig(good);
  return fc.assert(
    fc.asyncProperty(damagedJson(good), (config) => survives(() => parseConfig(config))),
    runs(500),
  );
});

describe('over HTTP', () => {
  let server: Forechart;
  beforeAll(async () => void (server = await forechart()));
  const chart = JSON.parse(readFileSync(shippedPath('fhir-fixtures/stay-miscoded.json'), 'utf8'));
  const resources = chart.entry.map(({ resource }: any) => resource);
  const idOf = (type: string) => resources.findLast(({ resourceType }: any) => resourceType === type).id;

  async function neverFails(path: string, good: object) {
    await server.post(path, good).expect(200);
    const property = fc.asyncProperty(damagedJson(good, 3), async (body) => {
      const { status, text } = await server.post(path, body);
      if (![200, 400, 412].includes(status)) throw new Error(server.logs.at(-2));
      expect(text).not.toMatch(/NaN|\[object Object\]|"probabilityDecimal":null/);
    });
    await fc.assert(property, { ...runs(40), endOnFailure: true });
  }

  test.each(Object.keys(HOOK_OF) as ServiceId[])('a call of %s', async (id) => {
    const context = { patientId: idOf('Patient'), encounterId: idOf('Encounter') };
    await neverFails(`/cds-services/${id}`, await server.prefetched(id, resources, context));
  });
  test('$predict', () => neverFails('/fhir/$predict?task=code-audit', chart));
  test('feedback', () => neverFails(`${LIKELY}/feedback`, override('card', 'comment')));
});
