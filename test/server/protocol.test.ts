import fc from 'fast-check';
import { ago, bundle, condition, officeChart, patient } from './charts.js';
import { expectOutcome, type Forechart, forechart, hookBody } from './harness.js';

const LIKELY = '/cds-services/likely-diagnoses';
let server: Forechart;
beforeAll(async () => {
  server = await forechart({ corsOrigins: ['https://app.example.org'] });
});

test('discovery lists each service under each of its hooks', async () => {
  const { body } = await server.http.get('/cds-services').expect(200);
  expect(body.services.map(({ id, hook }: any) => `${id} ${hook}`).sort()).toEqual([
    'code-audit encounter-discharge',
    'code-audit patient-view',
    'early-warning patient-view',
    'likely-diagnoses encounter-start',
    'likely-diagnoses patient-view',
    'onset-risk patient-view',
  ]);
  for (const service of body.services) expect(service.prefetch.patient).toBe('Patient/{{context.patientId}}');
  await server.http.get('/healthz').expect(200);
});

test('it does not ask for data that the model ignores', async () => {
  const { prefetch } = await server.prefetched('likely-diagnoses', officeChart());
  expect(Object.keys(prefetch)).toContain('conditions');
  expect(Object.keys(prefetch)).not.toContain('coverage');
});

describe('bad input', () => {
  const body = (context = {}, more = {}) => hookBody('likely-diagnoses', context, more);
  test.each([
    ['a wrong hook', body({}, { hook: 'order-sign' }), /hook: likely-diagnoses answers only/],
    ['no hookInstance', body({}, { hookInstance: undefined }), /hookInstance: is missing/],
    ['no context', body({}, { context: undefined }), /context: is missing/],
    ['no patientId', body({ patientId: undefined }), /context.patientId: is missing/],
    ['no userId', body({ userId: undefined }), /context.userId: is missing/],
    ['no encounter for encounter-start', body({ encounterId: undefined }, { hook: 'encounter-start' }), /encounterId/],
    ['an id that is a path', body({ patientId: '../Group/1' }), /patientId: must be a bare FHIR id/],
    ['a token with no server', body({}, { fhirAuthorization: { access_token: 't' } }), /fhirServer: is needed/],
    ['prefetch that is no FHIR', body({}, { prefetch: { patient: 'Ann' } }), /prefetch.patient is neither/],
    ['another Patient', body({}, { prefetch: { patient: patient({ id: 'q' }) } }), /another patient/],
    ['an array', [], /expected object/],
  ])('%s is a 400', async (_, sent, cause) => expectOutcome(await server.post(LIKELY, sent), 400, cause));

  test.each(['Patient/q', 'https://ehr.example.org/fhir/Patient/q/_history/2', 'urn:uuid:q'])(
    'a resource of %s is a 400',
    async (reference) => {
      const sent = await server.prefetched('likely-diagnoses', officeChart());
      sent.prefetch.conditions = bundle([condition('I10', ago(3), { subject: { reference } })]);
      expectOutcome(await server.post(LIKELY, sent), 400, /prefetch.conditions holds a resource of another patient/);
    },
  );

  test('malformed JSON is not quoted back or logged', async () => {
    const response = await server.http.post(LIKELY).type('json').send('{"name": Secretson}');
    expectOutcome(response, 400, /not a valid JSON/);
    expect(response.text + server.logs.join()).not.toContain('Secretson');
  });

  test('size, type and route', async () => {
    const padded = (megabytes: number) => server.post(LIKELY, body({}, { pad: 'x'.repeat(megabytes * 2 ** 20) }));
    expectOutcome(await padded(51), 413, /50 MB/);
    expectOutcome(await padded(49), 412, /patient/);
    expectOutcome(await server.http.post(LIKELY).type('text').send('{}'), 415, /Content-Type/);
    const typed = (type: string, text: string) => server.http.post(LIKELY).set('Content-Type', type).send(text);
    expectOutcome(await typed('application/json; charset=utf-16', '{}'), 415, /UTF-8/);
    expectOutcome(
      await typed('application/fhir+json; fhirVersion=4.0; charset="UTF8"', '\uFEFF{}'),
      400,
      /hook: is missing/,
    );
    expect([400, 415]).toContain((await typed('application/json\u00a0', '{}')).status);
    expectOutcome(await server.http.post(LIKELY), 400, /no body/);
    expectOutcome(await server.post('/cds-services/constructor', body()), 404, /No such service/);
    expectOutcome(await server.post('/cds-services/%E0', body()), 400, /URL/);
    expectOutcome(await server.http.get('/'), 404, /No such route/);
  });

  test('junk anywhere in a request never gives a 500', async () => {
    const valid = await server.prefetched('likely-diagnoses', officeChart());
    const keys = ['hook', 'hookInstance', 'context', 'prefetch', 'fhirServer', 'fhirAuthorization', 'extension'];
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...keys), fc.jsonValue(), async (key, junk) => {
        expect([200, 400, 412]).toContain((await server.post(LIKELY, { ...valid, [key]: junk })).status);
      }),
      { seed: 1, numRuns: 100 },
    );
  });
});

