import { jest } from '@jest/globals';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { installBundle } from '../../src/bundle/installed.js';
import { startFhirServer } from '../demo/open-server.js';
import { shippedPath } from '../../src/platform/paths.js';
import {
  ago,
  at,
  bundle,
  concept,
  condition,
  kidneyInjury,
  lab,
  NOW,
  officeChart,
  stayChart,
} from '../server/charts.js';
import {
  closeAfterAll,
  expectOutcome,
  type Forechart,
  forechart,
  HOOK_OF,
  hookBody,
  mockServer,
  scratchDir,
  type ServiceId,
  withoutUuids,
} from '../server/harness.js';
import { LIKELY, until } from './calls.js';

const SERVICES = Object.keys(HOOK_OF) as ServiceId[];
const DEADLINE_MS = 4000;
const LOCAL = 'https://hospital.example/dx';
const small = [
  ...stayChart(...kidneyInjury(), lab('4548-4', 6.3, '%', ago(4), at('stay'))),
  ...officeChart(...[200, 90].map((days) => condition('', ago(days), { code: concept(LOCAL, 'COPD') }))).slice(1),
];
const note = [{ text: 'x'.repeat(10_000) }];
const large = [...small, ...Array.from({ length: 60 }, (_, day) => condition('I10', ago(day + 30), { note }))];

let plain: Forechart;
let threaded: Forechart;
let ehr: Awaited<ReturnType<typeof mockServer>>;
let refused: RegExp | undefined;

async function metric(name: string) {
  const line = (await threaded.http.get('/metrics')).text
    .split('\n')
    .find((text) => text.startsWith(`forechart_${name} `));
  return Number(line?.split(' ')[1] ?? 0);
}
const untilReady = () => until(async () => (await metric('threads_ready')) === 2);

/** What `work` gives, and how many charts the chart threads began on meanwhile. */
async function counting<T>(work: () => Promise<T>): Promise<[T, number]> {
  const before = await metric('charts_total{thread="chart"}');
  return [await work(), (await metric('charts_total{thread="chart"}')) - before];
}

beforeAll(async () => {
  const { origin } = new URL(closeAfterAll(await startFhirServer(large, { pageSize: 20 })).url);
  ehr = await mockServer(async ({ url }, response) => {
    if (refused?.test(url!)) return response.writeHead(403).end();
    const answer = await fetch(origin + url);
    const text = (await answer.text()).replaceAll(origin, ehr.url);
    // So that calls made together surely overlap.
    setTimeout(() => response.writeHead(answer.status).end(text), 100);
  });
  const map = join(scratchDir(), 'map.csv');
  writeFileSync(map, `system,code,target_system,target_code\n${LOCAL},COPD,ICD10CM,J44.9\n`);
  const config = {
    fhirServers: [`${ehr.url}/fhir`],
    terminology: { mapFiles: [map] },
    deadlineMs: DEADLINE_MS,
    limits: { queueMs: 30_000 },
  };
  plain = await forechart(config);
  threaded = await forechart(config, { threads: 2 });
  // No thread, now or later, may depend on it.
  rmSync(map);
  await untilReady();
});

test('a large chart goes to a thread, a lone small one does not, and both get the cards of the main thread', async () => {
  for (const [chart, onThreads] of [[large, 1] as const, [small, 0] as const]) {
    for (const service of SERVICES) {
      const expected = withoutUuids(await plain.cards(service, chart));
      const got = await counting(async () => withoutUuids(await threaded.cards(service, chart)));
      expect(got).toEqual([expected, onThreads]);
    }
    const predict = async (server: Forechart) =>
      (await server.post('/fhir/$predict?task=onset-1y', bundle(chart))).body;
    expect(await counting(() => predict(threaded))).toEqual([await predict(plain), onThreads]);
  }
  expect(JSON.stringify(await threaded.cards('likely-diagnoses', large))).toContain('J44');
  expect(threaded.rows('findings').length).toBeGreaterThan(0);
  for (const table of ['findings', 'finding_details', 'encounters'])
    expect(threaded.rows(table)).toEqual(plain.rows(table));
});

