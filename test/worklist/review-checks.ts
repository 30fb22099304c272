import { NOW } from '../server/charts.js';
import { expectOutcome } from '../server/harness.js';
import { audit, comparison, EHR, type NewDatabase, OTHER_EHR, OTHER_IDP, site } from './site.js';

const GROUPS = [
  { count: 10, opinion: 'present', coded: false },
  { count: 5, opinion: 'absent', coded: true },
  { count: 25, opinion: 'present', coded: true },
  { count: 60, opinion: 'absent', coded: false },
] as const;
const STAYS = GROUPS.flatMap(({ count, ...stay }) => Array.from({ length: count }, () => stay));
const DESIGN = { title: 'June', codes: ['E11'], seed: 7, sizes: { missing: 8, agreedPresent: 6, agreedAbsent: 6 } };

/** Each stay's only fact is its number, by which a test knows the truth. */
const stayOf = ({ facts }: any) => Number(facts[0].entries[0].text);

export function reviewChecks(newDatabase: NewDatabase) {
  async function audited() {
    const all = await site(newDatabase);
    const records = STAYS.map((stay, index) => {
      const facts = [{ statement: 'Glucose', entries: [{ text: `${index}`, source: `Observation/${index}` }] }];
      return audit({ patientId: `patient-${index}`, codes: ['I10'], comparisons: [comparison({ ...stay, facts })] });
    });
    await all.store.worklist.recordAll(EHR, records, NOW);
    await all.store.worklist.recordAll(OTHER_EHR, records.slice(0, 3), NOW);
    const [manager, reviewer] = [await all.as('meg', ['manager']), await all.as('rex', ['reviewer'])];
    const draw = async (more = {}) =>
      `/reviews/${(await manager.post('/reviews', { ...DESIGN, ...more }).expect(201)).body.id}`;
    const cases = async (review: string): Promise<any[]> => (await reviewer.read(`${review}/cases`)).cases;
    return { ...all, manager, reviewer, draw, cases };
  }

  test('a sample is seeded and shuffled, and its cases give nothing away', async () => {
    const { manager, reviewer, draw, cases } = await audited();
    const review = await draw();
    const first = await cases(review);
    expect(first).toHaveLength(25);
    for (const one of first) {
      const facts = [{ statement: 'Glucose', entries: [{ text: expect.any(String) }] }];
      expect(one).toEqual({ id: expect.any(String), condition: 'Diabetes', facts });
    }
    const groups = first.map((one) => STAYS[stayOf(one)]);
    expect(
      groups.filter((group, index) => JSON.stringify(group) !== JSON.stringify(groups[index - 1])).length,
    ).toBeGreaterThan(10);
    expect((await reviewer.read('/reviews')).reviews).toEqual([
      { id: expect.any(String), title: 'June', createdAt: expect.any(String), cases: 25, judged: 0 },
    ]);
    expect((await reviewer.read(`${review}/cases?offset=20&limit=2`)).cases).toEqual(first.slice(20, 22));

    const again = await cases(await draw());
    expect(again.map(stayOf)).toEqual(first.map(stayOf));
    expect(new Set([...first, ...again].map(({ id }) => id)).size).toBe(50);
    expect((await cases(await draw({ seed: 8 }))).map(stayOf)).not.toEqual(first.map(stayOf));

    expectOutcome(await manager.post('/reviews', { ...DESIGN, codes: ['E11', 'N18'] }), 400, /codes.1: has no case/);
    expectOutcome(await manager.post('/reviews', { ...DESIGN, from: '2026-06-02' }), 400, /codes.0: has no case/);
    expectOutcome(await manager.post('/reviews', { ...DESIGN, sizes: { missing: 5000 } }), 400, /5000 cases at most/);
  });

  test('the report waits for the close, and then weighs the verdicts', async () => {
    const { manager, reviewer, draw, cases, as, record } = await audited();
    const review = await draw();
    const sampled = await cases(review);
    const path = ({ id }: any) => `${review}/cases/${id}/verdict`;
    // The model is right throughout, but for stay 10, and the reviewer is unsure of stay 11.
    for (const one of sampled) {
      const present = STAYS[stayOf(one)]!.opinion === 'present' || stayOf(one) === 10;
      await reviewer.post(path(one), { present: !present, confidence: 'low' }).expect(200);
      await reviewer.post(path(one), { present, confidence: stayOf(one) === 11 ? 'low' : 'high' }).expect(200);
    }
    expectOutcome(await reviewer.post(path(sampled[0]), { present: true }), 400, /confidence/);
    expectOutcome(await reviewer.post(path({ id: 'x' }), { present: true, confidence: 'low' }), 404, /No such case/);
    expect((await cases(review)).filter(({ verdict }) => verdict)).toHaveLength(25);
    const second = await as('sue', ['reviewer']);
    expect((await second.read(`${review}/cases`)).cases).toEqual(sampled);
    await record(audit({ patientId: 'patient-10', codes: [] }));

    expectOutcome(await manager.get(`${review}/report`), 409, /still open/);
    expect((await manager.post(`${review}/close`).expect(200)).body).toMatchObject({ cases: 25, judged: 25 });
    expectOutcome(await second.post(path(sampled[0]), { present: true, confidence: 'low' }), 409, /closed/);
    expectOutcome(await reviewer.get(`${review}/report`), 403, /role manager/);

    const report = await manager.read(`${review}/report`);
    expect(report.design.seed).toBe(7);
    expect(report.allVerdicts.conditions).toMatchObject([
      {
        ...{ code: 'E11', name: 'Diabetes', encounters: 100, undecided: 0 },
        modelRight: {
          missing: { hits: 8, cases: 8 },
          unsupported: { hits: 4, cases: 5 },
          agreed: { hits: 12, cases: 12 },
        },
        miscoded: { rate: expect.closeTo(0.14, 10) },
      },
    ]);
    expect(report.highConfidence.overall).toMatchObject({
      undecided: 1,
      modelRight: { unsupported: { hits: 3, cases: 4 } },
    });
    expect(report.cases.find(({ patientId }: any) => patientId === 'patient-10')).toMatchObject({
      stratum: 'unsupported',
      verdicts: [{ reviewer: 'rex', present: true, confidence: 'high' }],
    });
  });

  test('nobody reviews who can see, or has seen, behind the blind', async () => {
    const { draw, cases, as, reviewer } = await audited();
    const review = await draw();
    const [one] = await cases(review);
    const attempts = async (user: typeof reviewer, status: number, cause: RegExp) => {
      expectOutcome(await user.get(`${review}/cases`), status, cause);
      expectOutcome(
        await user.post(`${review}/cases/${one.id}/verdict`, { present: true, confidence: 'low' }),
        status,
        cause,
      );
    };
    await attempts(await as('both', ['reviewer', 'coder']), 403, /also a coder/);
    await attempts(await as('meg', ['reviewer']), 403, /drew a review/);
    await attempts(await as('rex', ['reviewer'], { iss: OTHER_IDP }), 404, /No such review/);

    await (await as('rex', ['coder'])).findings(`patient=patient-${stayOf(one)}`);
    await attempts(reviewer, 403, /not blind/);
  });

  test('a later audit replaces the comparisons, and one that could not read the codes leaves them', async () => {
    const { record, database } = await site(newDatabase);
    const strata = async () => (await database.query('select stratum from comparisons')).map(({ stratum }) => stratum);
    await record(audit({ codes: [], comparisons: [comparison()] }));
    await record(audit());
    await record(audit({ codes: [], undecided: 'all' }));
    expect(await strata()).toEqual(['missing']);
    await record(audit({ codes: ['E11.9'], comparisons: [comparison({ coded: true })] }));
    expect(await strata()).toEqual(['agreedPresent']);
    await record(audit({ codes: [], undecided: 'all' }));
    expect(await strata()).toEqual([]);
  });
}
