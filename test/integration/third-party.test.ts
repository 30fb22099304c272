import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { pino } from 'pino';
import { latestEncounter, loadFixtures } from '../../src/demo/fixtures.js';
import { hookCallFor, requestCards } from '../../src/demo/hook-calls.js';
import { prefetchFor } from '../../src/demo/prefetch.js';
import { parseConfig } from '../../src/platform/config.js';
import { shippedPath } from '../../src/platform/paths.js';
import { type RunningServer, startServer } from '../../src/server/server.js';
import { type FhirServer, startFhirServer } from '../demo/open-server.js';
import { launch, type Program, run } from '../demo/programs.js';

const PAGE_SIZE = 10;
const SYNTHEA_PATIENTS = process.env.SHORT_CHECKS ? 6 : 20;

const fixtures = loadFixtures(Date.now());
const synthea = gunzipSync(readFileSync(shippedPath('../shared/records/synthea-fhir/bundles.ndjson.gz')))
  .toString()
  .split('\n', SYNTHEA_PATIENTS)
  .map((line) => {
    const resources = JSON.parse(line).entry.map(({ resource }) => resource);
    const patient = resources.find(({ resourceType }) => resourceType === 'Patient');
    return { patient, encounter: latestEncounter(resources), resources };
  });

/** Medplum 5 needs a WebSocket global, which Node 20 has only behind this flag. */
const partner = (script) => ['--experimental-websocket', shippedPath('test/integration/partners', script)];

/** Cards without their uuids, which differ from call to call. */
const comparable = (cards) => JSON.parse(JSON.stringify(cards, (key, value) => (key === 'uuid' ? undefined : value)));

let medplum: Program;
let fhirUrl: string;
let sample: FhirServer;
let forechart: RunningServer;
let dataDir: string;
let services: any[];
let now: number;

function postToMedplum(path, resource): Promise<Response> {
  const headers = { 'Content-Type': 'application/fhir+json' };
  return fetch(fhirUrl + path, { method: 'POST', headers, body: JSON.stringify(resource) });
}

async function loadIntoMedplum(charts): Promise<void> {
  for (const { resources } of charts) {
    const entry = resources.map((resource) => ({
      fullUrl: `urn:uuid:${resource.id}`,
      resource,
      request: { method: 'PUT', url: `${resource.resourceType}/${resource.id}` },
    }));
    const answer: any = await (await postToMedplum('', { resourceType: 'Bundle', type: 'transaction', entry })).json();
    expect(answer.entry.filter(({ response }) => !response.status.startsWith('2'))).toEqual([]);
  }
}

/** The cards for the chart as it was written, all of it in the prefetch, at the end of its latest encounter. */
async function cardsByPrefetch(chart) {
  const { start, end = start } = chart.encounter.period;
  now = Date.parse(end);
  const { url, body } = hookCallFor(forechart.url, chart);
  const prefetch = prefetchFor(chart.resources, services.find(({ id }) => url.endsWith(id)).prefetch, body.context);
  // No prefetch template can name the Medications that orders refer to, so those come from our own server.
  return comparable(await requestCards(hookCallFor(forechart.url, chart, { prefetch, fhirServer: sample.url })));
}

beforeAll(async () => {
  medplum = launch(process.execPath, [...partner('medplum-server.js'), String(PAGE_SIZE)]);
  [fhirUrl] = await medplum.until(() => medplum.output().match(/^http:\S+$/m));
  await loadIntoMedplum(fixtures);
  sample = await startFhirServer(fixtures.flatMap(({ resources }) => resources));
  dataDir = mkdtempSync(join(tmpdir(), 'forechart-third-party-'));
  forechart = await startServer({
    // Medplum's in-memory repository scans every resource of a type for each page.
    config: parseConfig({ fhirServers: [fhirUrl, sample.url], deadlineMs: 60_000 }),
    dataDir,
    port: 0,
    clock: () => now,
    logger: pino({ level: 'silent' }),
  });
  ({ services } = (await (await fetch(`${forechart.url}/cds-services`)).json()) as any);
}, 300_000);

afterAll(async () => {
  await forechart?.close();
  await sample?.close();
  await medplum?.stop();
  if (dataDir) rmSync(dataDir, { recursive: true });
});

describe("Medplum's R4 validator", () => {
  test.each(fixtures.map(({ patient }) => patient.id))('finds nothing wrong in %s.json', async (name) => {
    const bundle = JSON.parse(readFileSync(shippedPath('fhir-fixtures', `${name}.json`), 'utf8'));
    expect(await (await postToMedplum('/$validate', bundle)).json()).toMatchObject({ issue: [] });
  });

  test('does look inside a Bundle', async () => {
    const entry = [{ resource: { ...fixtures[0].encounter, status: undefined } }];
    expect((await postToMedplum('/$validate', { resourceType: 'Bundle', type: 'collection', entry })).status).toBe(400);
  });
});

test.each([
  ['likely-diagnoses', 'office-heart', 'I48'],
  ['code-audit', 'stay-uncoded-aki', 'N17'],
])("Medplum's CDS client discovers %s, prefetches first pages and gets the cards", async (id, patientId, code) => {
  const chart = fixtures.find(({ patient }) => patient.id === patientId);
  const expected = await cardsByPrefetch(chart);
  const { hook, context } = hookCallFor(forechart.url, chart).body;
  const args = [fhirUrl, `${forechart.url}/cds-services`, id, hook, JSON.stringify(context)];
  const output = await run(process.execPath, ['--no-warnings', ...partner('medplum-client.js'), ...args]);
  const { cards } = JSON.parse(output);
  expect(cards[0].summary).toContain(code);
  expect(comparable(cards)).toEqual(expected);
});

// Synthea's charts go in last, because they slow every search after them.
test.each([
  ['the fixtures', fixtures],
  ["Synthea's patients", synthea],
])(
  "reading %s page by page from Medplum's FHIR server gives the cards that prefetch gives",
  async (_, charts) => {
    await loadIntoMedplum(charts);
    const logStart = medplum.output().length;
    let chartsWithCards = 0;
    for (const chart of charts) {
      const expected = await cardsByPrefetch(chart);
      const read = await requestCards(hookCallFor(forechart.url, chart, { fhirServer: fhirUrl }));
      expect({ [chart.patient.id]: comparable(read) }).toEqual({ [chart.patient.id]: expected });
      if (read.length > 0) chartsWithCards++;
    }
    expect(chartsWithCards).toBeGreaterThanOrEqual(charts.length / 2);
    expect(medplum.output().slice(logStart)).toContain(`_offset=${2 * PAGE_SIZE}`);
  },
  300_000,
);
