// The FHIR server's faults are in server/fhir-reads.test.ts. A full disk and a lost PostgreSQL are in integration/faults.test.ts.

import { jest } from '@jest/globals';
import { rmSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { shippedPath } from '../../src/platform/paths.js';
import { NOW, officeChart } from '../server/charts.js';
import { expectOutcome, forechart, mockServer, withoutUuids } from '../server/harness.js';
import { EHR, PUBLIC_URL } from '../worklist/site.js';
import { LIKELY } from './calls.js';

test('a key set that is unreachable, recovers, and is rotated', async () => {
  const pairs = { old: await generateKeyPair('ES256'), new: await generateKeyPair('ES256') };
  const publishing = async (kid: keyof typeof pairs) => {
    const keys = [{ ...(await exportJWK(pairs[kid].publicKey)), kid }];
    return (response: ServerResponse) => response.end(JSON.stringify({ keys }));
  };
  let answer: (response: ServerResponse) => unknown;
  const keys = await mockServer((_, response) => answer(response));
  const clients = [{ issuer: EHR, jwksUri: keys.url }];
  const { http } = await forechart({ publicUrl: PUBLIC_URL, clients, deadlineMs: 1000 });
  async function call(kid: keyof typeof pairs) {
    const token = await new SignJWT({ iss: EHR, aud: `${PUBLIC_URL}/cds-services`, jti: crypto.randomUUID() })
      .setProtectedHeader({ alg: 'ES256', kid })
      .setIssuedAt(NOW / 1000)
      .setExpirationTime(NOW / 1000 + 60)
      .sign(pairs[kid].privateKey);
    return http.get('/cds-services').auth(token, { type: 'bearer' });
  }

  const faults: (typeof answer)[] = [
    () => {},
    (response) => response.end('<html>Maintenance</html>'),
    (response) => response.end('{"keys": 1}'),
    (response) => response.destroy(),
  ];
  for (answer of faults) {
    const refused = await call('old');
    expectOutcome(refused, 503, /key set could not be fetched/);
    expect(refused.headers['retry-after']).toBe('1');
  }
  answer = await publishing('old');
  expect((await call('old')).status).toBe(200);
  answer = faults.at(-1)!;
  expect((await call('old')).status).toBe(200);

  answer = await publishing('new');
  await sleep(2100);
  const fetched = keys.requests.length;
  const rotated = await Promise.all([call('new'), call('new'), call('new')]);
  expect(rotated.map(({ status }) => status)).toEqual([200, 200, 200]);
  expectOutcome(await call('old'), 401, /no applicable key/);
  expect(keys.requests).toHaveLength(fetched + 1);
});

test('a crashed inference worker costs one call a 503, and a deleted database is never written to', async () => {
  const server = await forechart({ models: { 'next-visit': shippedPath('models/next-visit-transformer') } });
  const body = await server.prefetched('likely-diagnoses', officeChart());
  const expected = withoutUuids(await server.answer('likely-diagnoses', body));

  const posted = jest.spyOn(Worker.prototype, 'postMessage');
  // A request of no kind is an uncaught error in the worker.
  posted.mockImplementationOnce(function (this: Worker) {
    this.postMessage(null);
  });
  expectOutcome(await server.post(LIKELY, body).expect('Retry-After', '1'), 503, /inference thread stopped/);
  posted.mockRestore();
  expect(withoutUuids(await server.answer('likely-diagnoses', body))).toEqual(expected);

  rmSync(join(server.dataDir, 'forechart.db'));
  expectOutcome(await server.post(LIKELY, body), 503, /deleted or replaced/);
  expectOutcome(await server.http.get('/readyz'), 503, /database/);
  await server.http.get('/healthz').expect(200);
});
