import { discovery } from '../../src/server/smart/discovery.js';
import { chartScopes } from '../../src/server/smart/scopes.js';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { once } from 'node:events';

test('relative endpoints are found from the FHIR base, as RFC 1808 says', async () => {
  const document = { authorization_endpoint: 'auth/authorize', token_endpoint: '/token' };
  const server = createServer((_request, response) => response.end(JSON.stringify(document)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const find = discovery({ kind: 'smart', iss: `${origin}/api/fhir`, origins: [] }, 5000, Date.now);
  const endpoints = await find().finally(() => server.close().closeAllConnections());
  expect(endpoints).toMatchObject({ authorize: `${origin}/api/auth/authorize`, token: `${origin}/token` });
});

test.each([
  [['permission-online', 'permission-offline'], ['online_access'], ['offline_access']],
  [['permission-offline'], ['offline_access'], ['offline_access']],
  [['permission-online'], ['online_access'], []],
])('with %j, an EHR launch asks for %j and a standalone one for %j', (capabilities, inEhr, standalone) => {
  expect([chartScopes([], capabilities, false), chartScopes([], capabilities, true)]).toEqual([inEhr, standalone]);
});
