import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateKeyPair, UnsecuredJWT } from 'jose';
import { parseConfig, readConfig } from '../../src/platform/config.js';
import { Store } from '../../src/store/store.js';
import { NOW } from '../server/charts.js';
import { expectOutcome, type Forechart, forechart, mockServer, scratchDir } from '../server/harness.js';
import { AUDIENCE, CONFIG, EHR, IDP, jwks, PUBLIC_URL, roles, sign, signIn } from './site.js';

const seconds = NOW / 1000;
const get = async (server: Forechart, token: string | Promise<string>, path = '/worklist/me') =>
  server.http.get(path).set('Authorization', `Bearer ${await token}`);
const user = { audience: AUDIENCE, jwks, roles, clients: [{ issuer: EHR }] };

let server: Forechart;
beforeAll(async () => {
  const nested = {
    rolesClaim: 'realm_access.roles',
    roles: { coder: { values: ['him'] }, manager: { subjects: ['meg'] } },
  };
  const users = [CONFIG.users[0], { ...user, issuer: EHR }, { ...user, issuer: 'nested', ...nested }];
  server = await forechart({ ...CONFIG, users });
});

test('with no users in the config the worklist is closed, on loopback too', async () => {
  const open = await forechart();
  for (const path of ['/worklist/findings', '/WORKLIST/findings.csv', '/worklist/reviews']) {
    expectOutcome(await open.http.get(path), 403, /worklist is closed/);
    expectOutcome(await get(open, sign({ roles: ['coder'] }), path), 403, /worklist is closed/);
  }
});

test('a token must be fresh, signed by its issuer and meant for the worklist', async () => {
  const refusals = [
    [sign({ exp: seconds - 61 }), /"exp"/],
    [sign({ exp: undefined }), /"exp"/],
    [sign({ nbf: seconds + 120 }), /"nbf"/],
    [sign({ aud: 'another-app' }), /"aud"/],
    [sign({ sub: undefined }), /"sub"/],
    [sign({ sub: 7 }), /"sub"/],
    [sign({ iss: 'https://unknown.example' }), /issuer/],
    [sign({}, (await generateKeyPair('ES256')).privateKey), /signature/],
    [sign({}, new Uint8Array(32), 'HS256'), /"alg"/],
    [new UnsecuredJWT({ iss: IDP, aud: AUDIENCE, sub: 'ann', exp: seconds + 60 }).encode(), /"alg"/],
    ['nonsense', /refused/],
  ] as const;
  for (const [token, cause] of refusals) expectOutcome(await get(server, token), 401, cause);
  expectOutcome(await server.http.get('/worklist/findings'), 401, /Authorization: Bearer/);
  expect(server.logs.join()).not.toContain('eyJ');
});

test("with one issuer and one key for both, an EHR's JWT opens only hooks and a user's only the worklist", async () => {
  const both = (aud: unknown) => sign({ iss: EHR, aud, iat: seconds, jti: randomUUID(), roles: ['coder'] });
  const [hook, list] = ['/cds-services', '/worklist/findings'];
  const status = async (aud: unknown, path: string) => (await get(server, both(aud), path)).status;
  expect([await status(PUBLIC_URL + hook, hook), await status(AUDIENCE, list)]).toEqual([200, 200]);
  for (const path of [hook, list]) expect(await status([AUDIENCE, PUBLIC_URL + path], path)).toBe(401);
  expect([await status(PUBLIC_URL + list, list), await status(AUDIENCE, hook)]).toEqual([401, 401]);
});

test("roles come from the config, by a claim's values or by subject", async () => {
  const rolesOf = async (claims: object) => (await get(server, sign({ iss: 'nested', ...claims }))).body.roles;
  expect(await rolesOf({ realm_access: { roles: ['other', 'him'] } })).toEqual(['coder']);
  expect(await rolesOf({ 'realm_access.roles': 'him', sub: 'meg' })).toEqual(['coder', 'manager']);
  expect(await rolesOf({ realm_access: null, roles: ['coder', 'him'] })).toEqual([]);
});

