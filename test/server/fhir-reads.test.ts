import type { IncomingMessage, ServerResponse } from 'node:http';
import { startFhirServer } from '../demo/open-server.js';
import { ago, at, bundle, condition, kidneyInjury, lab, officeChart, order, stayChart } from './charts.js';
import {
  closeAfterAll,
  expectOutcome,
  type Forechart,
  forechart,
  hookBody,
  mockServer,
  withoutUuids,
} from './harness.js';

const TOKEN = 'secret-access-token';
const chart = [
  ...stayChart(...kidneyInjury()),
  ...officeChart().slice(1),
  lab('4548-4', 8.4, '%', ago(4), at('stay')),
  order(undefined, ago(3), { ...at('stay'), medicationReference: { reference: 'Medication/mix' } }),
  { resourceType: 'Medication', id: 'mix', ingredient: [{ itemReference: { reference: 'Medication/part' } }] },
  { resourceType: 'Medication', id: 'part', code: { text: 'Glipizide 5 MG Oral Tablet' } },
];

type Fault = (request: IncomingMessage, response: ServerResponse) => unknown;
let faults: [RegExp, Fault][] = [];
let server: Forechart;
let ehr: Awaited<ReturnType<typeof mockServer>>;
let elsewhere: typeof ehr;

beforeAll(async () => {
  const real = closeAfterAll(await startFhirServer(chart, { pageSize: 2 }));
  const origin = new URL(real.url).origin;
  ehr = await mockServer(async (request, response) => {
    const fault = faults.find(([pattern]) => pattern.test(request.url!))?.[1];
    if (fault && fault(request, response) !== 'pass') return;
    const answer = await fetch(origin + request.url);
    response.writeHead(answer.status).end((await answer.text()).replaceAll(origin, ehr.url));
  });
  elsewhere = await mockServer((_, response) => response.end(JSON.stringify(bundle([]))));
  server = await forechart({ fhirServers: [`${ehr.url}/fhir`, elsewhere.url], deadlineMs: 2000 });
});
beforeEach(() => {
  faults = [];
  ehr.requests.length = 0;
});

const access = () => ({
  fhirServer: `${ehr.url}/fhir/`,
  fhirAuthorization: { access_token: TOKEN, token_type: 'Bearer' },
});
const audit = () => server.answer('code-audit', hookBody('code-audit', {}, access()));
const json =
  (body: object): Fault =>
  (_, response) =>
    response.end(JSON.stringify(body));
const status =
  (code: number, headers = {}): Fault =>
  (_, response) =>
    response.writeHead(code, headers).end();
const nextLink = (url: string) => bundle([], { link: [{ relation: 'next', url }] });

test.each(['code-audit', 'likely-diagnoses'] as const)(
  '%s gives the same cards by reads as by prefetch',
  async (id) => {
    const read = await server.answer(id, hookBody(id, {}, access()));
    expect(read.length).toBeGreaterThan(0);
    expect(JSON.stringify(read)).not.toMatch(/Could not read/);
    expect(ehr.requests.every(({ authorization }) => authorization === `Bearer ${TOKEN}`)).toBe(true);

    ehr.requests.length = 0;
    expect(withoutUuids(await server.cards(id, chart, {}, access()))).toEqual(withoutUuids(read));
    expect(ehr.requests.map(({ url }) => url)).toEqual(['/fhir/Medication/mix', '/fhir/Medication/part']);
  },
);

test('it follows a prefetched first page, and reads only the keys that are missing', async () => {
  const body = await server.prefetched('code-audit', chart, {}, access());
  body.prefetch.labs = await (await fetch(`${ehr.url}/fhir/Observation?patient=p&category=laboratory`)).json();
  delete body.prefetch.claims;
  ehr.requests.length = 0;
  const cards = await server.answer('code-audit', body);
  expect(new Set(ehr.requests.map(({ url }) => url.split(/[/?]/)[2]))).toEqual(
    new Set(['Observation', 'Claim', 'Medication']),
  );
  expect(withoutUuids(cards)).toEqual(withoutUuids(await audit()));
});

test('it waits out a 429 and follows a redirect within the server', async () => {
  const expected = withoutUuids(await audit());
  let throttled = 0;
  faults = [
    [
      /laboratory/,
      (request, response) => (throttled++ < 2 ? status(429, { 'Retry-After': '0' })(request, response) : 'pass'),
    ],
    [/Patient\/p$/, status(302, { Location: '/fhir/Patient/p?moved' })],
  ];
  expect(withoutUuids(await audit())).toEqual(expected);
});

