import { ago, at, bundle, concept, condition, encounter, lab, order, other, patient, LOINC } from './charts.js';
import { type Forechart, forechart } from './harness.js';

let server: Forechart;
/** Shows whatever risk is in the top fifth. */
let eager: Forechart;
beforeAll(async () => {
  server = await forechart();
  eager = await forechart({
    services: { 'onset-risk': { thresholds: { topPercent: 20, timesUsual: 0 }, cardLimit: 9 } },
  });
});

const atRisk = (...more: any[]) => [
  patient(),
  condition('K76.0', ago(100)),
  condition('I10', ago(900)),
  lab('2085-9', 29, 'mg/dL', ago(100)),
  lab('39156-5', 41, 'kg/m2', ago(100)),
  ...more,
];
const summaries = async (chart: any[], on = server) =>
  (await on.cards('onset-risk', chart)).map(({ summary }) => summary);
const about = async (code: string, chart: any[], on = server) =>
  (await summaries(chart, on)).filter((text) => text.includes(`(${code})`));
const predictions = async (task: string, chart: any[]) =>
  (await server.post(`/fhir/$predict?task=${task}`, bundle(chart))).body.prediction ?? [];
const codesOf = (prediction: any[]) => prediction.map(({ outcome }) => outcome.coding[0].code);

test('a high risk comes with its horizon, the usual risk, its drivers and what the model cannot see', async () => {
  const card = (await server.cards('onset-risk', atRisk())).find(({ summary }) => summary.includes('E11'));
  const [, risk, usual] =
    /^High risk of type 2 diabetes \(E11\): ([\d.]+)% within 3 years \(usual at age 60: ([\d.]+)%\)$/.exec(
      card.summary,
    )!;
  expect(Number(risk)).toBeGreaterThan(1.5 * Number(usual));
  expect(card.detail).toMatch(/HDL cholesterol 29 mg\/dL \(2026-03-07\), in the range under [\d.]+ mg\/dL/);
  expect(card.detail).toMatch(/cannot see: HbA1c, glucose, smoking, family history/);
  expect(card.suggestions).toBeUndefined();

  const [diabetes] = await predictions('onset-3y', atRisk());
  expect(Math.round(100 * diabetes.probabilityDecimal)).toBe(Math.round(Number(risk)));
  expect(diabetes.whenPeriod.end).toMatch(/^2029-06-1/);
});

test.each([
  ['a healthy adult', [patient({ birthDate: '1996-01-01' }), lab('2085-9', 70, 'mg/dL', ago(9))]],
  ['a child', [patient({ birthDate: '2012-01-01' }), ...atRisk(order('glipizide', ago(9))).slice(1)]],
  ['someone who has died', [patient({ deceasedBoolean: true }), ...atRisk().slice(1)]],
  ['an empty chart', [patient({ birthDate: '1940-01-01' })]],
])('%s gets no card', async (_, chart) => expect(await summaries(chart, eager)).toEqual([]));

test.each([
  ['E11', 'HbA1c', [lab('4548-4', 7.1, '%', ago(30))]],
  ['E11', 'metformin', [order('metformin', ago(30))]],
  ['E11', 'insulin glargine', [order('Lantus', ago(800)), condition('O24.410', ago(7000))]],
  [
    'E11',
    'HbA1c 9.1%',
    [
      lab('4548-4', 9.1, '%', ago(30)),
      condition('E11.9', ago(30), { verificationStatus: concept('s', 'provisional') }),
    ],
  ],
  ['I10', 'lisinopril', [order('lisinopril', ago(30))]],
  ['I10', 'Systolic', [lab('8480-6', 150, 'mm[Hg]', ago(30)), lab('8480-6', 162, 'mm[Hg]', ago(90))]],
  ['J44', 'tiotropium', [order('Spiriva', ago(30))]],
])('%s is possibly undiagnosed on %s, in a young adult too, and has no score', async (code, sign, signs) => {
  const cards = await server.cards('onset-risk', [patient({ birthDate: '1996-01-01' }), ...signs]);
  expect(cards.map(({ summary }) => summary)).toEqual([
    expect.stringMatching(new RegExp(`^Possibly undiagnosed .*\\(${code}\\)`)),
  ]);
  expect(cards[0].detail).toContain(sign);
  expect(cards[0].summary + cards[0].detail).not.toMatch(/within \d/);
});