test('small calls that come together are spread over the threads, and each gets its own answer', async () => {
  const ids = Array.from({ length: 40 }, (_, i) => `patient-${i}`);
  const text = JSON.stringify(await threaded.prefetched('likely-diagnoses', small));
  const call = (id: string) => threaded.answer('likely-diagnoses', JSON.parse(text.replace(/(?<=["/])p(?=")/g, id)));
  const [answers, onThreads] = await counting(() => Promise.all(ids.map(call)));
  expect(onThreads).toBeGreaterThan(0);
  const patientOf = new Map(threaded.rows('cards').map((row) => [row.uuid, row.patient_id]));
  expect(answers.map(([card]) => patientOf.get(card.uuid))).toEqual(ids);
  expect(answers.map(([card]) => card.suggestions[0].actions[0].resource.subject.reference)).toEqual(
    ids.map((id) => `Patient/${id}`),
  );
});

describe('a chart that proves large as it is read', () => {
  const IDS = SERVICES.slice(0, 3);
  const call = async (server: Forechart, id: ServiceId) =>
    withoutUuids(await server.answer(id, hookBody(id, {}, { fhirServer: `${ehr.url}/fhir` })));
  const callAll = (server: Forechart) => Promise.all(IDS.map((id) => call(server, id)));

  test('moves to a thread, and still each URL is read once', async () => {
    const expected = await callAll(plain);
    ehr.requests.length = 0;
    const [cards, onThreads] = await counting(() => callAll(threaded));
    expect(cards).toEqual(expected);
    expect(onThreads).toBeGreaterThanOrEqual(IDS.length);
    const urls = ehr.requests.map(({ url }) => url);
    expect(urls).toEqual([...new Set(urls)]);
  });

  test('is read whole however long it waits for its thread, or else refused', async () => {
    const expected = await call(plain, 'likely-diagnoses');
    const { postMessage } = Worker.prototype;
    const posted = jest.spyOn(Worker.prototype, 'postMessage');
    posted.mockImplementationOnce(function (this: Worker, ...message) {
      setTimeout(() => postMessage.apply(this, message), DEADLINE_MS + 100);
    });
    expect(await call(threaded, 'likely-diagnoses')).toEqual(expected);

    const now = performance.now.bind(performance);
    const clock = jest.spyOn(performance, 'now');
    posted.mockImplementationOnce(function (this: Worker, ...message) {
      clock.mockImplementation(() => now() + 60_000);
      postMessage.apply(this, message);
    });
    const late = await threaded.post(LIKELY, hookBody('likely-diagnoses', {}, { fhirServer: `${ehr.url}/fhir` }));
    jest.restoreAllMocks();
    expectOutcome(late, 503, /more work than it can take/);
  });

  test('names a read that failed', async () => {
    refused = /MedicationRequest/;
    const cards = await call(threaded, 'likely-diagnoses');
    expect(JSON.stringify(cards)).toContain('answered 403');
    expect(cards).toEqual(await call(plain, 'likely-diagnoses'));
  });
});

test("a thread's refusals keep their status and their cause", async () => {
  const body = await threaded.prefetched('likely-diagnoses', large);
  const send = (text: string) => threaded.http.post(LIKELY).type('json').send(text);
  expectOutcome(await send(JSON.stringify(body).slice(0, -1)), 400, /^The body is not a valid JSON object.$/);
  expectOutcome(await threaded.post(LIKELY, { ...body, hook: 'order-sign' }), 400, /answers only/);
  const prefetch = { ...body.prefetch, patient: undefined };
  expectOutcome(await threaded.post(LIKELY, { ...body, prefetch }), 412, /"patient" cannot be had/);
});

test('a thread that dies costs its call a 503, and is replaced', async () => {
  const body = await threaded.prefetched('likely-diagnoses', large);
  const expected = withoutUuids(await plain.answer('likely-diagnoses', body));
  const posted = jest.spyOn(Worker.prototype, 'postMessage');
  posted.mockImplementationOnce(function (this: Worker) {
    void this.terminate();
  });
  expectOutcome(await threaded.post(LIKELY, body).expect('Retry-After', '1'), 503, /thread that had this call stopped/);
  posted.mockRestore();
  expect(withoutUuids(await threaded.answer('likely-diagnoses', body))).toEqual(expected);
  await untilReady();
  expect(withoutUuids(await threaded.answer('likely-diagnoses', body))).toEqual(expected);
});

test('an installed network serves on every thread from the same moment', async () => {
  const path = '/fhir/$predict?task=next-visit';
  const predict = async (server: Forechart) => (await server.post(path, bundle(large)).expect(200)).body;
  const before = await predict(threaded);
  for (const { dataDir } of [plain, threaded])
    await installBundle(dataDir, shippedPath('models/next-visit-transformer'), NOW, async () => {});
  await until(() => [plain, threaded].every(({ logs }) => logs.join().includes('Changed a model')));
  const expected = await predict(plain);
  expect(expected).not.toEqual(before);
  expect(await predict(threaded)).toEqual(expected);
  await untilReady();
  expect(await counting(() => predict(threaded))).toEqual([expected, 1]);
});