describe('when the labs cannot be read, the audit says so', () => {
  test.each<[string, () => Fault, RegExp]>([
    ['an error', () => status(500), /answered 500/],
    ['throttling past the deadline', () => status(429, { 'Retry-After': '3600' }), /answered 429/],
    ['silence', () => () => {}, /did not answer in time/],
    ['a body that stalls', () => (_, response) => response.write('{"resourceType":'), /did not answer in time/],
    ['a cut connection', () => (request) => request.destroy(), /connection failed/],
    [
      'a body that is cut short',
      () => (request, response) =>
        response.writeHead(200, { 'Content-Length': 900 }).write('{"resourceType":', () => request.destroy()),
      /connection failed/,
    ],
    [
      'half of the JSON',
      () => (_, response) => response.end('{"resourceType":"Bundle","entry":['),
      /did not send JSON/,
    ],
    ['redirects in a loop', () => status(302, { Location: '/fhir/Observation?laboratory' }), /answered 302/],
    ['HTML', () => (_, response) => response.end('<html>Sign in</html>'), /did not send JSON/],
    ['other JSON', () => json({ ok: true }), /did not send FHIR/],
    ['pages in a loop', () => json(nextLink(`${ehr.url}/fhir/Observation?laboratory`)), /loop/],
    ['a next link to another server', () => json(nextLink(`${elsewhere.url}/page`)), /outside its base URL/],
    ['a next link beside the base', () => json(nextLink(`${ehr.url}/fhir2/page`)), /outside its base URL/],
    ['a redirect to another server', () => status(307, { Location: `${elsewhere.url}/page` }), /outside its base URL/],
    [
      "another patient's results",
      () => json(bundle(kidneyInjury({ subject: { reference: 'Patient/q' } }))),
      /another patient's records/,
    ],
  ])('%s', async (_, fault, cause) => {
    faults = [[/laboratory/, fault()]];
    const cards = await audit();
    expect(cards.map(({ summary }) => summary).join()).not.toMatch(/N17/);
    expect(cards.at(-1).detail).toMatch(/Not assessed.*acute kidney injury/);
    expect(cards.at(-1).detail).toMatch(cause);
    expect(elsewhere.requests).toEqual([]);
  });
});

test('with half of the diagnoses, nothing is called missing or new', async () => {
  faults = [
    [/Condition/, json({ ...nextLink('Broken'), entry: bundle([condition('E11.9', ago(30))]).entry })],
    [/Broken/, status(500)],
  ];
  expect((await audit()).map(({ summary }) => summary)).toEqual([expect.stringMatching(/incomplete/)]);
  const [card] = await server.answer('likely-diagnoses', hookBody('likely-diagnoses', {}, access()));
  expect(card.detail).toMatch(/E11/);
  expect(card.detail).not.toMatch(/\*\*New|\d%/);
});

test('a Medication that cannot be read is disclosed', async () => {
  faults = [[/Medication\/part/, status(404)]];
  expect((await audit())[0].detail).toMatch(/Could not read: a Medication/);
});

test('a server that is down, or not in the config, is a 412', async () => {
  const call = (more: object) => server.post('/cds-services/code-audit', hookBody('code-audit', {}, more));
  faults = [[/./, status(503)]];
  expectOutcome(await call(access()), 412, /answered 503/);
  ehr.requests.length = 0;
  expectOutcome(await call({ fhirServer: `${ehr.url}/other` }), 412, /not in the config/);
  expect(ehr.requests.filter(({ url }) => url.startsWith('/other'))).toEqual([]);
});

test('opening a chart in an unfinished encounter costs the audit one read', async () => {
  const body = hookBody('code-audit', { encounterId: 'today' }, { ...access(), hook: 'patient-view' });
  expect(await server.answer('code-audit', body)).toEqual([]);
  expect(ehr.requests.map(({ url }) => url)).toEqual(['/fhir/Encounter/today']);
});

test('neither the token nor the chart reaches the log', () => {
  expect(server.logs.length).toBeGreaterThan(10);
  expect(server.logs.join()).not.toMatch(new RegExp(`${TOKEN}|Practitioner|stay|N17|E11`));
});

describe('services that are called together', () => {
  const IDS = ['likely-diagnoses', 'onset-risk', 'early-warning'] as const;
  const patientReads = () => ehr.requests.filter(({ url }) => url === '/fhir/Patient/p').length;
  /** The first page waits, so that the calls surely overlap. */
  const slowly = () =>
    faults.push([/Patient\/p/, (_, response) => setTimeout(() => response.end(JSON.stringify(chart[0])), 300)]);

  test('read each URL once, give the cards that they give alone, and keep nothing', async () => {
    const call = (id) => server.answer(id, hookBody(id, {}, access()));
    const alone = [];
    for (const id of IDS) alone.push(withoutUuids(await call(id)));
    expect(patientReads()).toBe(IDS.length);

    ehr.requests.length = 0;
    slowly();
    expect((await Promise.all(IDS.map(call))).map(withoutUuids)).toEqual(alone);
    const urls = ehr.requests.map(({ url }) => url);
    expect(urls).toEqual([...new Set(urls)]);
  });

  test('share nothing between users or tokens', async () => {
    slowly();
    const fhirAuthorization = { access_token: 'another', token_type: 'Bearer' };
    const bodies = [
      hookBody('onset-risk', {}, access()),
      hookBody('onset-risk', { userId: 'Practitioner/another' }, access()),
      hookBody('onset-risk', {}, { ...access(), fhirAuthorization }),
    ];
    await Promise.all(bodies.map((body) => server.answer('onset-risk', body)));
    expect(patientReads()).toBe(bodies.length);
  });
});
