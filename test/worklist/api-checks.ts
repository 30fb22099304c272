import { parse } from 'csv-parse/sync';
import { NOW } from '../server/charts.js';
import { expectOutcome } from '../server/harness.js';
import { audit, EHR, finding, IDP, type NewDatabase, OTHER_EHR, OTHER_IDP, site } from './site.js';

const rowsOf = (csv: string): any[] => parse(csv, { columns: true, bom: true });

export function apiChecks(newDatabase: NewDatabase) {
  test('the list filters, sorts and pages', async () => {
    const { record, coder } = await site(newDatabase);
    await record(
      audit({ findings: [finding({ priority: 0.9 }), finding({ code: 'E11.22', kind: 'edit', rule: 'combination' })] }),
    );
    const visit = { patientId: 'patient-2', setting: 'outpatient', encounterAt: '2026-06-10T23:00:00Z' } as const;
    await record(audit({ ...visit, findings: [finding({ code: 'E11', priority: 0.7 })] }));
    const expected = {
      '': ['N17', 'E11', 'E11.22'],
      'sort=code&order=asc': ['E11', 'E11.22', 'N17'],
      'sort=encounterAt&limit=1': ['E11'],
      'limit=1&offset=2': ['E11.22'],
      'offset=3': [],
      'code=e11': ['E11', 'E11.22'],
      'code=%25': [],
      'kind=edit,uncoded': ['E11.22'],
      'rule=combination&rule=excludes1': ['E11.22'],
      'setting=outpatient&state=open': ['E11'],
      'state=rejected': [],
      'patient=patient-1&encounter=stay-1': ['N17', 'E11.22'],
      'patient=%00': [],
      'from=2026-06-10&to=2026-06-10': ['E11'],
    };
    for (const [query, codes] of Object.entries(expected)) {
      expect([query, (await coder.findings(query)).map(({ code }) => code)]).toEqual([query, codes]);
    }
    const { total, findings } = await coder.read('/findings?limit=1');
    expect([total, findings[0].evidence]).toEqual([3, undefined]);
    expect(await coder.read(`/findings/${findings[0].id}`)).toMatchObject(finding({ priority: 0.9 }));
    for (const query of ['limit=501', 'limit=1.5', 'offset=-1', 'state=done', 'sort=x', 'from=June', 'stat=open']) {
      expectOutcome(await coder.get(`/findings?${query}`), 400, new RegExp(query.split('=')[0]!));
    }
  });

  test('a decision needs the current version, and a rejection a reason', async () => {
    const { record, coder, as } = await site(newDatabase);
    await record(audit());
    const [open] = await coder.findings();
    expectOutcome(await coder.decide(open, 'reject'), 400, /reason: is needed/);
    expectOutcome(await coder.decide(open, 'reject', { reason: ' ' }), 400, /reason/);
    expectOutcome(await coder.decide(open, 'accept', { comment: 'x'.repeat(2001) }), 400, /comment/);
    expectOutcome(await coder.decide({ id: open.id }, 'accept'), 400, /version: is missing/);
    expectOutcome(await coder.decide(open, 'reopen'), 409, /open already/);
    expectOutcome(await coder.decide({ id: 'none', version: 1 }, 'accept'), 404, /No such finding/);

    const { body: rejected } = await coder.decide(open, 'reject', { reason: 'On dialysis' }).expect(200);
    expect(rejected).toMatchObject({ state: 'rejected', version: 2, history: [{}, { reason: 'On dialysis' }] });
    const other = await as('bob', ['coder']);
    expectOutcome(await other.decide(open, 'accept'), 409, /now rejected, at version 2/);
    const { body: reopened } = await other.decide(rejected, 'reopen').expect(200);
    expect([reopened.state, reopened.decision]).toEqual(['open', undefined]);

    await record(audit({ findings: [] }));
    expectOutcome(await coder.decide({ id: open.id, version: 4 }, 'accept'), 409, /closed the finding as withdrawn/);
  });

  test('the export has every row in order, and no formula', async () => {
    const { store, record, coder } = await site(newDatabase);
    const records = Array.from({ length: 600 }, (_, index) =>
      audit({ patientId: `p${index}`, findings: [finding({ priority: index / 1000 })] }),
    );
    await store.worklist.recordAll(EHR, records, NOW);
    const evidence = [{ statement: ' =1+1', entries: [{ text: 'µmol, "high"' }] }];
    await record(audit({ patientId: '-2+3', findings: [finding({ priority: 1, summary: '@SUM(A1)', evidence })] }));
    await coder.decide((await coder.findings())[0], 'reject', { reason: '+no\nway' }).expect(200);

    const { text, headers } = await coder.get('/findings.csv').expect(200);
    expect(headers).toMatchObject({ 'content-type': 'text/csv; charset=utf-8', 'transfer-encoding': 'chunked' });
    const [first, ...rest] = rowsOf(text);
    expect(first).toMatchObject({
      ...{ patient_id: "'-2+3", summary: "'@SUM(A1)", reason: "'+no\nway", state: 'rejected' },
      evidence: `' =1+1 (µmol, "high")`,
    });
    expect(rest.map((row) => row.patient_id)).toEqual(records.map(({ patientId }) => patientId).reverse());
    expect(rowsOf((await coder.get('/findings.csv?state=rejected')).text)).toHaveLength(1);
  });

  test("acceptance counts each finding's last decision, and credits the rule whose query led to a diagnosis", async () => {
    const { record, coder } = await site(newDatabase);
    const decide = async (encounter: string, action: string) =>
      coder.decide((await coder.findings(`encounter=${encounter}`))[0], action, { reason: 'why' }).expect(200);
    for (const encounterId of ['a', 'b', 'c']) await record(audit({ encounterId }));
    await record(audit({ encounterId: 'd', findings: [finding({ code: 'E11', rule: 'ada' })] }));
    await decide('a', 'query');
    await record(audit({ encounterId: 'a', findings: [finding({ kind: 'uncoded', rule: 'documented' })] }));
    await decide('a', 'accept');
    await record(audit({ encounterId: 'a', findings: [], settled: ['missing:N17'] }));
    await decide('b', 'accept');
    await decide('b', 'reject');
    await decide('c', 'accept');
    await decide('c', 'reopen');

    const unseen = { findings: 1, accepted: 0, rejected: 0, queried: 0, fixed: 0, rate: null };
    expect(await coder.read('/acceptance')).toEqual({
      byCode: [
        { key: 'E11', ...unseen },
        { key: 'N17', findings: 3, accepted: 1, rejected: 1, queried: 1, fixed: 1, rate: 2 / 3 },
      ],
      byRule: [
        { key: 'ada', ...unseen },
        { key: 'documented', findings: 1, accepted: 1, rejected: 0, queried: 0, fixed: 1, rate: 1 },
        { key: 'kdigo-aki', findings: 3, accepted: 0, rejected: 1, queried: 1, fixed: 1, rate: 0.5 },
      ],
    });
  });

  test("the access log has every read and decision, and the server's log has none of it", async () => {
    const { record, coder, as, server } = await site(newDatabase);
    await record(audit({ findings: [finding(), finding({ code: 'E11' })] }));
    await record(audit({ patientId: 'patient-2' }));
    await coder.findings();
    const [one] = await coder.findings('patient=patient-1');
    await coder.read(`/findings/${one.id}`);
    await coder.decide(one, 'reject', { reason: 'On dialysis' }).expect(200);
    await coder.decide(one, 'accept').expect(409);
    await coder.get('/findings.csv').expect(200);

    const officer = await as('pat', ['privacy']);
    const log = async (query: string): Promise<any[]> => (await officer.read(`/access-log?${query}`)).entries;
    const entries = await log('patient=patient-1');
    expect(entries.map(({ action }) => action)).toEqual(['export', 'reject', 'read', 'list', 'list']);
    expect(entries[1]).toEqual({
      ...{ id: expect.any(Number), at: new Date(NOW).toISOString(), action: 'reject', target: one.id },
      ...{ user: { issuer: IDP, subject: 'ann', name: 'Ann Coder' }, client: EHR, patientId: 'patient-1' },
    });
    expect(await log('user=pat')).toMatchObject([{ action: 'access-log' }]);
    expect(await log(`patient=patient-1&before=${entries[1].id}&limit=1`)).toEqual([entries[2]]);
    expect(await log('action=export')).toHaveLength(2);
    expect(server.logs.join()).not.toMatch(new RegExp(`patient-1|stay-1|dialysis|Creatinine|eyJ|${one.id}`));
  });

  test('no data leaves when its read cannot be logged', async () => {
    const { record, coder, database } = await site(newDatabase);
    await record(audit());
    const [one] = await coder.findings();
    await database.query('drop table access_log');
    for (const path of ['/findings', `/findings/${one.id}`]) expectOutcome(await coder.get(path), 500, /unexpectedly/);
    await expect(coder.get('/findings.csv')).rejects.toThrow(/aborted|hang up|ECONNRESET/);
    await coder.decide(one, 'accept').expect(500);
    expect(await database.query('select state from findings')).toEqual([{ state: 'open' }]);
  });

  test("users see only their issuer's clients and tenants", async () => {
    const { record, coder, as } = await site(newDatabase);
    const clients = [EHR, `${EHR} east`, OTHER_EHR, `${OTHER_EHR} north`, `${OTHER_EHR} south`, ''];
    for (const client of clients) await record(audit(), client);
    const stranger = await as('ann', ['coder', 'privacy'], { iss: OTHER_IDP });
    const ours = await coder.findings();
    expect(ours.map(({ client }) => client).sort()).toEqual([EHR, `${EHR} east`]);

    expect(await stranger.read('/findings')).toMatchObject({ total: 1, findings: [{ client: `${OTHER_EHR} north` }] });
    expectOutcome(await stranger.get(`/findings/${ours[0].id}`), 404, /No such finding/);
    expectOutcome(await stranger.decide(ours[0], 'accept'), 404, /No such finding/);
    expect(rowsOf((await stranger.get('/findings.csv')).text)).toHaveLength(1);
    expect((await stranger.read('/acceptance')).byCode).toMatchObject([{ findings: 1 }]);
    const { entries } = await stranger.read('/access-log');
    expect(entries.map(({ user }: any) => user.issuer)).toEqual([OTHER_IDP, OTHER_IDP]);
  });
}