describe('prefetch, key by key', () => {
  const send = async (changes: object) => {
    const sent = await server.prefetched('likely-diagnoses', officeChart());
    return server.post(LIKELY, { ...sent, prefetch: { ...sent.prefetch, ...changes } });
  };
  const outcome = (severity: string, code?: string) => ({
    resourceType: 'OperationOutcome',
    issue: [{ severity, code: 'processing', details: { coding: [{ code }] } }],
  });

  test('encounters that cannot be read are disclosed', async () => {
    expect((await send({ encounters: outcome('error') })).body.cards[0].detail).toMatch(/Could not read: encounters/);
  });

  test('required data that cannot be had is a 412', async () => {
    expectOutcome(await send({ conditions: undefined }), 412, /"conditions".*names no FHIR server/);
    expectOutcome(await send({ conditions: outcome('error') }), 412, /"conditions".*query failed/);
    expectOutcome(await send({ conditions: patient() }), 412, /"conditions".*no Condition among/);
    expectOutcome(await send({ patient: null }), 412, /"patient"/);
  });

  test.each([
    ['null', null],
    ['a Bundle with no entry', { resourceType: 'Bundle', type: 'searchset' }],
    ['a notice', bundle([outcome('information')])],
    ["Epic's empty search", bundle([outcome('warning', '4101')])],
  ])('%s means none', async (_, medicationRequests) => {
    const [card] = (await send({ medicationRequests })).body.cards;
    expect(card.detail).toMatch(/\d%/);
    expect(card.detail).not.toMatch(/Could not read/);
  });

  test.each([
    ['a missing key', undefined],
    ['an OperationOutcome', outcome('error')],
    ['a warning among the entries', bundle([outcome('warning', '4119')])],
    ['a first page', bundle([], { link: [{ relation: 'next', url: 'https://ehr.example.org/page2' }] })],
    ['fewer entries than the total', bundle([], { total: 3 })],
  ])('%s means unknown', async (_, medicationRequests) => {
    const [card] = (await send({ medicationRequests })).body.cards;
    expect(card.summary).toMatch(/incomplete chart/);
    expect(card.detail).toMatch(/Could not read: medication requests/);
    expect(card.summary + card.detail).not.toMatch(/\d%/);
  });
});

describe('with no clients', () => {
  test.each([
    ['Host', 'cds.example.org'],
    ['Host', '127.0.0.1.example.org'],
    ['X-Forwarded-For', '192.0.2.1'],
    ['Forwarded', 'for=192.0.2.1'],
  ])('%s: %s is refused', async (name, value) => {
    expectOutcome(await server.http.get('/cds-services').set(name, value), 403, /Add "clients"/);
  });

  test('CORS is for listed origins and this machine, on errors too', async () => {
    const preflight = (origin: string) =>
      server.http.options(LIKELY).set({ Origin: origin, 'Access-Control-Request-Method': 'POST' }).expect(204);
    for (const origin of ['https://app.example.org', 'http://localhost:8080']) {
      expect((await preflight(origin)).headers).toMatchObject({
        'access-control-allow-origin': origin,
        'access-control-allow-headers': 'Authorization,Content-Type',
      });
      await server.post(LIKELY, {}).set('Origin', origin).expect(400).expect('Access-Control-Allow-Origin', origin);
    }
    expect((await preflight('https://other.example.org')).headers['access-control-allow-origin']).toBeUndefined();
  });
});
