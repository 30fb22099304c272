import { readFileSync } from 'node:fs';
import { NOW } from '../server/charts.js';
import { audit, openStore } from './site.js';
import { newSqlite } from './sqlite-database.js';
import { worklistSuite } from './suite.js';

worklistSuite(newSqlite);

test('a database in the first format opens whole', async () => {
  const database = await newSqlite();
  await database.query(readFileSync(new URL('format-001.sql', import.meta.url), 'utf8'));
  const contents = () =>
    Promise.all(
      ['cards', 'feedback', 'overrides', 'used_tokens'].map((table) => database.query(`select * from ${table}`)),
    );
  const before = await contents();
  expect(before.map(({ length }) => length)).toEqual([1, 1, 1, 1]);

  const store = await openStore(database);
  await store.recordFeedback([{ row: before[1]![0] }]);
  expect(await store.useToken('ehr', 'jti-1', NOW, NOW)).toBe(false);
  expect(await store.worklist.recordAll('', [audit()], NOW)).toMatchObject({ added: 1 });
  expect(await contents()).toMatchObject(before);
  const again = { ...before[0]![0], uuid: 'again', user_id: 'anyone', fingerprint: 'print-1', delivery: 'shown' };
  expect(await store.recordCall({ cards: [again] })).toMatchObject([{ delivery: 'suppressed' }]);
});