test.each([
  ['the diagnosis', [condition('E11.9', ago(5000)), order('metformin', ago(9))]],
  ['type 1 diabetes', [condition('E10.9', ago(50)), lab('4548-4', 9, '%', ago(9))]],
  ['empagliflozin for heart failure', [condition('I50.22', ago(50)), order('Jardiance', ago(9))]],
  ['hypoglycaemia', [condition('E16.2', ago(50))]],
  ['metformin for prediabetes', [condition('R73.03', ago(50)), order('metformin', ago(9))]],
])('%s keeps every diabetes card away', async (_, more) =>
  expect(await about('E11', atRisk(...more), eager)).toEqual([]),
);

test.each([
  ['an old HbA1c that has since been normal', [lab('4548-4', 6.6, '%', ago(900)), lab('4548-4', 5.2, '%', ago(9))]],
  ['a drug that was stopped years ago', [order('glipizide', ago(800), { status: 'stopped' })]],
  [
    'pressures in hospital',
    [encounter('stay', ago(30), ago(25)), ...[29, 27].map((days) => lab('8480-6', 165, 'mm[Hg]', ago(days)))],
  ],
  [
    'pressures in pre-eclampsia',
    [condition('O14.03', ago(30)), ...[29, 27].map((days) => lab('8480-6', 165, 'mm[Hg]', ago(days)))],
  ],
])('%s is no sign of an undiagnosed disease', async (_, signs) => {
  expect((await summaries([patient(), ...signs])).join()).not.toMatch(/undiagnosed/);
});

test('an old infarction keeps its card away, and an HbA1c with no unit is not silence', async () => {
  const heart = [
    patient({ gender: 'male', birthDate: '1950-01-01' }),
    condition('I25.10', ago(90)),
    condition('E11.9', ago(90)),
  ];
  expect(await about('I21', heart, eager)).toHaveLength(1);
  expect(await about('I21', [...heart, condition('I25.2', ago(90))], eager)).toEqual([]);
  expect(await summaries([patient({ birthDate: '1996-01-01' }), lab('4548-4', 11, '', ago(9))])).toEqual([
    expect.stringMatching(/not assessed/),
  ]);
});

test.each(['R73.03', 'E66.01'])('%s raises the one-year risk of diabetes', async (code) => {
  const risk = async (...more: any[]) => (await predictions('onset-1y', [patient(), ...more]))[0].probabilityDecimal;
  expect(await risk(condition(code, ago(100)))).toBeGreaterThan(await risk());
});

test('a risk factor that a card cites is not among those that the model cannot see', async () => {
  const cards = await eager.cards('onset-risk', [
    patient({ birthDate: '1952-01-01' }),
    encounter('stay', ago(55), ago(50)),
    condition('F17.210', ago(50)),
    order('albuterol', ago(40)),
  ]);
  expect(cards.find(({ summary }) => summary.includes('J44')).detail).toMatch(
    /Raised by:.*F17.*cannot see: spirometry/s,
  );
});

