import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request as httpRequest, type ServerResponse } from 'node:http';
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import { parseConfig } from '../../src/platform/config.js';
import { officeChart } from '../server/charts.js';
import { expectOutcome, type Forechart, forechart, hookBody, mockServer } from '../server/harness.js';
import { CONFIG, EHR, jwks, OTHER_EHR } from '../worklist/site.js';
import { ehrOf, LIKELY, until } from './calls.js';

const MB = 2 ** 20;
const JSON_TYPE = { 'Content-Type': 'application/json' };

/** Hooks that wait for the FHIR server, until it is released. */
let waiting: ServerResponse[] = [];
const slow = await mockServer((_, response) => void waiting.push(response));
const release = () => waiting.splice(0).forEach((response) => response.end('{"resourceType":"Bundle"}'));
/** Each is another user's, so that they share no read. */
async function slowHook(server: Forechart) {
  const body = await server.prefetched(
    'likely-diagnoses',
    officeChart(),
    { userId: `Practitioner/${randomUUID()}` },
    { fhirServer: slow.url },
  );
  delete body.prefetch.claims;
  return body;
}
beforeEach(() => void (waiting = []));

const metricsOf = async ({ http }: Forechart) => (await http.get('/metrics').expect(200)).text;
const shows = (server: Forechart, line: string) => until(async () => (await metricsOf(server)).includes(`${line}\n`));

/** A request whose body has not come yet. */
function upload({ url }: Forechart, headers = {}) {
  const call = httpRequest(url + LIKELY, { method: 'POST', agent: false, headers: { ...JSON_TYPE, ...headers } });
  call.on('error', () => {}).flushHeaders();
  return call;
}

