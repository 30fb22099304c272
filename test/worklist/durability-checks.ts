import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { shippedPath } from '../../src/platform/paths.js';
import { launch } from '../demo/programs.js';
import { NOW } from '../server/charts.js';
import { closeAfterAll } from '../server/harness.js';
import { audit, CONFIG, EHR, finding, type NewDatabase, openStore, signIn, site, type TestDatabase } from './site.js';

/** `forechart serve` in a process of its own, with a coder signed in to it. */
async function replica({ dataDir, databaseUrl }: TestDatabase, subject: string) {
  const config = join(dataDir, `${subject}.json`);
  writeFileSync(config, JSON.stringify(CONFIG));
  const args = [
    'serve',
    '--port',
    '0',
    '--device',
    'cpu',
    '--config',
    config,
    ...(databaseUrl ? [] : ['--data-dir', dataDir]),
  ];
  const env = { ...process.env, FORECHART_DATABASE_URL: databaseUrl ?? '' };
  const program = launch(process.execPath, [shippedPath('dist/cli/main.js'), ...args], { env });
  closeAfterAll({ close: () => program.stop() });
  const url = await program.until(() => /http:\/\/127.0.0.1:\d+/.exec(program.output())?.[0]);
  return { program, coder: await signIn(url, subject, ['coder'], { exp: Date.now() / 1000 + 600 }) };
}

const audits = (count: number, more = {}) =>
  Array.from({ length: count }, (_, index) => audit({ encounterId: `stay-${index}`, ...more }));

/** Notes how each row of a finding's history is to be committed. */
const COMMIT_SPY = {
  sqlite: `create table commits (action text, synced integer);
    create trigger spy after insert on finding_history begin
      insert into commits select new.action, synchronous >= 2 from pragma_synchronous; end`,
  postgres: `create table commits (action text, synced integer);
    create function spy() returns trigger language plpgsql as $$ begin
      insert into commits values (new.action, (current_setting('synchronous_commit') <> 'off')::int); return null; end $$;
    create trigger spy after insert on finding_history for each row execute function spy()`,
};

export function durabilityChecks(newDatabase: NewDatabase) {
  test('SIGKILL among writes loses no acknowledged decision, and leaves none half made', async () => {
    const database = await newDatabase();
    await (await openStore(database)).worklist.recordAll(EHR, audits(400), NOW);
    const acknowledged: string[] = [];
    for (const killAt of [30, 80]) {
      const { program, coder } = await replica(database, 'ann');
      const waiting = await coder.findings('state=open&limit=500');
      const work = async () => {
        for (let next; (next = waiting.pop());) {
          const { status } = await coder.decide(next, 'accept');
          if (status === 200 && acknowledged.push(next.id) >= killAt) program.child.kill('SIGKILL');
        }
      };
      await Promise.allSettled(Array.from({ length: 8 }, work));
      expect([await program.stop(), waiting.length > 0]).toEqual(['SIGKILL', true]);
    }

    const { coder } = await replica(database, 'ann');
    const accepted = (await coder.findings('state=accepted&limit=500')).map(({ id }) => id).sort();
    expect(accepted).toEqual(expect.arrayContaining(acknowledged));
    const ids = async (sql: string) => (await database.query(sql)).map(({ id }) => id).sort();
    expect(await ids("select finding as id from finding_history where action = 'accepted'")).toEqual(accepted);
    expect(await ids("select target as id from access_log where action = 'accept'")).toEqual(accepted);
  }, 120_000);

  test('of two coders on two servers, one wins and the other is told, and an audit overwrites neither', async () => {
    const database = await newDatabase();
    const [ann, bob] = await Promise.all([replica(database, 'ann'), replica(database, 'bob')]);
    const { worklist } = await openStore(database);
    await worklist.recordAll(EHR, audits(60), NOW);
    const expected = new Map<string, string>();
    for (const [index, open] of (await ann.coder.findings('limit=60')).entries()) {
      const revised = audit({ encounterId: open.encounterId, findings: [finding({ summary: 'Revised' })] });
      const racing = [ann.coder.decide(open, 'accept'), bob.coder.decide(open, 'query')].map((call) =>
        call.then(({ status }) => status),
      );
      // Audits land before, among and after the decisions. One that comes first makes both coders' version stale.
      const withAudit = index % 2 === 1;
      if (withAudit) await sleep(index % 15).then(() => worklist.recordAll(EHR, [revised], NOW));
      const statuses = await Promise.all(racing);
      expect(statuses.toSorted().join()).toMatch(withAudit ? /^(200|409),409$/ : /^200,409$/);
      expected.set(open.id, ['accepted', 'queried'][statuses.indexOf(200)] ?? 'open');
    }
    expect(new Map((await bob.coder.findings('limit=60')).map(({ id, state }) => [id, state]))).toEqual(expected);
  }, 120_000);

  test('a decision is committed with a sync to the disk, even where an audit is not', async () => {
    const { database, record, coder } = await site(newDatabase);
    await database.query(COMMIT_SPY[database.databaseUrl ? 'postgres' : 'sqlite']);
    await record(audit());
    await coder.decide((await coder.findings())[0], 'accept').expect(200);
    expect(await database.query('select * from commits order by synced')).toEqual([
      { action: 'raised', synced: 0 },
      { action: 'accepted', synced: 1 },
    ]);
  });
}
