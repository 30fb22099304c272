import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { shippedPath } from '../../src/platform/paths.js';
import { commandsIn } from '../cli/commands.js';
import { ago, bundle, condition, encounter, order, patient } from './charts.js';
import { type Forechart, forechart, scratchDir } from './harness.js';

const dir = scratchDir();
const { succeed } = commandsIn(dir);
let server: Forechart;
beforeAll(async () => void (server = await forechart()));

const emergency = (days: number) => encounter(`er${days}`, ago(days, 3), ago(days), { class: { code: 'EMER' } });
const DIAGNOSES = ['I10', 'I25.10', 'I50.9', 'E11.9', 'F41.1', 'F32.9', 'K21.9', 'G47.33', 'M54.50', 'J18.9', 'E78.5'];
const DRUGS = [
  'albuterol',
  'prednisone',
  'furosemide',
  'gabapentin',
  'metformin',
  'lisinopril',
  'sertraline',
  'oxycodone',
  'omeprazole',
  'atorvastatin',
];
const frail = (airway: any[] = [condition('J44.9', ago(90))], person = patient()) => [
  person,
  ...airway,
  ...[20, 120, 250, 500].map(emergency),
  ...DIAGNOSES.map((code) => condition(code, ago(90))),
  ...DRUGS.map((name) => order(name, ago(90))),
];
const mild = [patient({ birthDate: '1990-01-01' }), condition('J45.20', ago(90)), order('albuterol', ago(90))];
const predict = async (chart: any[], query = '') =>
  (await server.post(`/fhir/$predict?task=airway-hospital-use${query}`, bundle(chart))).body;
const rulesOn = ({ detail }: any) => [...detail.matchAll(/rule (r[0-9a-f]{8})/g)].map(([, id]) => id);

test('a high risk comes with its rules, their interventions, a Task, and what the model really predicts', async () => {
  const [card, ...others] = await server.cards('early-warning', frail());
  const [{ probabilityDecimal, whenPeriod }] = (await predict(frail())).prediction;
  expect(others).toEqual([]);
  expect(card.summary).toMatch(`hospital stay: ${Math.round(100 * probabilityDecimal)}% within 1 year (top `);
  expect(whenPeriod.end).toMatch(/^2027-06-15/);
  expect(rulesOn(card)).toHaveLength(3);
  expect(card.detail).toMatch(
    /mergency visits.* in the last (year: 3|2 years: 4) \(rule: \d or more; last 2026-05-26\)/,
  );
  expect(card.detail).toMatch(/\n {3}- Arrange a primary care visit/);
  expect(card.detail).toMatch(/unreviewed[^]*model-labelled[^]*hospital use for any cause.*Starter model/);
  expect(card.suggestions[0].actions[0].resource).toMatchObject({
    resourceType: 'Task',
    for: { reference: 'Patient/p' },
    description: expect.stringMatching(/Reason \(unreviewed rule\)[^]*Consider: /),
  });
});

test("the demo's patient gets a card, and so does a frequent user of the hospital who has little else", async () => {
  expect(succeed(`predict ${shippedPath('fhir-fixtures/office-copd.json')} --at 2026-12-15`)).toMatch(
    /hospital stay: \d\d% within 1 year/,
  );
  const [card] = await server.cards('early-warning', [...mild, ...[30, 90, 200].map(emergency)]);
  expect(card.summary).toMatch(/high within 1 year \(3 such visits in the last year\)/);
  expect(rulesOn(card)).toHaveLength(1);
});

test('chronic diagnoses raise the risk however long they have been on the problem list', async () => {
  const others = ['I10', 'I50.9', 'E11.9', 'I25.10', 'F32.9', 'E78.5', 'N18.30'];
  const listed = async (codes: string[], days: number) =>
    (await predict([patient(), ...codes.map((code) => condition(code, ago(days)))])).prediction[0].probabilityDecimal;
  const rise = async (days: number) => (await listed(['J44.9', ...others], days)) / (await listed(['J44.9'], days));
  expect(await rise(30)).toBeGreaterThan(1.5);
  expect((await rise(3000)) / (await rise(30))).toBeCloseTo(1, 1);
});

test('an emergency visit with no date is unknown, not none', async () => {
  const [card] = await server.cards('early-warning', [...mild, { ...emergency(9), period: undefined }]);
  expect(card.detail).toMatch(/not ruled out[^]*emergency visit or stay with no date/);
});

test('a chart opened outside an encounter gets a Task with none', async () => {
  const [card] = await server.cards('early-warning', frail(), { encounterId: undefined });
  expect(card.suggestions[0].actions[0].resource).not.toHaveProperty('encounter');
});

test.each([
  ['mild asthma', mild],
  ['no airway disease', frail([])],
  ['asthma that is over', frail([condition('J45.20', ago(9000), { abatementDateTime: ago(8000) })])],
  ['a patient who has died', frail(undefined, patient({ deceasedBoolean: true }))],
])('%s gets no card', async (_, chart) => expect(await server.cards('early-warning', chart)).toEqual([]));

test('$predict gives anyone one number, from what was known by then, and says whom it is not for', async () => {
  const [high, low, bare, earlier] = await Promise.all([
    predict(frail()),
    predict(mild),
    predict([patient()]),
    predict(frail(), `&at=${ago(600)}`),
  ]);
  const [ofHigh, ofLow, ofBare, ofEarlier] = [high, low, bare, earlier].map(
    ({ prediction: [only, ...rest] }) => (expect(rest).toEqual([]), only.probabilityDecimal),
  );
  expect(ofHigh).toBeGreaterThan(3 * ofLow);
  expect(ofEarlier).toBeCloseTo(ofBare, 1);
  expect(JSON.stringify(bare.note)).toMatch(/outside that cohort \(meeting no criterion for asthma or COPD\)/);
  expect(JSON.stringify(high.note)).not.toMatch(/outside that cohort/);
});

