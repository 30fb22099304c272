// One walk through every route, with a marker in the chart's names, ids and tokens.

import { Validator } from '@seriousme/openapi-schema-validator';
import { pino } from 'pino';
import request from 'supertest';
import { z } from 'zod';
import { parseConfig } from '../../src/platform/config.js';
import { framesOf } from '../../src/platform/failure.js';
import { closeNow, listen } from '../../src/server/listen.js';
import { openForechart } from '../../src/server/server.js';
import { begin, chartOf, ehrLaunch, startEhr } from '../app/site.js';
import {
  ago,
  bundle,
  claim,
  concept,
  condition,
  kidneyInjury,
  lab,
  NOW,
  officeChart,
  order,
  stayChart,
} from '../server/charts.js';
import { closeAfterAll, HOOK_OF, hookBody, scratchDir, type ServiceId } from '../server/harness.js';
import { CONFIG, EHR, jwks, PUBLIC_URL, roles, sign } from '../worklist/site.js';
import { clientToken, ehrOf, LIKELY, override } from './calls.js';

const MARK = 'ZqMarker';
const [patientId, encounterId] = [`${MARK}-p`, `${MARK}-stay`];
const context = { patientId, encounterId, userId: `Practitioner/${MARK}` };
const chart: any[] = JSON.parse(
  JSON.stringify([
    ...stayChart(...kidneyInjury(), claim(['J18.9'])),
    ...officeChart().slice(1),
    condition('', ago(9), { code: { ...concept(`urn:${MARK}`, MARK), text: MARK } }),
    lab('2160-0', 1, MARK, ago(400)),
    lab(MARK, 1, '%', MARK),
    order(MARK, ago(3)),
    order(undefined, ago(3), { medicationReference: { reference: `Medication/${MARK}` } }),
  ]).replace(/("id":"|"reference":"(?:Patient|Encounter)\/)/g, `$1${MARK}-`),
);
Object.assign(chart[0], { name: [{ family: MARK }], identifier: [{ value: MARK }] });

const logs: string[] = [];
const errors: string[] = [];
const answered = new Set<string>();
let url: string, spec: any, routes: any[];
let ehr: Awaited<ReturnType<typeof startEhr>>;

const resolved = (schema: any) => (schema.$ref ? spec.components.schemas[schema.$ref.split('/').at(-1)] : schema);
const expectFit = (schema: any, value: unknown) =>
  expect(z.fromJSONSchema(resolved(schema)).safeParse(value).error?.issues).toBeUndefined();

/** Calls an operation, and holds the request and the answer against the description. */
async function call(operation: string, token = '', { ids = [] as string[], query = '', body = undefined as any } = {}) {
  const [method, template] = operation.split(' ') as [string, string];
  const path = template.replace(/\{\w+\}/g, () => ids.shift()!);
  const { requestBody, responses, parameters, security } = spec.paths[template][method.toLowerCase()];
  const bearer = token === 'client' ? await clientToken(path, { jti: MARK + Math.random(), tenant: MARK }) : token;
  const send = () =>
    method === 'GET'
      ? request(url).get(path + query)
      : request(url)
          .post(path + query)
          .send(body);
  const answer = await send().auth(bearer, { type: 'bearer' }).set('X-Request-Id', MARK);

  const { content } = responses[answer.status] ?? spec.components.responses.Problem;
  expect([operation, ...Object.keys(content)]).toEqual([operation, answer.type]);
  expectFit(content[answer.type].schema, answer.type.startsWith('text') ? answer.text : answer.body);
  if (!answer.ok) errors.push(answer.text);
  else {
    if (body) expectFit((Object.values(requestBody.content)[0] as any).schema, body);
    for (const name of new URLSearchParams(query).keys())
      expect(parameters).toContainEqual(expect.objectContaining({ name }));
    if (!answered.has(operation)) expect((await send()).status === 401).toBe(security.length > 0);
    answered.add(operation);
  }
  return answer;
}

