import { DAY_MS } from '../../src/platform/time.js';
import { NOW, officeChart } from '../server/charts.js';
import { expectOutcome, forechart } from '../server/harness.js';
import { audit, comparison, CONFIG, EHR, type NewDatabase, site } from '../worklist/site.js';
import { clientToken, ehrOf, LIKELY, override, until } from './calls.js';

export function replicaChecks(newDatabase: NewDatabase) {
  test('a JWT works on one of them, and a card that is overridden on one stays away on the other', async () => {
    const { dataDir, databaseUrl } = await newDatabase();
    const start = () => forechart({ ...CONFIG, databaseUrl }, { dataDir });
    const replicas = [await start(), await start()];
    for (let round = 0; round < 10; round++) {
      const token = await clientToken('/cds-services');
      const answers = await Promise.all(
        replicas.map(({ http }) => http.get('/cds-services').auth(token, { type: 'bearer' })),
      );
      expect(answers.map(({ status }) => status).sort()).toEqual([200, 401]);
      expectOutcome(
        answers.find(({ status }) => status === 401),
        401,
        /used before/,
      );
    }

    const [one, other] = replicas.map(({ url }) => ehrOf(url));
    const body = await one!.prefetched('likely-diagnoses', officeChart());
    const [card] = (await one!.call(LIKELY, body)).body.cards;
    expect((await other!.call(`${LIKELY}/feedback`, override(card.uuid))).status).toBe(200);
    for (const ehr of [one!, other!]) expect((await ehr.call(LIKELY, body)).body).toEqual({ cards: [] });
  });
}

export function retentionChecks(newDatabase: NewDatabase) {
  test('only what the config names goes, and only once it is old', async () => {
    const { database, server, store, coder, as, record } = await site(newDatabase);
    const ehr = ehrOf(server.url);
    const [card] = (await ehr.call(LIKELY, await ehr.prefetched('likely-diagnoses', officeChart()))).body.cards;
    for (const uuid of [card.uuid, 'never-sent']) await ehr.call(`${LIKELY}/feedback`, override(uuid));
    await record(audit({ comparisons: [comparison()], codes: ['J18.9'] }));
    await coder.decide((await coder.findings())[0], 'accept').expect(200);
    // As old a stay, but its finding is raised later.
    await store.worklist.recordAll(EHR, [audit({ encounterId: 'audited-late' })], NOW + 20 * DAY_MS);
    const manager = await as('max', ['manager']);
    const draw = () => manager.post('/reviews', { title: 'June', codes: ['E11'] }).expect(201);
    await draw();
    await manager.post(`/reviews/${(await draw()).body.id}/close`).expect(200);

    const tables =
      'cards feedback overrides encounters findings finding_details finding_history comparisons reviews review_cases access_log';
    async function counts() {
      const found: Record<string, number> = {};
      for (const table of tables.split(' ')) found[table] = (await database.query(`select * from ${table}`)).length;
      return found;
    }
    const before = await counts();
    expect(Object.values(before)).not.toContain(0);
    const all = { cards: 30, findings: 30, reviews: 30, accessLog: 30 };
    await store.expire({}, NOW + 9000 * DAY_MS);
    await store.expire(all, NOW + 30 * DAY_MS);
    expect(await counts()).toEqual(before);

    const { dataDir, databaseUrl } = database;
    const later = await forechart({ databaseUrl, retentionDays: { cards: 30 } }, { dataDir, now: NOW + 31 * DAY_MS });
    await until(() => later.logs.join().includes('"deleted":{"cards":1,"strayFeedback":1}'));
    expect(await counts()).toEqual({ ...before, cards: 0, feedback: 0 });

    await store.expire(all, NOW + 31 * DAY_MS);
    expect(await counts()).toEqual({
      ...{ cards: 0, feedback: 0, overrides: 1, comparisons: 0, reviews: 1, review_cases: 1, access_log: 0 },
      ...{ encounters: 1, findings: 1, finding_details: 1, finding_history: 1 },
    });
    expect(await coder.findings()).toMatchObject([{ encounterId: 'audited-late' }]);
  });
}
