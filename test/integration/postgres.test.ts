import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import pg from 'pg';
import { Store } from '../../src/store/store.js';
import { scratchDir } from '../server/harness.js';
import { audit, type NewDatabase, site } from '../worklist/site.js';
import { worklistSuite } from '../worklist/suite.js';

const SERVER_URL = process.env.TEST_POSTGRES_URL;
if (!SERVER_URL) throw new Error('Run `source .ci/postgres` first, or name a scratch server in TEST_POSTGRES_URL.');

async function query(connectionString: string, sql: string) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

/** With the laxest commits that a site could have set. */
const newPostgres: NewDatabase = async () => {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await query(SERVER_URL, `create database ${name}`);
  await query(SERVER_URL, `alter database ${name} set synchronous_commit = off`);
  const databaseUrl = new URL(name, SERVER_URL).href;
  return { dataDir: scratchDir(), databaseUrl, query: (sql) => query(databaseUrl, sql) };
};

worklistSuite(newPostgres);

test('a wrong password is reported, and not quoted', async () => {
  const url = Object.assign(new URL(SERVER_URL), { password: 'hunter2' });
  const error = await Store.open({ databaseUrl: url.href }).catch((error) => error);
  expect(error.message).toMatch(/Cannot open the PostgreSQL database: password authentication failed/);
  expect(inspect(error)).not.toContain('hunter2');
});

test('the server outlives the loss of its connections', async () => {
  const { database, record, coder } = await site(newPostgres);
  await record(audit());
  await coder.findings();
  await database.query(`select pg_terminate_backend(pid, 5000) from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid()`);
  expect(await coder.findings()).toHaveLength(1);
});
