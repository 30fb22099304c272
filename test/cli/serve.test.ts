import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shippedPath } from '../../src/platform/paths.js';
import { launch } from '../demo/programs.js';
import { mockServer, scratchDir } from '../server/harness.js';

function serve(config: unknown, ...args: string[]) {
  const dir = scratchDir();
  writeFileSync(join(dir, 'config.json'), typeof config === 'string' ? config : JSON.stringify(config));
  const options = ['--port', '0', '--data-dir', join(dir, 'data'), '--config', join(dir, 'config.json')];
  return launch(process.execPath, [shippedPath('dist/cli/main.js'), 'serve', ...options, ...args]);
}

test('it serves until SIGTERM, and then exits cleanly', async () => {
  const server = serve({});
  const url = await server.until(() => /http:\/\/127.0.0.1:\d+/.exec(server.output())?.[0]);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  expect(await server.stop()).toBe(0);
});

const client = { issuer: 'ehr', jwksUri: 'https://ehr.example.org/jwks' };
test.each([
  ['{"clients": [}', [], /Cannot read .*config.json/],
  [{ fhirServer: [] }, [], /Unrecognized key: "fhirServer"/],
  [{ fhirServers: ['http://ehr.example.org/fhir'] }, [], /fhirServers.0: must be an https URL/],
  [{ clients: [client] }, [], /publicUrl: is needed/],
  [
    { publicUrl: 'https://cds.example.org', clients: [{ issuer: 'ehr' }] },
    [],
    /clients.0: needs either jwks or jwksUri/,
  ],
  [{ services: { audit: {} } }, [], /services.audit: there is no such service/],
  [{ services: { 'code-audit': { prefetch: { conditions: null } } } }, [], /required: must name/],
  [{ services: { 'code-audit': { prefetch: { labs: 'Observation?category=laboratory' } } } }, [], /prefetch.labs/],
  [{ models: { 'next-visit': shippedPath('models/code-audit') } }, [], /bundle for the task code-audit/],
  [{ services: { 'code-audit': { prefetch: { claim: null } } } }, [], /prefetch.claim: there is no such query/],
  [{ services: { 'code-audit': { prefetch: { labs: null } } } }, [], /prefetch.labs: cannot be switched off/],
  [{}, ['--host', '0.0.0.0'], /loopback only/],
])('%j %j stops start-up with the cause', async (config, args, cause) => {
  const server = serve(config, ...args);
  expect([await server.ended, server.output().trim().split('\n')]).toEqual([1, [expect.stringMatching(cause)]]);
});

test('a port in use is named', async () => {
  const { port } = new URL((await mockServer(() => {})).url);
  const server = serve({}, '--port', port);
  expect([await server.ended, server.output()]).toEqual([1, expect.stringContaining(`Port ${port} is in use`)]);
});
