import { inspect } from 'node:util';
import { Store } from '../../src/store/store.js';
import { audit, site } from '../worklist/site.js';
import { worklistSuite } from '../worklist/suite.js';
import { newPostgres, SERVER_URL } from './postgres-database.js';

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
