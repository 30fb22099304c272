import {
  ago,
  at,
  bundle,
  claim,
  concept,
  condition,
  creatinine,
  encounter,
  kidneyInjury,
  lab,
  order,
  other,
  patient,
  SNOMED,
  stayChart,
} from './charts.js';
import { expectOutcome, type Forechart, forechart } from './harness.js';

let server: Forechart;
/** Raises whatever has an indicator, so that tests of the criteria do not hang on the model. */
let criteria: Forechart;
beforeAll(async () => {
  server = await forechart();
  criteria = await forechart({ services: { 'code-audit': { thresholds: { withCriterion: 0, withIndicator: 0 } } } });
});

const raised = async (chart: any[], on = server, context = {}, more = {}) =>
  (await on.cards('code-audit', chart, context, more))
    .map(({ summary }) => /\((\w{3})\)|incomplete/.exec(summary)![1] ?? 'incomplete')
    .sort();
const own = at('stay');
const diabetes = [lab('4548-4', 8.9, '%', ago(4), own), order('metformin', ago(3), own)];
const chronic = [
  creatinine(1.9, ago(200)),
  creatinine(2.0, ago(100)),
  creatinine(2.0, ago(4), own),
  creatinine(1.9, ago(1), own),
];
const dialysis = (time: string, more = {}) =>
  other('Procedure', { code: concept(SNOMED, '302497006'), performedDateTime: time, ...more });

test('each condition is raised with its code and its criterion', async () => {
  const [injury] = await server.cards('code-audit', stayChart(...kidneyInjury()));
  expect(injury.summary).toMatch(/acute kidney injury \(N17\)/);
  expect(injury.detail).toContain('(KDIGO): Creatinine 0.9 mg/dL (2026-06-11), Creatinine 2.3 mg/dL (2026-06-12)');
  expect(injury.suggestions.map(({ actions }: any) => actions[0].resource.resourceType)).toEqual(['Task']);

  const [sugar] = await server.cards('code-audit', stayChart(...diabetes));
  expect(sugar.summary).toMatch(/diabetes mellitus \(E11\)/);
  expect(sugar.detail).toMatch(/ADA.*HbA1c 8.9% \(2026-06-11\)/);

  // CKD-EPI 2021 for a woman of 60 with creatinine 1.9: 142 × (1.9 / 0.7)^−1.2 × 0.9938^60 × 1.012 = 29.9.
  const [kidney] = await server.cards('code-audit', stayChart(...chronic));
  expect(kidney.summary).toMatch(/chronic kidney disease \(N18\)/);
  expect(kidney.detail).toMatch(/three months.*eGFR 30 /);
});

test.each([
  ['N17', kidneyInjury(), condition('N17.9', ago(0), own)],
  [
    'N17 as ICD-9',
    kidneyInjury(),
    condition('', undefined, { ...own, code: concept('http://hl7.org/fhir/sid/icd-9-cm', '5849') }),
  ],
  ['N17 with no encounter', kidneyInjury(), condition('N17.9', ago(2))],
  ['type 1 diabetes', diabetes, condition('E10.9', ago(2), own)],
  ['hypertensive CKD', chronic, condition('I12.9', ago(2), own)],
  ['a Claim', diabetes, claim(['J18.9', 'E11.9'])],
])('a stay that has %s gets no card', async (_, signs, diagnosis) => {
  expect(await raised(stayChart(...signs, diagnosis))).toEqual([]);
});

test.each([
  ['E11', [lab('4548-4', 11, '%', ago(3))]],
  ['E11', [lab('1558-6', 180, 'mg/dL', ago(3)), lab('1558-6', 190, 'mg/dL', ago(2))]],
  ['E10', [condition('E10.9', ago(90)), lab('4548-4', 11, '%', ago(3))]],
  ['N17', [creatinine(0.5, ago(4)), creatinine(1.0, ago(3))]],
  ['N18', [lab('33914-3', 25, 'mL/min', ago(200)), lab('33914-3', 24, 'mL/min', ago(3))]],
  ['N18', [lab('9318-7', 900, 'mg/g', ago(200)), lab('9318-7', 1200, 'mg/g', ago(3))]],
])('decisive results raise %s whatever the model says (%#)', async (code, signs) => {
  expect(await raised(stayChart(...signs))).toEqual([code]);
});

test('with no sex there is no eGFR, and CKD is not assessed', async () => {
  const [card] = await server.cards('code-audit', [patient({ gender: 'unknown' }), ...stayChart(...chronic).slice(1)]);
  expect(card.detail).toMatch(/Not assessed.*chronic kidney disease.*sex unknown/s);
});

