import fc from 'fast-check';
import {
  ago,
  at,
  bundle,
  concept,
  condition,
  creatinine,
  encounter,
  ICD10,
  kidneyInjury,
  officeChart,
  order,
  other,
  patient,
  stayChart,
} from './charts.js';
import { expectOutcome, type Forechart, forechart } from './harness.js';

let server: Forechart;
beforeAll(async () => {
  server = await forechart();
});

const predict = (query: string, body: any) => server.post(`/fhir/$predict?${query}`, body);
async function scores(query: string, resources: any[]): Promise<Record<string, number>> {
  const { body } = await predict(query, bundle(resources)).expect(200);
  return Object.fromEntries(body.prediction.map((p: any) => [p.outcome.coding[0].code, p.probabilityDecimal]));
}

test('it gives a RiskAssessment with every outcome, even for only age and sex', async () => {
  const { body } = await predict('task=next-visit', bundle([patient()])).expect('Content-Type', /fhir\+json/);
  expect(body).toMatchObject({ resourceType: 'RiskAssessment', status: 'final', subject: { reference: 'Patient/p' } });
  expect(body.prediction).toHaveLength(280);
  expect(body.prediction.filter(({ probabilityDecimal: p }: any) => !(p > 0 && p < 1))).toEqual([]);
  const audited = Object.keys(await scores('task=code-audit', [patient()]));
  expect(audited.slice(0, 5)).toEqual(['E11', 'N18', 'N17', 'I10', 'I50']);
  expect(audited).toHaveLength(385);
});

test("it gives the hook's numbers", async () => {
  const chart = officeChart();
  await server.cards('likely-diagnoses', chart);
  const predicted = await scores('task=next-visit&encounter=today', chart);
  const findings = JSON.parse(server.rows('cards').at(-1).findings);
  expect(findings.length).toBeGreaterThan(1);
  for (const { code, probability } of findings) expect(predicted[code]).toBe(probability);
});

test('`at` is inclusive, in any zone, and a date takes in its day', async () => {
  const chart = [patient(), condition('J45.909', '2026-03-01T10:00:00-05:00')];
  const asthma = async (time: string) => (await scores(`task=next-visit&at=${time}`, chart)).J45!;
  const known = await asthma('2026-03-01T15:00:00Z');
  expect(await asthma('2026-03-01T14:59:59.999Z')).toBeLessThan(known / 5);
  expect(await asthma('2026-03-01T17:00:00+02:00')).toBe(known);
  expect(await asthma('2026-03-01')).toBeCloseTo(known, 2);
});

test('nothing that was learned later changes a score, in any order of entries', async () => {
  const chart = [...stayChart(...kidneyInjury()), ...officeChart().slice(2)];
  const time = ago(2);
  const learnedLater = fc
    .tuple(fc.integer({ min: 0, max: 47 }), fc.integer({ min: 2, max: 800 }))
    .chain(([hours, days]) => {
      const [late, early] = [ago(0, hours), ago(days)];
      return fc.constantFrom(
        condition('N18.4', late, { onsetDateTime: early }),
        condition('N18.4', late, { abatementDateTime: early }),
        condition('E10.9', undefined, { ...at('stay') }),
        condition('I50.9', undefined),
        condition('J44.9', '2026-06'),
        creatinine(7, early, { issued: late }),
        order('glipizide', late),
        other('MedicationStatement', {
          medicationCodeableConcept: { text: 'glipizide' },
          effectiveDateTime: early,
          dateAsserted: late,
        }),
        other('Claim', {
          created: late,
          billablePeriod: { end: early },
          diagnosis: [{ diagnosisCodeableConcept: concept(ICD10, 'N18.5') }],
        }),
        encounter(`later-${hours}`, late, late),
      );
    });
  for (const task of ['next-visit', 'code-audit']) {
    const query = `task=${task}&at=${time}`;
    const expected = await scores(query, chart);
    await fc.assert(
      fc.asyncProperty(
        fc.array(learnedLater),
        fc.shuffledSubarray(chart, { minLength: chart.length }),
        async (later, shuffled) => {
          expect(await scores(query, [...later, ...shuffled])).toEqual(expected);
        },
      ),
      { seed: 2, numRuns: 25 },
    );
  }
});

test.each([
  ['task=onset', bundle([patient()]), /task/],
  ['task=next-visit&at=03/01/2026', bundle([patient()]), /at must be a date/],
  ['task=next-visit&at=2026-02-30', bundle([patient()]), /at must be a date/],
  ['task=code-audit&encounter=none', bundle([patient()]), /encounter/],
  ['task=next-visit', patient(), /must be a FHIR Bundle/],
  ['task=next-visit', bundle([]), /holds 0/],
  ['task=next-visit', bundle([patient(), patient({ id: 'q' })]), /holds 2/],
  [
    'task=next-visit',
    bundle([patient(), condition('I10', ago(1), { subject: { reference: 'Patient/q' } })]),
    /another patient/,
  ],
])('%s with a wrong parameter or body is a 400 (%#)', async (query, body, cause) => {
  expectOutcome(await predict(query, body), 400, cause);
});

test("a visit's prediction reads neither its own unlinked entries nor, once it is over, what came after", async () => {
  const past = [patient(), condition('E11.9', ago(200)), encounter('past', ago(60, 2), ago(60))];
  const query = 'task=next-visit&encounter=past';
  const plain = await scores(query, past);
  expect(await scores(query, [...past, condition('N18.4', ago(10))])).toEqual(plain);

  const during = `${query}&at=${ago(60)}`;
  expect(await scores(during, [...past, condition('N18.4', ago(60, 1))])).toEqual(await scores(during, past));
});