test.each([
  ['get', '/findings', ['coder', 'manager']],
  ['get', '/findings.csv', ['coder', 'manager']],
  ['get', '/findings/x', ['coder', 'manager']],
  ['post', '/findings/x/decision', ['coder']],
  ['get', '/acceptance', ['coder', 'manager']],
  ['get', '/access-log', ['privacy']],
  ['get', '/reviews', ['manager', 'reviewer']],
  ['post', '/reviews', ['manager']],
  ['post', '/reviews/x/close', ['manager']],
  ['get', '/reviews/x/report', ['manager']],
  ['get', '/reviews/x/cases', ['reviewer']],
  ['post', '/reviews/x/cases/y/verdict', ['reviewer']],
] as const)('%s %s is for %j', async (method, path, allowed) => {
  const admitted = [];
  for (const role of ['none', 'coder', 'manager', 'reviewer', 'privacy']) {
    const { status } = await (await signIn(server.url, 'ann', [role]))[method](path);
    if (status !== 403) admitted.push(role);
  }
  expect(admitted).toEqual(allowed);
});

test("keys are discovered once, and only on the issuer's own host", async () => {
  const elsewhere = await mockServer((_request, response) => response.end(JSON.stringify(jwks)));
  const idp = await mockServer(({ url }, response) => {
    const realm = url!.split('/')[1];
    const issuer = `${idp.url}/${realm === 'liar' ? 'good' : realm}`;
    const document = { issuer, jwks_uri: `${realm === 'away' ? elsewhere.url : idp.url}/keys` };
    if (realm === 'down') response.writeHead(500).end();
    else response.end(JSON.stringify(realm === 'keys' ? jwks : document));
  });
  const users = ['good', 'liar', 'away', 'down'].map((realm) => ({
    issuer: `${idp.url}/${realm}`,
    audience: AUDIENCE,
    roles,
  }));
  const named = { issuer: 'named', jwksUri: `${idp.url}/keys`, audience: AUDIENCE, roles };
  const local = await forechart({ users: [...users, named] });
  const from = (realm: string) => get(local, sign({ iss: `${idp.url}/${realm}` }));

  expect([(await from('good')).body.clients, (await from('good')).status]).toEqual([[{ issuer: '' }], 200]);
  expect(idp.requests).toEqual([{ url: '/good/.well-known/openid-configuration' }, { url: '/keys' }]);
  expect((await get(local, sign({ iss: 'named' }))).status).toBe(200);
  expectOutcome(await from('liar'), 503, /another issuer/);
  expectOutcome(await from('away'), 503, /give it as jwksUri/);
  expectOutcome(await from('down'), 503, /answered 500/);
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  [{ audience: PUBLIC_URL }, /users.0.audience: must not be publicUrl/],
  [{ audience: `${PUBLIC_URL}/worklist` }, /users.0.audience/],
  [{ clients: undefined }, /users.0.clients: must name/],
  [{ clients: [{ issuer: 'typo' }] }, /users.0.clients.0.issuer: is not a configured client/],
  [{ roles: { admin: {} } }, /users.0.roles/],
  [{ jwks: undefined, issuer: 'http://login.example.org' }, /users.0.issuer: must be an https URL/],
  [{ jwksUri: `${IDP}/keys` }, /not both/],
])('a users entry with %j is refused', (change, cause) => {
  expect(() => parseConfig({ ...CONFIG, users: [{ ...CONFIG.users[0], ...change }] })).toThrow(cause);
});

test("no error quotes the database's password", async () => {
  const path = join(scratchDir(), 'config.json');
  const broken = await mockServer(() => {});
  const attempts = [
    () => parseConfig({ databaseUrl: 'postgres://user:pw#42@localhost/db' }),
    () => (writeFileSync(path, '{"a":[":pw#42",x]}'), readConfig(path)),
    () => Store.open({ databaseUrl: `postgres://user:pw%2342@${new URL(broken.url).host}/db` }),
  ];
  for (const attempt of attempts) {
    const error: any = await (async () => attempt())().catch((error) => error);
    expect([error.name, error.cause]).toEqual(['ForechartError', undefined]);
    expect(error.message).not.toMatch(/pw(#|%23)42/);
  }
});
