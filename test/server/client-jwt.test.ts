import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { NOW } from './charts.js';
import { expectOutcome, type Forechart, forechart, hookBody, mockServer } from './harness.js';

const PUBLIC_URL = 'https://cds.example.org/forechart';
const ISSUER = 'https://ehr.example.org';
const seconds = NOW / 1000;

async function keyPair(alg: string) {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  const kid = randomUUID();
  return { alg, kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

const [inline, remote, stranger] = await Promise.all(['ES384', 'RS384', 'ES384'].map(keyPair));
const claims = (more = {}) => ({
  iss: ISSUER,
  aud: `${PUBLIC_URL}/cds-services`,
  iat: seconds,
  exp: seconds + 300,
  jti: randomUUID(),
  ...more,
});
const sign = (more = {}, { alg, kid, privateKey }: any = inline, header = {}) =>
  new SignJWT(claims(more)).setProtectedHeader({ alg, kid, typ: 'JWT', ...header }).sign(privateKey);

let server: Forechart;
let config: object;
let keys: Awaited<ReturnType<typeof mockServer>>;
const discover = async (token: string | Promise<string>, on = server) =>
  on.http.get('/cds-services').set('Authorization', `Bearer ${await token}`);

beforeAll(async () => {
  keys = await mockServer(({ url }, response) =>
    url === '/jwks' ? response.end(JSON.stringify({ keys: [remote!.jwk] })) : response.writeHead(500).end(),
  );
  config = {
    publicUrl: `${PUBLIC_URL}/`,
    clients: [
      { issuer: ISSUER, jwks: { keys: [inline!.jwk] } },
      { issuer: 'epic', jwksUri: `${keys.url}/jwks`, tenants: ['north'], fhirServers: [`${keys.url}/fhir`] },
      { issuer: 'down', jwksUri: `${keys.url}/down` },
    ],
  };
  server = await forechart(config);
});

test('every call but /healthz and a preflight needs a JWT', async () => {
  for (const path of ['/cds-services/code-audit', '/cds-services/code-audit/feedback', '/fhir/$predict']) {
    expectOutcome(await server.post(path, {}), 401, /Bearer/);
  }
  await server.http
    .get('/cds-services')
    .set('Origin', ISSUER)
    .expect(401)
    .expect('Access-Control-Allow-Origin', ISSUER);
  await server.http.options('/cds-services').set('Origin', ISSUER).expect(204);
  await server.http.get('/healthz').set('Host', 'cds.example.org').expect(200);
});

test('it takes inline and fetched keys, an audience list, and some clock skew', async () => {
  const epic = sign({ iss: 'epic', tenant: 'north' }, remote, { jku: `${keys.url}/jwks` });
  for (const token of [sign(), epic, sign({ aud: ['x', `${PUBLIC_URL}/cds-services`] }), sign({ iat: seconds + 30 })]) {
    expect((await discover(token)).status).toBe(200);
  }
});

test.each<[string, () => any, RegExp]>([
  ['an unknown issuer', () => sign({ iss: 'https://other.example.org' }), /issuer/],
  ["another key's signature", () => sign({}, { ...stranger, kid: inline!.kid }), /signature/],
  ["another client's key", () => sign({}, remote), /no applicable key/],
  ['another endpoint', () => sign({ aud: `${PUBLIC_URL}/cds-services/code-audit` }), /"aud"/],
  ['an expired token', () => sign({ iat: seconds - 600, exp: seconds - 300 }), /"exp"/],
  ['a token from the future', () => sign({ iat: seconds + 600, exp: seconds + 900 }), /"iat"/],
  ['no expiry', () => sign({ exp: undefined }), /"exp"/],
  ['no jti', () => sign({ jti: undefined }), /"jti"/],
  ['another tenant', () => sign({ iss: 'epic', tenant: 'south' }, remote), /tenant/],
  ['alg none', () => new UnsecuredJWT(claims()).encode(), /refused/],
  ['a symmetric key', () => sign({}, { alg: 'HS256', privateKey: new Uint8Array(32) }), /"alg"/],
  ['junk', () => 'a.b.c', /refused/],
])('it refuses %s', async (_, token, cause) => expectOutcome(await discover(token()), 401, cause));

test('an unlisted jku is never fetched', async () => {
  expectOutcome(await discover(sign({ iss: 'epic' }, remote, { jku: `${keys.url}/other` })), 401, /jku/);
  expect(keys.requests.map(({ url }) => url)).not.toContain('/other');
});

test("a key set that is down is our failure, not the token's", async () => {
  expectOutcome(await discover(sign({ iss: 'down' }, remote)), 503, /key set/);
});

test('a token works once, also across a restart', async () => {
  const token = await sign();
  const first = await forechart(config);
  expect((await discover(token, first)).status).toBe(200);
  expectOutcome(await discover(token, first), 401, /used before/);
  await first.close();
  expectOutcome(await discover(token, await forechart(config, { dataDir: first.dataDir })), 401, /used before/);
  expect(first.logs.join()).not.toContain(token);
});

test("a client cannot send us to another client's FHIR server", async () => {
  const path = '/cds-services/likely-diagnoses';
  const response = await server
    .post(path, hookBody('likely-diagnoses', {}, { fhirServer: `${keys.url}/fhir` }))
    .set('Authorization', `Bearer ${await sign({ aud: PUBLIC_URL + path })}`);
  expectOutcome(response, 412, /not in the config's fhirServers/);
  expect(keys.requests.filter(({ url }) => url.startsWith('/fhir'))).toEqual([]);
});
