import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import request from 'supertest';
import { shippedPath } from '../../src/platform/paths.js';
import { freePort, run } from '../demo/programs.js';
import { ehrOf, LIKELY, override, until } from '../ops/calls.js';
import { officeChart } from '../server/charts.js';
import { closeAfterAll, expectOutcome, forechart, scratchDir } from '../server/harness.js';
import { CONFIG } from '../worklist/site.js';
import { newSqlite } from '../worklist/sqlite-database.js';
import { newPostgres } from './postgres-database.js';

const readiness = (url: string, status: number) =>
  until(
    async () =>
      (
        await request(url)
          .get('/readyz')
          .catch(() => undefined)
      )?.status === status,
  );

/** Breaks the database and mends it. Gives the cards that were sent. */
async function outage(url: string, now: number | undefined, breakIt: () => unknown, mendIt: () => unknown) {
  const ehr = ehrOf(url, {}, now);
  const body = await ehr.prefetched('likely-diagnoses', officeChart());
  const [first] = (await ehr.call(LIKELY, body)).body.cards;

  await breakIt();
  for (const refused of [await ehr.call(LIKELY, body), await ehr.call(`${LIKELY}/feedback`, override(first.uuid))]) {
    expectOutcome(refused, 503, /database is not available/);
    expect(refused.headers['retry-after']).toBe('1');
  }
  await readiness(url, 503);
  await request(url).get('/healthz').expect(200);

  await mendIt();
  await readiness(url, 200);
  const [second] = (await ehr.call(LIKELY, body)).body.cards;
  return [first, second].map(({ uuid }) => ({ uuid }));
}

test('a disk that is full, for the database and the log, and then has room again', async () => {
  const { dataDir, query } = await newSqlite();
  const [config, port] = [join(scratchDir(), 'config.json'), await freePort()];
  writeFileSync(config, JSON.stringify(CONFIG));
  const args = ['serve', '--port', `${port}`, '--data-dir', dataDir, '--config', config, '--device', 'cpu'];
  const log = openSync(join(dataDir, 'log'), 'w');
  const server = spawn(process.execPath, [shippedPath('dist/cli/main.js'), ...args], { stdio: ['ignore', log, log] });
  closeAfterAll({ close: () => server.kill() });
  const url = `http://127.0.0.1:${port}`;
  await readiness(url, 200);

  // With a limit on the size of its files, each write fails as it would with no space.
  const limit = (bytes: string) => () => run('prlimit', ['--pid', `${server.pid}`, `--fsize=${bytes}:`]);
  const sent = await outage(url, Math.floor(Date.now() / 1000) * 1000, limit('1'), limit('unlimited'));
  server.kill();
  expect(await once(server, 'exit')).toEqual([0, null]);
  expect(await query('select uuid from cards order by created_at')).toMatchObject(sent);
  expect(await run('tail', ['-n1', join(dataDir, 'log')])).toContain('finishing the requests');
});

test('a PostgreSQL that goes away and comes back', async () => {
  const database = await newPostgres();
  const real = new URL(database.databaseUrl!);
  const sockets = new Set<Socket>();
  const relay = createServer((socket) => {
    const upstream = connect(Number(real.port || 5432), real.hostname);
    for (const end of [socket, upstream]) sockets.add(end.on('error', () => {}));
    socket.pipe(upstream).pipe(socket);
  });
  const open = (port: number) => once(relay.listen(port, '127.0.0.1'), 'listening');
  const close = () => (relay.close(), sockets.forEach((socket) => socket.destroy()));
  await open(0);
  closeAfterAll({ close });
  const { port } = relay.address() as AddressInfo;
  const databaseUrl = Object.assign(new URL(real), { host: `127.0.0.1:${port}` }).href;
  const server = await forechart({ ...CONFIG, databaseUrl });

  const sent = await outage(server.url, undefined, close, () => open(port));
  expect(new Set(await database.query('select uuid from cards'))).toEqual(new Set(sent));
  expect(server.logs.join()).not.toContain('postgres://');
});