test('with the visits unread, a low score rules nothing out, and a high one has no percentage', async () => {
  const withoutVisits = async (chart: any[]) => {
    const body = await server.prefetched('early-warning', chart);
    delete body.prefetch.encounters;
    return server.answer('early-warning', body);
  };
  expect((await withoutVisits(mild))[0].summary).toMatch(/not assessed/);
  const body = await server.prefetched('early-warning', frail());
  delete body.prefetch.medicationDispenses;
  const [card] = await server.answer('early-warning', body);
  expect(card.summary).toMatch(/: high within 1 year/);
  expect(card.detail).toMatch(/Incomplete chart/);
});

describe('the review of rules', () => {
  const sheet = (name: string): any[] => parse(readFileSync(join(dir, name)), { bom: true, columns: true });
  const reviewed = (text: string, settings = {}) => {
    writeFileSync(join(dir, 'review.csv'), text);
    return forechart({
      rules: { 'airway-hospital-use': join(dir, 'review.csv') },
      services: { 'early-warning': settings },
    });
  };

  test("a dropped rule goes, an approved one says so, and the reviewers' interventions stay text", async () => {
    const [first, second] = rulesOn((await server.cards('early-warning', frail()))[0]);
    const text = `Rules for review\n\nID;Decision;Interventions;Ward\n${first};Drop;;\n${second.toUpperCase()};approved;Call <b>today</b> | Visit;4B\nr00000000;approved;;\n`;
    const [card] = await (await reviewed(text)).cards('early-warning', frail());
    expect(rulesOn(card)).not.toContain(first);
    expect(card.detail).toContain(`rule ${second}, approved)\n   - Call &lt;b&gt;today&lt;/b&gt;\n   - Visit`);
    const [strict] = await (await reviewed(text, { unreviewedRules: false })).cards('early-warning', frail());
    expect([rulesOn(strict), strict.summary]).toEqual([[second], card.summary]);

    expect(succeed('rules --out review.csv')).toMatch(/1 approved, 1 dropped/);
    const rows = sheet('review.csv');
    expect(rows.find(({ id }) => id === second)).toMatchObject({
      decision: 'approved',
      interventions: 'Call <b>today</b> | Visit',
      ward: '4B',
    });
    expect(rows.at(-1)).toMatchObject({ id: 'r00000000', decision: 'approved', in_model: 'no' });
  });

  test('with no rule to show, the card names what raised the score', async () => {
    const [card] = await (await reviewed('id,decision\n', { unreviewedRules: false })).cards('early-warning', frail());
    expect(card.detail).toMatch(/No rule is shown.*raised by: .*emergency visits/);
  });

  test.each([
    ['id,decision\nr00000000,maybe\n', /line 2: the decision "maybe"/],
    ['id,decision\nr00000000,yes\nr00000000,no\n', /line 3: .* earlier row/],
    ['rule,verdict\n', /needs the columns id and decision/],
  ])('%j stops the start', (text, message) => expect(reviewed(text)).rejects.toThrow(message));

  test('a rule that a reviewer has rewritten is refused, not approved as it was', async () => {
    succeed('rules --out edited.csv');
    const text = readFileSync(join(dir, 'edited.csv'), 'utf8').replace(/: \d+ or more/, ': 99 or more');
    await expect(reviewed(text)).rejects.toThrow(/can be approved or dropped, not changed/);
  });

  test('an accepted referral is not offered again until the patient next uses the hospital', async () => {
    const own = await forechart();
    const [{ uuid, suggestions }] = await own.cards('early-warning', frail());
    const feedback = [
      { card: uuid, outcome: 'accepted', outcomeTimestamp: ago(0), acceptedSuggestions: [{ id: suggestions[0].uuid }] },
    ];
    await own.post('/cds-services/early-warning/feedback', { feedback });
    expect(await own.cards('early-warning', [...frail(), condition('M06.9', ago(1))])).toEqual([]);
    expect(await own.cards('early-warning', [...frail(), emergency(1)])).toHaveLength(1);
  });

  test('feedback is tallied by rule, once a card', async () => {
    const own = await forechart();
    const cards = [];
    for (let call = 0; call < 3; call++) cards.push(...(await own.cards('early-warning', frail())));
    const accepted = {
      card: cards[0].uuid,
      outcome: 'accepted',
      acceptedSuggestions: [{ id: cards[0].suggestions[0].uuid }],
    };
    const overridden = {
      card: cards[1].uuid,
      outcome: 'overridden',
      overrideReason: { reason: { code: 'cds-not-applicable' } },
    };
    const feedback = [accepted, accepted, overridden].map((item, index) => ({
      ...item,
      outcomeTimestamp: ago(0, index),
    }));
    expect((await own.post('/cds-services/early-warning/feedback', { feedback })).status).toBe(200);
    expect(await own.cards('early-warning', frail())).toEqual([]);

    succeed(`rules --data-dir ${own.dataDir} --out tally.csv`);
    const shown = sheet('tally.csv').filter((row) => row.shown !== '0');
    expect(shown.map(({ id }) => id).sort()).toEqual(rulesOn(cards[0]).sort());
    expect(shown[0]).toMatchObject({
      shown: '3',
      accepted: '1',
      overridden: '1',
      override_reasons: 'cds-not-applicable 1',
    });
  });
});
