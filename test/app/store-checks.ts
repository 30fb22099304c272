import { MAX_SPENT_STATES } from '../../src/store/sessions.js';
import type { Store } from '../../src/store/store.js';
import { NOW } from '../server/charts.js';
import { type NewDatabase, openStore } from '../worklist/site.js';

const user = { issuer: 'idp', subject: 'ann', clients: [{ issuer: 'ehr' }] };

const card = (uuid: string, more = {}): any => ({
  ...{ uuid, created_at: '2026-06-01T10:00:00.000Z', client: 'ehr', service: 'early-warning', hook_instance: 'h' },
  ...{ patient_id: 'p', encounter_id: null, user_id: 'u', model_version: '1', delivery: 'shown', fingerprint: uuid },
  ...{ findings: '[{"code":"use","task":"airway","rules":["r1"]}]', suggestions: '[]', ...more },
});

const said = (card: string, outcome: string, hour: number, more = {}): any => ({
  row: {
    card,
    client: 'ehr',
    service: 'early-warning',
    outcome,
    outcome_at: `2026-06-03T0${hour}:00:00.000Z`,
    suggestions: '[]',
    reason: '',
    comment: '',
    ...more,
  },
});

async function fill(store: Store) {
  const cards = [
    card('1'),
    card('2', { client: 'ehr north' }),
    card('3', { delivery: 'silent' }),
    card('4', { client: 'other' }),
  ];
  await Promise.all(
    [...cards, card('5', { created_at: '2026-06-02T10:00:00.000Z' })].map((one) => store.recordCall({ cards: [one] })),
  );
  await store.recordFeedback([
    said('1', 'accepted', 1),
    said('5', 'accepted', 5),
    said('3', 'accepted', 1),
    said('4', 'accepted', 1),
  ]);
  const later = [
    said('1', 'overridden', 2, { reason: 'why' }),
    said('5', 'overridden', 4),
    said('none', 'accepted', 1),
  ];
  await Promise.all([store.recordFeedback(later), store.recordFeedback(later)]);
}

export function appStoreChecks(newDatabase: NewDatabase) {
  test('replicas share sessions, a state is spent once, and one of them gets the lease', async () => {
    const database = await newDatabase();
    const both = [(await openStore(database)).sessions, (await openStore(database)).sessions];
    const [one, two] = both;
    expect(await one.launchKey()).toBe(await two.launchKey());
    expect([await one.spendState('s', NOW + 1000, NOW), await two.spendState('s', NOW + 1000, NOW)]).toEqual([
      true,
      false,
    ]);

    await one.create('id', 'first', NOW + 5000);
    const leases = await Promise.all(both.map((sessions) => sessions.lease('id', 1, NOW, NOW + 1000)));
    expect(leases.sort()).toEqual([false, true]);
    expect(await two.lease('id', 1, NOW + 2000, NOW + 3000)).toBe(true);
    await two.release('id', 1, 'second');
    await one.release('id', 1, 'stale');
    expect(await one.find('id', NOW)).toMatchObject({ sealed: 'second', version: 2 });

    await database.query(`insert into spent_states with recursive n(i) as (select 1 union all select i + 1 from n
      where i < ${MAX_SPENT_STATES}) select 'flood' || i, '2026-06-15T12:01:00.000Z' from n`);
    await one.forgetStateIfCrowded('s');
    expect(await database.query("select * from spent_states where state = 's'")).toEqual([]);

    expect(await one.find('id', NOW + 120_000)).toBeUndefined();
    expect(await database.query('select id from sessions union select state from spent_states')).toEqual([]);
  });

  test("replicas' counts for drift add up, and a user sees only their own clients'", async () => {
    const database = await newDatabase();
    const both = [(await openStore(database)).drift, (await openStore(database)).drift];
    const model = { task: 'onset-1y', version: '1' };
    for (const drift of [...both, both[0]]) {
      for (const client of ['ehr', 'other']) drift.add({ ...model, client, day: '2026-06-01' }, { card: 'yes' });
    }
    await Promise.all(both.map((drift) => drift.flush()));
    expect(await both[1].of(model, user)).toEqual([
      { client: 'ehr', day: '2026-06-01', measure: 'card', bin: 'yes', count: 3 },
    ]);
    expect([(await both[0].of(model)).length, await both[0].of({ ...model, version: '2' })]).toEqual([2, []]);
  });

  test('a card counts by its last verdict, and those of the previous format are counted on opening', async () => {
    const database = await newDatabase();
    const store = await openStore(database);
    await fill(store);
    const usage = await store.cardUsage(user, {});
    const total = { shown: 3, silent: 1, suppressed: 0, accepted: 1, overridden: 1, reasons: new Map([['why', 1]]) };
    const airway = usage.find(({ task }) => task === 'airway')!;
    expect([airway.total, airway.byRule.get('r1'), [...airway.byDay.keys()]]).toEqual([
      total,
      total,
      ['2026-06-01', '2026-06-02'],
    ]);
    expect((await store.cardUsage(user, { from: '2026-06-02T00:00:00.000Z' }))[0].total).toMatchObject({
      shown: 1,
      accepted: 1,
    });
    expect((await store.tallyRules('airway')).get('r1')).toMatchObject({ shown: 4, accepted: 1 });

    await database.query(`drop table sessions; drop table spent_states; drop table server_keys; drop table card_counts;
      drop index if exists feedback_by_card; alter table cards drop column focus;
      drop table drift_counts; delete from kysely_migration where name >= '003'`);
    for (const upgraded of [await openStore(database), await openStore(database)]) {
      expect(await upgraded.cardUsage(user, {})).toEqual(expect.arrayContaining(usage));
      expect(await upgraded.findCard('1')).toEqual({ ...card('1'), focus: null });
    }
  });
}
