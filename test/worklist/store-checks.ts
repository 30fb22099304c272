import { randomBytes } from 'node:crypto';
import { Store } from '../../src/store/store.js';
import { NOW } from '../server/charts.js';
import { audit, EHR, finding, type NewDatabase, openStore, site } from './site.js';

const NOTHING = { added: 0, updated: 0, closed: 0 };

export function storeChecks(newDatabase: NewDatabase) {
  test('stores that open an empty database together migrate it once, and a newer one is refused', async () => {
    const database = await newDatabase();
    const starts = Array.from({ length: database.databaseUrl ? 4 : 1 }, () => openStore(database));
    await Promise.all(starts);
    expect(await database.query('select name from kysely_migration')).toHaveLength(5);
    await database.query("insert into kysely_migration values ('999-later', '2999-01-01')");
    await expect(Store.open(database)).rejects.toThrow(/a newer Forechart wrote it/);
  });

  test('feedback, overrides and token ids of any length, and with NULs, are kept once', async () => {
    const database = await newDatabase();
    const store = await openStore(database);
    const long = randomBytes(40_000).toString('hex');
    const sent = { client: EHR, service: 'code-audit' };
    const deliveryTo = async (user_id: string, uuid: string) => {
      const card = {
        ...{ ...sent, uuid, created_at: '', hook_instance: '\0', patient_id: 'p', encounter_id: null },
        ...{ user_id, model_version: '', delivery: 'shown', fingerprint: 'print', findings: '', suggestions: '' },
      } as const;
      return (await store.recordCall({ cards: [card] }))[0]!.delivery;
    };
    expect(await deliveryTo(long, 'card')).toBe('shown');
    const row = {
      ...sent,
      card: 'card',
      outcome: 'overridden',
      outcome_at: '',
      suggestions: long,
      reason: '',
    } as const;
    const batch = ['a', 'b'].map((end) => ({
      row: { ...row, comment: `${long}\0${end}` },
      silences: 'its user' as const,
    }));
    await Promise.all([store.recordFeedback(batch), store.recordFeedback(batch.toReversed())]);
    const comments = (await database.query('select comment from feedback order by comment')).map((r) => r.comment);
    expect(comments).toEqual([`${long}\uFFFDa`, `${long}\uFFFDb`]);
    expect(await Promise.all([deliveryTo(long, 'again'), deliveryTo('other', 'another')])).toEqual([
      'suppressed',
      'shown',
    ]);

    const use = (now: number) => store.useToken(EHR, `${long}\0`, NOW + 1000, now);
    expect((await Promise.all([use(NOW), use(NOW)])).sort()).toEqual([false, true]);
    expect(await use(NOW + 3_600_000)).toBe(true);
  });

  test('a repeat updates a finding and keeps its decision, and a code closes it', async () => {
    const { record, coder } = await site(newDatabase);
    expect(await record(audit())).toEqual({ ...NOTHING, added: 1 });
    expect(await record(audit())).toEqual(NOTHING);
    const [first] = await coder.findings();
    await coder.decide(first, 'query').expect(200);

    expect(await record(audit({ codes: ['I10'] }))).toEqual(NOTHING);
    const revised = audit({ modelVersion: 'v2', findings: [finding({ summary: 'Rose\0 again' })] });
    expect(await record(revised)).toEqual({ ...NOTHING, updated: 1 });
    expect(await coder.findings()).toMatchObject([
      { id: first.id, state: 'queried', summary: 'Rose\0 again', modelVersion: 'v2', codes: ['I10'], version: 3 },
    ]);

    const coded = audit({ codes: ['N17.9'], findings: [], settled: ['missing:N17'], undecided: 'all' });
    expect(await record(coded)).toEqual({ ...NOTHING, closed: 1 });
    const closed = await coder.read(`/findings/${first.id}`);
    expect(closed).toMatchObject({ state: 'coded', decision: 'queried', codes: ['N17.9'] });
    expect(closed.history).toMatchObject([
      { action: 'raised' },
      { action: 'queried', user: { subject: 'ann', name: 'Ann Coder' }, seen: { ...finding(), modelVersion: 'v1' } },
      { action: 'updated' },
      { action: 'coded' },
    ]);
  });

  test('what is no longer raised is withdrawn or corrected, unless the audit could not tell', async () => {
    const { record, coder } = await site(newDatabase);
    const findings = [finding(), finding({ code: 'E11' }), finding({ code: 'I10', key: 'edit:I10', kind: 'edit' })];
    const states = async () => (await coder.findings('sort=code&order=asc')).map(({ state }) => state);
    await record(audit({ findings }));
    expect(await record(audit({ findings: [], undecided: 'all' }))).toEqual(NOTHING);
    expect(await record(audit({ findings: [], undecided: ['missing:E11'] }))).toEqual({ ...NOTHING, closed: 2 });
    expect(await states()).toEqual(['open', 'corrected', 'withdrawn']);
    await record(audit({ findings: [], settled: ['missing:N17'], encounterAt: '2026-06-03T01:00:00+02:00' }));
    expect(await states()).toEqual(['withdrawn', 'corrected', 'coded']);
    expect(await coder.findings('from=2026-06-02&to=2026-06-02')).toHaveLength(3);
    expect(await record(audit({ findings }))).toEqual({ ...NOTHING, updated: 3 });
    expect(await states()).toEqual(['open', 'open', 'open']);
  });

  test('which decisions outlast a closure, or a change of kind', async () => {
    const { record, coder } = await site(newDatabase);
    const [withdrawn, coded] = [{ findings: [] }, { findings: [], settled: ['missing:N17'] }];
    const documented = { findings: [finding({ kind: 'uncoded', rule: 'documented' })] };
    const journeys = [
      ['reject', [withdrawn, {}], 'rejected'],
      ['query', [withdrawn, {}], 'queried'],
      ['query', [coded, {}], 'open'],
      ['accept', [coded, {}], 'open'],
      ['query', [documented], 'open'],
      ['reject', [documented], 'open'],
    ] as const;
    for (const [index, [action, audits, state]] of journeys.entries()) {
      const encounterId = `stay-${index}`;
      await record(audit({ encounterId }));
      const [raised] = await coder.findings(`encounter=${encounterId}`);
      await coder.decide(raised, action, { reason: 'why' }).expect(200);
      for (const more of audits) await record(audit({ encounterId, ...more }));
      expect([index, (await coder.read(`/findings/${raised.id}`)).state]).toEqual([index, state]);
    }
  });

  test('concurrent audits and batches never duplicate a finding', async () => {
    const { store, database } = await site(newDatabase);
    const records = Array.from({ length: 120 }, (_, index) => audit({ encounterId: `stay-${index}` }));
    const changes = await Promise.all([
      store.worklist.recordAll(EHR, records, NOW),
      store.worklist.recordAll(EHR, records.toReversed(), NOW),
      ...records.slice(0, 20).map((record) => store.worklist.recordAll(EHR, [record], NOW)),
    ]);
    expect(changes.reduce((sum, { added, updated }) => sum + added + updated, 0)).toBe(120);
    expect(await database.query('select finding from finding_history')).toHaveLength(120);
  });

  test('a batch is applied in order, even when its last audit repeats what is stored', async () => {
    const { store, record, coder } = await site(newDatabase);
    await record(audit());
    const changes = await store.worklist.recordAll(EHR, [audit(), audit({ findings: [] }), audit()], NOW);
    expect(changes).toEqual({ added: 0, updated: 1, closed: 1 });
    expect(await coder.findings()).toMatchObject([{ state: 'open' }]);
  });
}