test('a refuted diagnosis is not on the stay', async () => {
  const refuted = condition('N17.9', ago(2), { ...own, verificationStatus: concept('s', 'refuted') });
  expect(await raised(stayChart(...kidneyInjury(), refuted))).toEqual(['N17']);
});

test.each([
  ['normal results', [creatinine(0.9, ago(4)), creatinine(1.0, ago(2)), lab('2345-7', 105, 'mg/dL', ago(2))], []],
  ['a rise of just 0.3 in just 48 hours', [creatinine(0.9, ago(4)), creatinine(1.2, ago(2))], ['N17']],
  ['a rise of 0.3 in 49 hours', [creatinine(0.9, ago(4, 1)), creatinine(1.2, ago(2))], []],
  ['half as much again in 7 days', [creatinine(0.8, ago(8)), creatinine(1.2, ago(1))], ['N17']],
  ['SI units', [lab('14682-9', 80, 'umol/L', ago(4)), lab('14682-9', 190, 'umol/L', ago(3))], ['N17']],
  ['a rise before the stay', [creatinine(0.9, ago(30)), creatinine(2.3, ago(29))], []],
  ['a voided result', [creatinine(0.9, ago(4)), creatinine(2.3, ago(3), { status: 'entered-in-error' })], []],
  ['swings on dialysis', [dialysis(ago(7)), ...kidneyInjury()], []],
  ['swings after the first session', [dialysis(ago(4, 5), own), ...kidneyInjury()], []],
  ['a rise that led to dialysis', [dialysis(ago(2), own), ...kidneyInjury()], ['N17']],
  ['swings in earlier ESRD', [condition('N18.6', ago(300)), ...kidneyInjury()], ['N18']],
  ['one low eGFR', chronic.slice(3), []],
  ['double an older baseline', [creatinine(0.9, ago(100)), ...chronic.slice(3)], ['N17']],
  [
    'ESRD that a transplant ended',
    [condition('N18.6', ago(3000)), condition('Z94.0', ago(400)), ...kidneyInjury()],
    ['N17', 'N18'],
  ],
  ["results under the laboratory's own encounter", kidneyInjury(at('lab')), ['N17']],
  [
    'a decimal comma',
    [creatinine(0.9, ago(4)), creatinine(0, ago(3), { valueQuantity: undefined, valueString: '3,4 mg/dL' })],
    ['N17'],
  ],
  ['results of unknown order', [creatinine(0.9, '2026-06-12'), creatinine(3.4, '2026-06-12')], ['N17']],
  ['empagliflozin with a normal HbA1c', [order('Jardiance', ago(3)), lab('4548-4', 5.2, '%', ago(3))], []],
  [
    'a withheld result',
    [
      creatinine(0.9, ago(4)),
      creatinine(0, ago(3), { valueQuantity: undefined, dataAbsentReason: concept('s', 'masked') }),
    ],
    ['incomplete'],
  ],
  [
    'one local result among mapped ones',
    [creatinine(0.9, ago(4)), lab('2345-7', 99, 'mg/dL', ago(4)), creatinine(3, ago(3), { code: { text: 'CREAT' } })],
    ['incomplete'],
  ],
  ['only nameless local results', [creatinine(3, ago(3), { code: concept('urn:local', '17') })], ['incomplete']],
  [
    'the diagnosis under a local code',
    [...kidneyInjury(), condition('', ago(2), { ...own, code: { text: 'Acute kidney injury' } })],
    ['incomplete'],
  ],
  [
    'a differential diagnosis',
    [...kidneyInjury(), condition('N17.9', ago(2), { ...own, verificationStatus: concept('s', 'differential') })],
    ['N17'],
  ],
  ['sliding-scale insulin', [order('insulin lispro', ago(3), own)], []],
  ['HbA1c of 48 mmol/mol', [lab('59261-8', 48, 'mmol/mol', ago(3))], ['E11']],
  ['HbA1c of 6.4%', [lab('4548-4', 6.4, '%', ago(3))], []],
  ['creatinine in an unknown unit', [lab('2160-0', 9, 'grains', ago(3))], ['incomplete']],
  ['creatinine under a local code', [creatinine(3, ago(3), { code: { text: 'Creatinine' } })], ['incomplete']],
])('the criteria on %s', async (_, signs, codes) => expect(await raised(stayChart(...signs), criteria)).toEqual(codes));

test.each([
  ['in one admission', chronic.slice(2)],
  ['that recovered between', [...chronic, creatinine(0.7, ago(50))]],
])('low eGFR %s only supports CKD, and meets no criterion', async (_, signs) => {
  const cards = await criteria.cards('code-audit', stayChart(...signs));
  expect(cards).toMatchObject([{ summary: expect.stringContaining('(N18)'), indicator: 'info' }]);
  expect(cards[0].detail).toContain('not yet for three months');
});