beforeAll(async () => {
  ehr = await startEhr([chartOf(chart)]);
  ehr.redirectUris.push(`${PUBLIC_URL}/app/callback`);
  const config = parseConfig({
    ...CONFIG,
    clients: [{ issuer: EHR, jwks, fhirServers: [ehr.url] }],
    users: [{ ...CONFIG.users[0], roles }],
    smart: [{ fhirServer: ehr.url, issuer: ehr.authority.issuer, clientId: 'forechart', client: EHR }],
    metrics: { token: `${MARK}-scraper` },
  });
  const logger = pino({}, { write: (line) => logs.push(line) });
  const forechart = closeAfterAll(await openForechart({ config, dataDir: scratchDir(), clock: () => NOW, logger }));
  const listening = await listen(0, '127.0.0.1', forechart.handler);
  closeAfterAll({ close: () => closeNow(listening.server) });
  url = listening.url;
  routes = (forechart.handler as any).router.stack.flatMap(({ route }: any) => route ?? []);
  spec = (await request(url).get('/openapi.json').expect(200)).body;
});

const described = () =>
  Object.entries<object>(spec.paths)
    .flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`))
    .sort();

test('the description is valid OpenAPI, and has exactly the routes that the server has', async () => {
  expect(await new Validator().validate(structuredClone(spec))).toEqual({ valid: true });
  const real = routes
    .filter(({ path }) => !(path instanceof RegExp))
    .map(
      ({ path, methods }) => `${Object.keys(methods)[0]!.toUpperCase()} ${[path].flat()[0].replace(/:(\w+)/g, '{$1}')}`,
    );
  expect(described()).toEqual(real.sort());
});

test('every operation answers as it is described', async () => {
  for (const path of ['/healthz', '/readyz', '/openapi.json', '/app/jwks.json', '/app/api/providers'])
    await call(`GET ${path}`);
  await call('GET /metrics', `${MARK}-scraper`);
  await call('GET /cds-services', 'client');
  for (const id of Object.keys(HOOK_OF) as ServiceId[]) {
    const body = await ehrOf(url).prefetched(id, chart, context);
    const { cards } = (await call('POST /cds-services/{id}', 'client', { ids: [id], body })).body;
    if (cards[0])
      await call('POST /cds-services/{id}/feedback', 'client', { ids: [id], body: override(cards[0].uuid, MARK) });
  }
  await call('POST /fhir/$predict', 'client', {
    query: `?task=code-audit&encounter=${encounterId}`,
    body: bundle(chart),
  });

  const staff = await sign({ sub: MARK, name: MARK, roles: ['coder', 'manager', 'privacy'] });
  for (const path of ['me', 'filters', 'findings.csv', 'acceptance', 'access-log'])
    await call(`GET /worklist/${path}`, staff);
  for (const path of ['icd10cm', 'models', 'drift', 'usage']) await call(`GET /app/api/${path}`, staff);
  const [{ id, version }] = (await call('GET /worklist/findings', staff, { query: `?patient=${patientId}` })).body
    .findings;
  await call('GET /worklist/findings/{id}', staff, { ids: [id] });
  await call('POST /worklist/findings/{id}/decision', staff, {
    ids: [id],
    body: { action: 'reject', version, reason: MARK },
  });
  const review = (await call('POST /worklist/reviews', staff, { body: { title: MARK, codes: ['N17'] } })).body.id;
  const reviewer = await sign({ roles: ['reviewer'] });
  await call('GET /worklist/reviews', reviewer);
  const { cases } = (await call('GET /worklist/reviews/{id}/cases', reviewer, { ids: [review] })).body;
  const verdict = { ids: [review, cases[0].id], body: { present: true, confidence: 'high' } };
  await call('POST /worklist/reviews/{id}/cases/{caseId}/verdict', reviewer, verdict);
  await call('POST /worklist/reviews/{id}/close', staff, { ids: [review] });
  await call('GET /worklist/reviews/{id}/report', staff, { ids: [review] });

  await call('POST /app/api/launch', '', { body: ehrLaunch(ehr, { patientId }) });
  const { callback } = await begin(url, ehrLaunch(ehr, { patientId }));
  const { token } = (await call('POST /app/api/callback', '', { body: callback })).body;
  ehr.secrets.push(token);
  for (const path of ['session', 'patient', 'patient/history']) await call(`GET /app/api/${path}`, token);
  await call('GET /app/api/patient/resources/{type}/{id}', token, { ids: ['Patient', patientId] });
  expect(errors).toEqual([]);
  await call('GET /app/api/patient/resources/{type}/{id}', token, { ids: ['Condition', MARK] });
  await call('GET /app/api/patient', token, { query: `?encounter=${MARK}` });
  await call('POST /app/api/sign-out', token);
  expect([...answered].sort()).toEqual(described());
});

test('the marker is in no log, metric or error message', async () => {
  const hook = (body: object, id = 'code-audit') => call('POST /cds-services/{id}', 'client', { ids: [id], body });
  const good = await ehrOf(url).prefetched('code-audit', chart, context);
  await hook(good, MARK);
  await hook({ ...good, hook: MARK });
  await hook({ ...good, prefetch: { ...good.prefetch, [MARK]: 1 } });
  await call('GET /worklist/findings', await sign({ roles: ['coder'] }), { query: `?patient%3D${MARK}` });
  for (const key of Object.keys(context))
    for (const value of [`${MARK}-other`, `${MARK} ?`]) await hook({ ...good, context: { ...context, [key]: value } });
  const outcome = { resourceType: 'OperationOutcome', issue: [{ severity: 'error', code: MARK, diagnostics: MARK }] };
  for (const conditions of [MARK, outcome]) await hook({ ...good, prefetch: { ...good.prefetch, conditions } });

  const reading = hookBody('code-audit', context, { fhirServer: ehr.url, fhirAuthorization: { access_token: MARK } });
  await hook({ ...reading, fhirServer: `${ehr.url}/${MARK}` });
  await hook({ ...reading, fhirAuthorization: { access_token: `${MARK}\n` } });
  const answers: [number, unknown][] = [
    [500, outcome],
    [200, `<p>${MARK}`],
    [302, ''],
    [200, bundle([outcome], { link: [{ relation: 'next', url: `/${MARK}` }] })],
  ];
  for (const [status, body] of answers) {
    ehr.intercept = (_, response) => void response.status(status).location(`/${MARK}`).send(body);
    await hook(reading);
    await hook({ ...reading, prefetch: { ...good.prefetch, labs: undefined } });
  }
  ehr.reset();

  for (const query of [`?task=${MARK}`, `?task=code-audit&at=${MARK}`, `?task=code-audit&encounter=${MARK}`])
    await call('POST /fhir/$predict', 'client', { query, body: bundle(chart) });
  for (const body of [chart[0], bundle(chart.slice(1)), bundle([...chart, { ...chart[0], id: MARK }])])
    await call('POST /fhir/$predict', 'client', { query: '?task=next-visit', body });
  const part = (json: object) => Buffer.from(JSON.stringify(json)).toString('base64url');
  const [, claims, signature] = (await clientToken('/cds-services')).split('.');
  const headers = [{ alg: MARK }, { alg: 'ES256', kid: MARK }, { alg: 'ES256', crit: [MARK], [MARK]: 1 }];
  const tokens = [
    MARK,
    await sign({ iss: MARK }),
    ...headers.map((header) => `${part(header)}.${claims}.${signature}`),
  ];
  for (const token of tokens)
    for (const path of ['/cds-services', '/worklist/me', '/app/api/session', '/metrics'])
      expect((await call(`GET ${path}`, token)).status).toBe(401);
  await call('GET /worklist/findings/{id}', await sign({ roles: ['coder'] }), { ids: [MARK] });
  await call('POST /app/api/launch', '', { body: { iss: MARK, launch: MARK } });
  const { callback } = await begin(url, ehrLaunch(ehr, { patientId }));
  await call('POST /app/api/callback', '', { body: { ...callback, error: MARK } });
  const raw = request(url)
    .post(LIKELY)
    .auth(await clientToken(LIKELY), { type: 'bearer' });
  errors.push((await raw.type('json').send(`{"name": ${MARK}}`).expect(400)).text);
  errors.push((await request(url).get(`/app/${MARK}/%E0%${MARK}`)).text);

  const metrics = (await call('GET /metrics', `${MARK}-scraper`)).text;
  expect([errors.length > 45, logs.length > errors.length, metrics.includes('unread_total{')]).toEqual([
    true,
    true,
    true,
  ]);
  const secrets = [MARK, 'eyJ', ...ehr.secrets];
  const lines = [...logs, ...errors, ...metrics.split('\n')];
  expect(lines.filter((line) => secrets.some((secret) => line.toLowerCase().includes(secret.toLowerCase())))).toEqual(
    [],
  );
});

test("an unforeseen error's message is not logged, even where it looks like a stack", () => {
  const frames = framesOf(new Error(`Bad note:\n    at ${MARK}'s home`));
  expect(frames[0]).toContain('whole-api.test');
  expect(frames.join()).not.toContain(MARK);
});