describe('with no clients', () => {
  let server: Forechart;
  beforeAll(async () => {
    const limits = { requestsInFlight: 6, megabytesInFlight: 50, requestsPerMinute: 1 };
    server = await forechart({ fhirServers: [slow.url], deadlineMs: 30_000, limits });
  });
  afterEach(async () => {
    await shows(server, 'forechart_requests_in_flight{lane="hooks"} 0');
    await shows(server, 'forechart_body_bytes_in_flight 0');
  });

  test("a request's id is in its answer and its log line, and is the proxy's if that is one", async () => {
    const id = randomUUID();
    const body = await server.prefetched('likely-diagnoses', officeChart());
    await server.post(LIKELY, body).set('X-Request-Id', id).expect('X-Request-Id', id);
    const { headers } = await server.http.get('/nowhere').set('X-Request-Id', 'Jane Doe');
    expect(headers['x-request-id']).toMatch(/^[-0-9a-f]{36}$/);
    expect(server.logs.slice(-2).map((line) => JSON.parse(line))).toMatchObject([
      { requestId: id, route: '/cds-services/:id', service: 'likely-diagnoses', status: 200, cards: 1 },
      { requestId: headers['x-request-id'], status: 404, problem: 'not-found' },
    ]);
  });

  test('the metrics count calls, and no caller can add a series', async () => {
    const stray = async () => {
      await server.http.get(`/${randomUUID()}`);
      await server.post(`/cds-services/${randomUUID()}`, {});
      return (await metricsOf(server)).match(/^forechart_\S+/gm);
    };
    expect(await stray()).toEqual(await stray());
    const text = await metricsOf(server);
    expect(text).toMatch(/^forechart_requests_total\{.*service="likely-diagnoses".*status="200".*\} 1$/m);
    expect(text).toMatch(/^forechart_cards_total\{service="likely-diagnoses"\} 1$/m);
    expect(text).toMatch(/^forechart_model_info\{task="next-visit",version=".+"\} 1$/m);
    expect(text).toMatch(/^forechart_ready 1$[^]*^process_resident_memory_bytes \d+$/m);
  });

  test('past the limit a hook gets a 503, while the probes answer', async () => {
    const bodies = [];
    while (bodies.length < 7) bodies.push(await slowHook(server));
    const calls = bodies.slice(1).map((body) => server.post(LIKELY, body).then(({ status }) => status));
    await until(() => waiting.length === 6);
    expectOutcome(await server.post(LIKELY, bodies[0]).expect('Retry-After', '1'), 503, /more work/);
    for (const path of ['/healthz', '/readyz']) await server.http.get(path).expect(200);
    release();
    expect(await Promise.all(calls)).toEqual(Array(6).fill(200));
  });

  test('callers that leave give their places back, pipelined or not', async () => {
    let requests = '';
    for (let count = 0; count < 3; count++) {
      const body = JSON.stringify(await slowHook(server));
      requests += `POST ${LIKELY} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
    }
    const socket = connect(Number(new URL(server.url).port), '127.0.0.1');
    socket.write(requests);
    await until(() => waiting.length === 3);
    socket.destroy();
    await until(() => server.logs.filter((line) => line.includes('"status":499')).length === 3);
    release();
  });

  test('large bodies are refused when there is no room, however they are sent, and small ones are not', async () => {
    const body = await server.prefetched('likely-diagnoses', officeChart());
    const large = JSON.stringify({ ...body, extension: { padding: 'x'.repeat(2 * MB) } });
    const zipped = () =>
      fetch(server.url + LIKELY, {
        method: 'POST',
        headers: { ...JSON_TYPE, 'Content-Encoding': 'gzip' },
        body: gzipSync(large),
      });
    const hog = upload(server, { 'Content-Length': 50 * MB });
    await shows(server, `forechart_body_bytes_in_flight ${50 * MB - 256 * 1024}`);

    for (const headers of [{ 'Content-Length': 2 * MB }, {}]) {
      const call = upload(server, headers);
      call.write(' '.repeat(0.55 * MB));
      expect((await once(call, 'response'))[0].statusCode).toBe(503);
      call.destroy();
    }
    expect((await zipped()).status).toBe(503);
    await server.post(LIKELY, body).expect(200);
    hog.destroy();
    await shows(server, 'forechart_body_bytes_in_flight 0');

    const broken = Array.from({ length: 5 }, () => upload(server, { 'Content-Encoding': 'gzip' }));
    await shows(server, 'forechart_requests_in_flight{lane="hooks"} 5');
    for (const call of broken) call.destroy();
    expect((await zipped()).status).toBe(200);
  });
});

test('requests that have queued for the CPU too long are refused', async () => {
  const server = await forechart({ limits: { queueMs: 1 } });
  const socket = connect(Number(new URL(server.url).port), '127.0.0.1').setEncoding('utf8');
  let answers = '';
  socket.on('data', (text) => (answers += text));
  socket.write('GET /cds-services HTTP/1.1\r\nHost: localhost\r\n\r\n'.repeat(200));
  await until(() => answers.match(/HTTP\/1.1 \d+/g)?.length === 200);
  socket.destroy();
  expect(answers).toMatch(/^HTTP\/1.1 200[^]*HTTP\/1.1 503/);
  await server.http.get('/cds-services').expect(200);
});

test('a drain fails readiness, finishes the calls under way, and cuts off those that outlast it', async () => {
  const drain = { delayMs: 1000, timeoutMs: 500 };
  const server = await forechart({ fhirServers: [slow.url], deadlineMs: 30_000, drain });
  const body = JSON.stringify(await slowHook(server));
  const call = fetch(server.url + LIKELY, { method: 'POST', headers: JSON_TYPE, body });
  const stuck = once(upload(server), 'error');
  await shows(server, 'forechart_requests_in_flight{lane="hooks"} 2');
  await until(() => waiting.length === 1);

  const closed = server.close();
  expectOutcome(await server.http.get('/readyz'), 503, /stopping/);
  await server.http.get('/healthz').expect(200);
  await until(() => server.http.get('/healthz').then(() => false, Boolean));
  release();
  const answer = await call;
  expect([answer.status, answer.headers.get('connection')]).toEqual([200, 'close']);
  await Promise.all([closed, stuck]);
  expect(server.rows('cards')).toHaveLength(1);
  expect(server.logs.join()).toContain('"unfinished":1');
});

describe('with clients', () => {
  let server: Forechart;
  beforeAll(async () => {
    server = await forechart({
      ...CONFIG,
      clients: [
        { issuer: EHR, jwks, requestsPerMinute: 2 },
        { issuer: OTHER_EHR, jwks },
      ],
      users: [{ ...CONFIG.users[0], signIn: { clientId: 'forechart' } }],
      limits: { signInsPerMinute: 2 },
      trustedProxies: ['127.0.0.0/8'],
    });
  });

  test('each client and tenant has its own allowance, which refused tokens do not use', async () => {
    const statusOf = async (claims = {}) => (await ehrOf(server.url, claims).call('/cds-services')).status;
    for (let call = 0; call < 3; call++) expect(await statusOf({ aud: 'elsewhere' })).toBe(401);
    expect([await statusOf(), await statusOf()]).toEqual([200, 200]);
    const refused = await ehrOf(server.url).call(LIKELY, hookBody('likely-diagnoses'));
    expectOutcome(refused, 429, /2 requests a minute/);
    expect(Number(refused.headers['retry-after'])).toBeGreaterThan(1);
    expect([await statusOf({ tenant: 'north' }), await statusOf({ iss: OTHER_EHR })]).toEqual([200, 200]);
  });

  test('sign-ins are limited by the address that the proxy saw', async () => {
    const statuses = [];
    for (const from of ['a, 192.0.2.1', 'b, 192.0.2.1', 'c, 192.0.2.1', '192.0.2.2']) {
      const path = statuses.length === 1 ? 'callback' : 'launch';
      statuses.push((await server.post(`/app/api/${path}`, {}).set('X-Forwarded-For', from)).status);
    }
    expect(statuses).toEqual([400, 400, 429, 400]);
  });

  test('the metrics are closed until the config has a token, and the probes are open', async () => {
    expectOutcome(await server.http.get('/metrics'), 403, /metrics.token/);
    await server.http.get('/readyz').expect(200, { status: 'ok' });
  });
});

test.each([
  [{ limits: { requestsInFlight: 0 } }, 'limits.requestsInFlight'],
  [{ limits: { megabytesInFlight: 10 } }, 'limits.megabytesInFlight'],
  [{ retentionDays: { cards: 0 } }, 'retentionDays.cards'],
  [{ retentionDays: { card: 30 } }, 'retentionDays: Unrecognized key: "card"'],
  [{ drain: { delayMs: '5s' } }, 'drain.delayMs'],
  [
    { clients: [{ issuer: 'ehr', jwks: { keys: [{ kty: 'EC', crv: 'P-256', x: 'AA', y: 'AA' }] } }] },
    'clients.0.jwks.keys.0: is not a whole public key',
  ],
  [{ trustedProxies: ['proxy'] }, 'trustedProxies.0'],
  [{ trustedProxies: ['0.0.0.0/0'] }, 'trustedProxies'],
])('%j is refused by its key', (config, key) => {
  expect(() => parseConfig(config)).toThrow(key);
});

test('a token that is not in the environment stops start-up', async () => {
  await expect(forechart({ metrics: { token: { env: 'FORECHART_TEST_UNSET' } } })).rejects.toThrow('metrics.token');
});