test('a new rise from a normal baseline is not called chronic', async () => {
  expect(await raised(stayChart(creatinine(0.9, ago(100)), ...chronic.slice(2)))).not.toContain('N18');
});

test.each([
  { class: { code: 'EMER' } },
  { class: { code: 'AMB' }, hospitalization: { admitSource: {} } },
  { class: { code: 'OBSENC' } },
  { class: undefined },
])('%j is a stay', async (details) => {
  const chart = [patient(), encounter('stay', ago(5), ago(0, 1), details), ...kidneyInjury({})];
  expect((await server.cards('code-audit', chart))[0].summary).toMatch(/N17.*this stay/);
});

test("an emergency visit that is part of the stay lends it its diagnoses, as does the stay's own list", async () => {
  const part = encounter('ed', ago(5, 4), ago(5), { class: { code: 'EMER' }, partOf: own.encounter });
  expect(await raised(stayChart(...kidneyInjury(), part, condition('N17.9', undefined, at('ed'))))).toEqual([]);

  const problem = condition('E11.9', ago(900));
  const chart = stayChart(...diabetes, problem);
  expect(await raised(chart)).toEqual(['E11']);
  chart[1].diagnosis = [{ condition: { reference: `Condition/${problem.id}` } }];
  expect(await raised(chart)).toEqual([]);
});

test('an office visit is not asked about a disease that it neither tested nor treated', async () => {
  const chart = [
    patient(),
    encounter('stay', ago(1, 1), ago(1)),
    condition('E11.9', ago(90)),
    lab('4548-4', 8, '%', ago(90)),
  ];
  expect(await raised(chart)).toEqual([]);
  expect(await raised([...chart, ...diabetes])).toEqual(['E11']);
});

test('opening a chart audits only a discharge or a finished encounter', async () => {
  const open = [patient(), encounter('stay', ago(5), undefined, { class: { code: 'IMP' } }), ...kidneyInjury()];
  const view = (trigger?: string) => ({
    hook: 'patient-view',
    extension: { 'com.epic.cdshooks.request.bpa-trigger-action': trigger },
  });
  expect(await raised(open, server, {}, view('60'))).toEqual([]);
  expect(await raised(open, server, {}, view('27'))).toEqual(['N17']);
  expect(await raised(open)).toEqual(['N17']);
  expect(await raised(stayChart(...kidneyInjury()), server, {}, view())).toEqual(['N17']);
  expect(await raised(stayChart(...kidneyInjury()), server, { encounterId: undefined }, view())).toEqual([]);
  expect(await raised(stayChart(...kidneyInjury()), server, { userId: 'Patient/p' }, view())).toEqual([]);
});

test('odd entries and dates are disclosed, and hide no finding', async () => {
  const body = await server.prefetched('code-audit', stayChart(...kidneyInjury(), creatinine(1, '06/12/2026')));
  body.prefetch.conditions.entry.push(null, { resource: { resourceType: 'condition' } });
  const [card, ...more] = await server.answer('code-audit', body);
  expect([card.summary, more]).toEqual([expect.stringContaining('N17'), []]);
  expect(card.detail).toContain('conditions (some entries are malformed); Observation dates that are not ISO 8601');
});

test('an encounter that the chart lacks is a 412', async () => {
  const body = await server.prefetched('code-audit', stayChart(), { encounterId: 'other' });
  expectOutcome(await server.post('/cds-services/code-audit', body), 412, /encounter to audit/);
});

test("the models of the chart never see the encounter's own codes", async () => {
  // The other labels are predicted from a visit's drugs and its other codes.
  const fromChart = ['E11', 'I10', 'I50', 'N17', 'N18'];
  const codeOf = ({ outcome }: any) => outcome.coding[0].code;
  const score = async (...more: any[]) => {
    const chart = bundle(stayChart(...diabetes.slice(0, 1), ...more));
    const { body } = await server.post('/fhir/$predict?task=code-audit&encounter=stay', chart);
    return body.prediction.filter((each: any) => fromChart.includes(codeOf(each)));
  };
  const plain = await score();
  expect(plain.map(codeOf).sort()).toEqual(fromChart);
  expect(
    await score(condition('N18.4', ago(9), own), condition('E11.9', ago(2)), condition('N17.9', undefined, own)),
  ).toEqual(plain);
  expect(await score(condition('N18.4', ago(9)))).not.toEqual(plain);
});
