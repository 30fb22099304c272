import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { findUser } from '../../src/demo/auth/users.js';
import { parseConfig } from '../../src/platform/config.js';
import { loadProviders } from '../../src/server/smart/providers.js';
import { Store } from '../../src/store/store.js';
import { prefetchFor } from '../../src/demo/prefetch.js';
import { NOW, officeChart } from '../server/charts.js';
import { closeAfterAll, expectOutcome, forechart, hookBody, mockServer, scratchDir } from '../server/harness.js';
import { audit, AUDIENCE, jwks, sign } from '../worklist/site.js';
import { begin, chartOf, type Ehr, ehrLaunch, expectProblem, finish, ROLES, signIn, startEhr, userOf } from './site.js';

const PUBLIC_URL = 'https://cds.example.org/prefix';
const SECRET = 'p@ss word:1';
const MINUTE = 60_000;
const time = { now: NOW };
const start = () => startEhr([chartOf(officeChart())], time);
const [ehr, other, bySecret, byKey, stray] = await Promise.all(Array.from({ length: 5 }, start));
const pem = generateKeyPairSync('ec', { namedCurve: 'P-384' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
process.env.TEST_APP_KEY = pem as string;

const entry = ({ url }: Ehr, client: string, more = {}) => ({
  fhirServer: url,
  clientId: 'forechart',
  client,
  roles: ROLES,
  ...more,
});
const CONFIG = {
  publicUrl: PUBLIC_URL,
  clients: ['a', 'b', 'c'].map((issuer) => ({ issuer, jwks })),
  smart: [
    entry(ehr, 'a', {
      frameAncestors: ['https://ehr.example.org/x'],
      roles: { ...ROLES, manager: { subjects: ['Practitioner/manager'] } },
    }),
    entry(other, 'b'),
    entry(bySecret, 'b', { clientSecret: SECRET }),
    entry(byKey, 'b', { privateKey: { env: 'TEST_APP_KEY' } }),
    entry(stray, 'b'),
  ],
  users: [
    {
      issuer: ehr.origin,
      audience: AUDIENCE,
      roles: ROLES,
      clients: [{ issuer: 'a' }],
      signIn: { clientId: 'forechart' },
    },
  ],
};
const webDir = scratchDir();
const server = await forechart(CONFIG, { clock: () => time.now, webDir });
const { url } = server;
for (const each of [ehr, other, bySecret, byKey]) each.redirectUris.push(`${PUBLIC_URL}/app/callback`);
const launch = (context = {}, at = ehr) => signIn(url, ehrLaunch(at, context));
const attempt = async (body: object = ehrLaunch(ehr)) => finish(url, (await begin(url, body)).callback);
const staff = (loginHint: string) => signIn(url, { kind: 'oidc', iss: ehr.origin, loginHint });
const refreshes = () => ehr.grants.filter(({ grant_type }) => grant_type === 'refresh_token');

beforeEach(() => ehr.reset());

async function cardsFrom(iss: string): Promise<any[]> {
  const path = '/cds-services/likely-diagnoses';
  const iat = time.now / 1000;
  const token = await sign({ iss, aud: PUBLIC_URL + path, iat, exp: iat + 60, jti: randomUUID() });
  const body = hookBody('likely-diagnoses');
  const templates = { patient: 'Patient/p', conditions: 'Condition?patient=p' };
  const prefetch = prefetchFor(officeChart(), templates, {});
  return (
    await server
      .post(path, { ...body, prefetch })
      .auth(token, { type: 'bearer' })
      .expect(200)
  ).body.cards;
}

describe('a launch', () => {
  test('from the EHR uses PKCE, and leaves the tokens out of the browser, the database and the log', async () => {
    const user = await launch({ encounterId: 'today' });
    expect(user.asked).toMatchObject({
      aud: ehr.url,
      code_challenge_method: 'S256',
      redirect_uri: `${PUBLIC_URL}/app/callback`,
    });
    expect(user.asked.scope).toMatch(/^openid fhirUser launch online_access .*patient\/Condition\.rs/);
    expect(user.session).toMatchObject({
      patientId: 'p',
      encounterId: 'today',
      fhirUser: 'Practitioner/physician',
      user: { roles: ['analyst'] },
    });
    const response = await user.get('/app/api/patient').expect(200);
    expect(response.headers['set-cookie']).toBeUndefined();
    const stored = JSON.stringify([server.rows('sessions'), server.logs]);
    for (const secret of ehr.secrets)
      expect(stored + response.text + JSON.stringify(user.session)).not.toContain(secret);
    expect(stored).not.toMatch(new RegExp(`${user.token}|physician`));
  });

  test('that is standalone asks for a patient, or for none', async () => {
    const user = await signIn(url, { iss: `${ehr.url}/` }, '&patient=p');
    expect([user.asked.launch, (await user.page()).patient.id]).toEqual([undefined, 'p']);
    expect(user.asked.scope).toMatch(/^openid fhirUser launch\/patient offline_access patient\//);
    const manager = await signIn(url, { iss: ehr.url, withPatient: false, loginHint: 'manager' });
    expect([manager.asked.scope, manager.session.user.roles]).toEqual(['openid fhirUser', ['manager']]);
    expectProblem(await manager.get('/app/api/patient'), 403, 'no-patient');
  });

  test('asks a server without permission-v2 for v1 scopes', async () => {
    other.rewrite = (body) => (body.capabilities ? { ...body, capabilities: ['launch-ehr'] } : body);
    const user = await launch({}, other);
    expect(user.asked.scope).toContain('patient/Condition.read');
    expect((await user.page()).unread).toEqual([]);
  });

  test('of a confidential client proves who it is, with a secret or a published key', async () => {
    for (const each of [bySecret, byKey]) {
      each.intercept = ({ body }, _response, next) => (body && (body.client_id = 'forechart'), next());
      await launch({}, each);
    }
    expect(atob(bySecret.grants[0].authorization.replace('Basic ', ''))).toBe('forechart:p%40ss%20word%3A1');
    const { body: keys } = await server.http.get('/app/jwks.json');
    expect(keys.keys).toEqual([expect.not.objectContaining({ d: expect.anything() })]);
    const expected = { issuer: 'forechart', subject: 'forechart', audience: `${byKey.origin}/auth/token`, typ: 'JWT' };
    const options = {
      ...expected,
      algorithms: ['ES384'],
      requiredClaims: ['jti', 'exp'],
      currentDate: new Date(time.now),
    };
    await jwtVerify(byKey.grants[0].client_assertion, createLocalJWKSet(keys), options);
  });

  test('calls no server that the config does not name', async () => {
    const elsewhere = await mockServer((_, response) => response.end('{}'));
    expectProblem(await server.post('/app/api/launch', { iss: elsewhere.url, launch: 'x' }), 400, 'unknown-issuer');
    stray.rewrite = (body) => ({ ...body, token_endpoint: `${elsewhere.url}/token` });
    expectOutcome(await server.post('/app/api/launch', ehrLaunch(stray)), 502, /token_endpoint is on an origin/);
    ehr.intercept = ({ path }, response, next) =>
      path === '/auth/token' ? response.redirect(307, elsewhere.url) : next();
    expectProblem(await attempt(), 502, 'ehr-unavailable');
    expect(elsewhere.requests).toEqual([]);
  });

  test('stores nothing until its callback, whose state must be its own, new and recent', async () => {
    const rows = () => ['sessions', 'spent_states'].map((table) => server.rows(table).length);
    const before = rows();
    const [{ callback }, { callback: late }] = [await begin(url, ehrLaunch(ehr)), await begin(url, ehrLaunch(ehr))];
    for (const wrong of [{ state: late.state }, { secret: late.secret }, { secret: null }, { secret: 'x' }]) {
      expectProblem(await finish(url, { ...callback, ...wrong }), 400, 'wrong-state');
    }
    expect(rows()).toEqual(before);
    const twice = await Promise.all([finish(url, callback), finish(url, callback)]);
    expectProblem(
      twice.find(({ ok }) => !ok),
      400,
      'wrong-state',
    );
    time.now += 11 * MINUTE;
    expectProblem(await finish(url, late), 400, 'wrong-state');
    expect(ehr.grants).toHaveLength(1);
  });

  test.each([
    [{ error: 'access_denied' }, /access_denied/],
    [{ code: 'other' }, /invalid_grant/],
    [{ iss: other.origin }, /not from the server/],
  ])('fails on a callback with %j', async (change, cause) => {
    expectOutcome(await finish(url, { ...(await begin(url, ehrLaunch(ehr))).callback, ...change }), 401, cause);
  });

  test.each([
    ['issuer', ehr.claims({ iss: other.origin })],
    ['audience', ehr.claims({ aud: 'another-app' })],
    ['authorized party', ehr.claims({ aud: ['forechart', 'another-app'] })],
    ['nonce', ehr.claims({ nonce: 'other' })],
    ['expiry', ehr.claims({ exp: 1 })],
    ['signature', ehr.claims({}, other.authority.keys.privateKey)],
    ['fhirUser', ehr.claims({ fhirUser: undefined })],
    ['presence', (body: any) => ({ ...body, id_token: undefined })],
  ])("checks the id_token's %s", async (_, rewrite) => {
    ehr.rewrite = rewrite;
    expectProblem(await attempt(), 401, 'sign-in-failed');
  });

  test('needs the nonce only from OpenID Connect, and refuses a patient', async () => {
    ehr.rewrite = ehr.claims({ nonce: undefined });
    await launch();
    expectProblem(await attempt({ kind: 'oidc', iss: ehr.origin, loginHint: 'coder' }), 401, 'sign-in-failed');
    ehr.rewrite = ehr.claims({ fhirUser: 'Patient/p' });
    expectProblem(await attempt(), 403, 'not-clinician');
  });

  test("from a card opens on that card, and never on another patient's or client's", async () => {
    const [[own], [foreign], [unlinked]] = [await cardsFrom('a'), await cardsFrom('b'), await cardsFrom('c')];
    const link = {
      label: expect.any(String),
      url: `${PUBLIC_URL}/app/launch`,
      type: 'smart',
      appContext: `card:${own.uuid}`,
    };
    expect([own.links, unlinked.links]).toEqual([[link], undefined]);
    const { appContext } = link;
    expect((await launch({ appContext })).session).toMatchObject({
      encounterId: 'today',
      focus: { service: 'likely-diagnoses', finding: expect.stringMatching(/^likely:/) },
    });
    expect((await launch({ appContext: "the EHR's own" })).session.focus).toBeUndefined();
    for (const context of [{ appContext, patientId: 'q' }, { appContext: foreign.links[0].appContext }]) {
      expectProblem(await attempt(ehrLaunch(ehr, context)), 403, 'wrong-patient');
    }
  });
});

describe('a session', () => {
  test('is refreshed once however many calls race, on two replicas, and again with the new token', async () => {
    const replica = await forechart(CONFIG, { clock: () => time.now, dataDir: server.dataDir });
    const user = await launch({ tokenSeconds: 60 });
    ehr.intercept = ({ path }, _response, next) => void setTimeout(next, path === '/auth/token' ? 80 : 0);
    for (const round of [1, 2]) {
      time.now += 2 * MINUTE;
      const users = [user, userOf(replica.url, user.token)];
      await Promise.all([...users, ...users].map(({ read }) => read('/app/api/patient/resources/Patient/p')));
      expect(new Set(refreshes().map(({ refresh_token }) => refresh_token)).size).toBe(round);
      expect(refreshes()).toHaveLength(round);
    }
  });

  test('replaces a token that the FHIR server no longer takes', async () => {
    const user = await launch();
    ehr.authority.accessTokens.spend(ehr.secrets.at(-3));
    expect([(await user.page()).unread, refreshes().length]).toEqual([[], 1]);
  });

  test('ends when its token has expired and cannot be refreshed, but outlives an outage', async () => {
    const [bare, user] = [await launch({ tokenSeconds: 60, refresh: false }), await launch({ tokenSeconds: 60 })];
    time.now += 2 * MINUTE;
    expectProblem(await bare.get('/app/api/patient'), 401, 'session-expired');
    ehr.intercept = (_request, response) => void response.status(500).end();
    expectProblem(await user.get('/app/api/patient'), 502, 'ehr-unavailable');
    await user.read('/app/api/session');
    ehr.intercept = (_request, response) => void response.status(400).json({ error: 'invalid_grant' });
    expectProblem(await user.get('/app/api/patient'), 401, 'session-expired');
    expectProblem(await user.get('/app/api/session'), 401, 'session-expired');
  });

  test('ends on sign-out, when idle, and at its limit, and is then pruned', async () => {
    const [gone, idle, busy] = [await staff('coder'), await staff('coder'), await staff('coder')];
    await gone.post('/app/api/sign-out').expect(200);
    expectProblem(await gone.get('/worklist/me'), 401, 'session-expired');
    for (let step = 1; step <= 24; step++) {
      time.now += 29 * MINUTE;
      await busy.read('/worklist/me');
      if (step === 2) expectProblem(await idle.get('/worklist/me'), 401, 'session-expired');
    }
    time.now += 29 * MINUTE;
    expectProblem(await busy.get('/worklist/me'), 401, 'session-expired');
    expect(server.rows('sessions')).toEqual([]);
  });
});

describe('who sees what', () => {
  test("the worklist and the model page need a role, and show only the issuer's data", async () => {
    const store = closeAfterAll(await Store.open({ dataDir: server.dataDir }));
    for (const client of ['a', 'b'])
      await store.worklist.recordAll(client, [audit({ patientId: `of-${client}` })], time.now);
    const [visitor, coder, abroad] = [
      await staff('visitor'),
      await staff('coder'),
      await launch({ user: findUser('coder') }, other),
    ];
    for (const path of [
      '/worklist/findings',
      '/worklist/filters',
      '/app/api/models',
      '/app/api/usage',
      '/app/api/drift',
    ]) {
      expectProblem(await visitor.get(path), 403, 'missing-role');
      expect((await server.http.get(path)).status).toBe(401);
    }
    const [{ findings }, { findings: theirs }] = [
      await coder.read('/worklist/findings'),
      await abroad.read('/worklist/findings'),
    ];
    expect([...findings, ...theirs].map(({ patientId }) => patientId)).toEqual(['of-a', 'of-b']);
    expectProblem(await abroad.get(`/worklist/findings/${findings[0].id}`), 404, 'not-found');

    const analysts = [await launch(), await launch({}, other)];
    const shown = () =>
      Promise.all(analysts.map(async ({ read }) => (await read('/app/api/usage')).services[0].total.shown));
    const [own, foreign] = await shown();
    await cardsFrom('a');
    expect(await shown()).toEqual([own + 1, foreign]);
    const [drift, abroadDrift] = await Promise.all(analysts.map(({ read }) => read('/app/api/drift')));
    expect(drift.models[0]).toMatchObject({ task: 'next-visit', client: 'a', status: 'collecting' });
    expect(abroadDrift.models.filter(({ client }: any) => client === 'a')).toEqual([]);
  });

  test('the worklist offers its filters, and refuses a rule that there is not', async () => {
    const coder = await staff('coder');
    const { rule } = await coder.read('/worklist/filters');
    expect(rule).toContainEqual({ value: 'kdigo-aki', title: 'Acute kidney injury' });
    await coder.read(`/worklist/findings?rule=${rule.map(({ value }: any) => value)}`);
    expectProblem(await coder.get('/worklist/findings?rule=nonsense'), 400, 'invalid-input');
  });

  test('pages come under a strict policy, by relative URLs, or say that they are not built', async () => {
    expectProblem(await server.http.get('/app/launch'), 503, 'not-built');
    mkdirSync(join(webDir, 'app'));
    writeFileSync(join(webDir, 'app/index.html'), '<p>page</p>');
    writeFileSync(join(webDir, 'app/main.js'), '0');
    for (const path of ['/app/', '/app/callback?code=1', '/app/main.js']) {
      const { headers } = await server.http.get(path).expect(200).expect('Referrer-Policy', 'no-referrer');
      expect(headers['content-security-policy']).toMatch(
        /^default-src 'none';.* frame-ancestors https:\/\/ehr.example.org$/,
      );
    }
    await server.http.get('/app?iss=x').expect('Location', 'app/?iss=x');
    for (const path of ['/app/missing.js', '/app/api/nothing'])
      expectProblem(await server.http.get(path), 404, 'not-found');
  });
});

describe('the config', () => {
  test('with nobody to sign in at, closes the app and links no card', async () => {
    const closed = await forechart();
    expectProblem(await closed.post('/app/api/launch', ehrLaunch(ehr)), 403, 'app-closed');
    expect((await closed.cards('likely-diagnoses', officeChart()))[0].links).toBeUndefined();
  });

  test.each([
    [{ client: undefined }, 'smart.0.client'],
    [{ client: 'z' }, 'smart.0.client'],
    [{ fhirServer: 'http://ehr.example.org' }, 'smart.0.fhirServer'],
    [{ client: 'b', issuer: ehr.origin }, 'smart.0.issuer'],
    [{ clientSecret: 'x', privateKey: 'y' }, 'not both'],
    [{ clientSecrets: 'x' }, 'clientSecrets'],
    [{ clientSecret: { env: 'TEST_APP_UNSET' } }, 'smart.0.clientSecret: the environment variable'],
    [{ privateKey: 'hunter2' }, 'smart.0.privateKey: must be'],
  ])('with %j stops start-up', async (change, named) => {
    const load = async () => loadProviders(parseConfig({ ...CONFIG, smart: [entry(ehr, 'a', change)] }), Date.now);
    await expect(load()).rejects.toThrow(named);
  });
});
