import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installBundle, installsOf } from '../../src/bundle/installed.js';
import { filesUnder } from '../../src/platform/files.js';
import { shippedPath } from '../../src/platform/paths.js';
import { restore } from '../../src/store/backup.js';
import { commandsIn } from '../cli/commands.js';
import { run } from '../demo/programs.js';
import { NOW } from '../server/charts.js';
import { forechart, scratchDir } from '../server/harness.js';
import { audit, CONFIG, signIn, site } from '../worklist/site.js';
import { newSqlite } from '../worklist/sqlite-database.js';

const dir = scratchDir();
const backup = join(dir, "monday's");
const { succeed, expectRefusal } = commandsIn(dir);

test('a backup that is taken among writes restores every earlier decision, and the models', async () => {
  const { database, store, coder, record } = await site(newSqlite);
  await installBundle(database.dataDir, shippedPath('models/code-audit'), NOW, async () => {});
  await record(audit());
  await coder.decide((await coder.findings())[0], 'accept').expect(200);
  await store.sessions.create('session', 'sealed', NOW + 1000);

  let isDone = false;
  const command = [shippedPath('dist/cli/main.js'), 'backup', backup, '--data-dir', database.dataDir];
  const output = run(process.execPath, command).finally(() => (isDone = true));
  for (let stay = 0; !isDone; stay++) {
    await record(audit({ encounterId: `later-${stay}` }));
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  expect(await output).toContain('the database and 1 installed model.');
  expect([backup, ...filesUnder(backup)].filter((path) => statSync(path).mode & 0o077)).toEqual([]);

  expect(succeed("restore monday's --data-dir restored")).toMatch(/^Restored/);
  const dataDir = join(dir, 'restored');
  expect(installsOf(dataDir, 'code-audit')).toHaveLength(1);
  const server = await forechart(CONFIG, { dataDir });
  expect(await (await signIn(server.url, 'ann', ['coder'])).findings('state=accepted')).toHaveLength(1);
  const { length } = server.rows('encounters');
  expect(length).toBeGreaterThan(1);
  for (const table of ['findings', 'finding_details']) expect(server.rows(table)).toHaveLength(length);
  expect(server.rows('sessions')).toEqual([]);
});

test('nothing is overwritten, and a backup without the database is never made unasked', async () => {
  expectRefusal("backup monday's --data-dir restored", /exists/);
  expectRefusal('backup other --data-dir typo', /There is no typo.forechart.db/);
  await expect(restore(backup, join(dir, 'restored'))).rejects.toThrow(/holds forechart.db/);
  writeFileSync(join(dir, 'config.json'), '{"databaseUrl": "postgres://127.0.0.1/unused"}');
  expectRefusal('backup other --data-dir restored --config config.json', /pg_dump/);
  expect(succeed('backup other --data-dir restored --config config.json --models-only')).toContain('no database');
});

test('a damaged backup restores nothing', async () => {
  const dataDir = join(dir, 'again');
  appendFileSync(filesUnder(join(backup, 'models')).at(-1)!, ' ');
  await expect(restore(backup, dataDir)).rejects.toThrow(/damaged: models.* has changed/);
  expect(readdirSync(dataDir)).toEqual([]);

  const manifest = JSON.parse(readFileSync(join(backup, 'backup.json'), 'utf8'));
  writeFileSync(
    join(backup, 'backup.json'),
    JSON.stringify({ ...manifest, files: { 'models/../../config.json': '' } }),
  );
  await expect(restore(backup, dataDir)).rejects.toThrow(/is no file of a backup/);
  expect(existsSync(join(dataDir, 'config.json'))).toBe(false);
});