describe('drugs that were given in hospital', () => {
  const admitted = (more = {}) => [
    patient({ birthDate: '1952-01-01' }),
    encounter('stay', ago(55), ago(50), { class: { code: 'IMP' }, ...more }),
    encounter('er', ago(30, 5), ago(30), { class: { code: 'EMER' } }),
    encounter('office', ago(20, 1), ago(20)),
    condition('K35.80', ago(50), at('stay')),
  ];
  const risks = async (chart: any[]) =>
    (await predictions('onset-1y', chart)).map(({ probabilityDecimal }: any) => probabilityDecimal);

  test.each([
    ['that names a stay', false, ago(52), at('stay')],
    ['that names an emergency visit', false, ago(30), at('er')],
    ['within a stay, with no encounter', false, ago(52), {}],
    ['within a stay, under an encounter that was not read', false, ago(52), at('ward')],
    ['for discharge', true, ago(50), { ...at('stay'), category: [concept('c', 'discharge')] }],
    ['for the ward', false, ago(52), { ...at('stay'), category: [concept('c', 'inpatient')] }],
    [
      'on the list of home drugs',
      true,
      ago(54),
      { resourceType: 'MedicationStatement', context: at('stay').encounter, dateAsserted: ago(54) },
    ],
    ['of an office visit', true, ago(20), at('office')],
    ['of the day before a stay', true, ago(55, 6), {}],
    ["with a stay's own date and no encounter, as in a survey", true, ago(55), {}],
    ['after a stay', true, ago(49), {}],
  ])('an order %s moves the score: %s', async (_, counts, time, more) => {
    const [without, withIt] = [await risks(admitted()), await risks([...admitted(), order('albuterol', time, more)])];
    expect(withIt.join() !== without.join()).toBe(counts);
  });

  test('a stay that goes on holds the orders since it began', async () => {
    const chart = admitted({ status: 'in-progress' });
    expect(await risks([...chart, order('albuterol', ago(2))])).toEqual(await risks(chart));
  });

  test.each(['insulin glargine', 'amlodipine', 'tiotropium'])('%s is a sign only at home', async (drug) => {
    const given = [...admitted(), order(drug, ago(52), at('stay'))];
    expect((await summaries(given)).join()).not.toMatch(/undiagnosed/);
    const [card] = await server.cards('onset-risk', [...given, order(drug, ago(100))]);
    expect(card.summary).toMatch(/^Possibly undiagnosed/);
    expect(card.detail).toContain(ago(100).slice(0, 10));
    expect(card.detail).not.toContain(ago(52).slice(0, 10));
  });
});

test('$predict leaves out only what is already diagnosed', async () => {
  expect(codesOf(await predictions('onset-1y', [patient()]))).toEqual(['E11', 'I10', 'J44', 'I21']);
  expect(codesOf(await predictions('onset-3y', [patient({ birthDate: '2020-01-01' })]))).toEqual(['E11', 'I10', 'I21']);
  const chart = atRisk(condition('J43.9', ago(9000)), order('glipizide', ago(9)), condition('I21.9', ago(-5)));
  expect(codesOf(await predictions('onset-1y', chart))).toEqual(['E11', 'I21']);
});

test("the survey's I21 gets no card, however high", async () => {
  const chart = [patient({ birthDate: '1950-01-01' }), condition('I25.10', ago(30)), order('clopidogrel', ago(30))];
  const cards = (await eager.cards('onset-risk', chart)).filter(({ summary }) => summary.includes('I21'));
  expect((await predictions('onset-1y', chart)).at(-1).probabilityDecimal).toBeGreaterThan(0.02);
  expect(cards.map(({ detail }) => detail).join()).not.toMatch(/within 1 year/);
});

test('results that cannot be read give no percentage, and no silence', async () => {
  const withoutLabs = async (chart: any[]) => {
    const body = await server.prefetched('onset-risk', chart);
    return server.answer('onset-risk', {
      ...body,
      prefetch: { ...body.prefetch, labs: { resourceType: 'OperationOutcome' } },
    });
  };
  const [quiet] = await withoutLabs([patient({ birthDate: '1996-01-01' })]);
  expect(quiet.summary).toMatch(/not assessed/);
  expect(quiet.detail).toMatch(/type 2 diabetes.*Could not read: labs/s);
  const cards = await withoutLabs([patient(), condition('E11.9', ago(50)), condition('K76.0', ago(50))]);
  expect(cards[0].summary).toMatch(/High risk of hypertension.*well above the usual/);
  expect(cards.map(({ detail }) => detail).join()).not.toMatch(/\d%/);
});

test('smoking status is read, and not counted as unmapped', async () => {
  const smoking = other('Observation', {
    code: concept(LOINC, '72166-2'),
    valueCodeableConcept: { text: 'Former smoker' },
  });
  const { body } = await server.post('/fhir/$predict?task=onset-1y', bundle([patient(), smoking]));
  expect(body.note.map(({ text }: any) => text).join()).not.toMatch(/Not mapped/);
});

test('a starter can be switched off, and with both the service goes', async () => {
  const none = await forechart({ models: { 'onset-1y': null, 'onset-3y': null } });
  expect((await none.http.get('/cds-services')).text).not.toContain('onset-risk');
  await expect(forechart({ models: { 'next-visit': null } })).rejects.toThrow(
    /only a starter onset or early-warning model/,
  );
});
