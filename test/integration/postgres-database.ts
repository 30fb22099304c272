import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { scratchDir } from '../server/harness.js';
import type { NewDatabase } from '../worklist/site.js';

export const SERVER_URL = process.env.TEST_POSTGRES_URL;
if (!SERVER_URL) throw new Error('Run `source .ci/postgres` first, or name a scratch server in TEST_POSTGRES_URL.');

async function query(connectionString: string, sql: string) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

/** With the laxest commits that a site could have set. */
export const newPostgres: NewDatabase = async () => {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await query(SERVER_URL, `create database ${name}`);
  await query(SERVER_URL, `alter database ${name} set synchronous_commit = off`);
  const databaseUrl = new URL(name, SERVER_URL).href;
  return { dataDir: scratchDir(), databaseUrl, query: (sql) => query(databaseUrl, sql) };
};
