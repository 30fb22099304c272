import { ago, at, concept, condition, encounter, ICD10, officeChart, order, patient, SNOMED } from './charts.js';
import { type Forechart, forechart } from './harness.js';

let server: Forechart;
/** Shows every category that the rules allow. */
let unlimited: Forechart;
const everything = { thresholds: { recurring: 0, new: 0 }, codeLimits: { recurring: 999, new: 999 } };
beforeAll(async () => {
  server = await forechart();
  unlimited = await forechart({ services: { 'likely-diagnoses': everything } });
});

const cardOf = async (chart: any[], on = server, context = {}) =>
  (await on.cards('likely-diagnoses', chart, context))[0];
const codesIn = (text = '') => [...text.matchAll(/^(?:-|\d+\.) \*\*(\w{3}) /gm)].map(([, code]) => code);
const newCodes = (card: any) => codesIn(card.detail.split('**New**')[1]);
const recurringCodes = (card: any) => codesIn(card.detail.split('**New**')[0]);
const suggested = (card: any) =>
  card.suggestions?.map(({ actions }: any) => actions[0].resource.code.coding[0].code) ?? [];

test('one card has recurring apart from new, with probabilities and dated evidence', async () => {
  const cards = await server.cards('likely-diagnoses', officeChart());
  expect(cards).toHaveLength(1);
  const [card] = cards;
  expect(card.summary).toMatch(/^Likely diagnoses: E11 Type 2 diabetes mellitus \d+%; I10/);
  expect(recurringCodes(card)).toEqual(['E11', 'I10']);
  expect(newCodes(card).length).toBeGreaterThan(0);
  expect(card.detail).toContain(`E11.9 (3 times, last ${ago(90).slice(0, 10)})`);
  expect(card.detail).toMatch(/Starter model/);
  expect(suggested(card)).toEqual(['E11.9', 'I10']);
  expect(card.suggestions[0].actions[0].resource).toMatchObject({
    resourceType: 'Condition',
    category: [{ coding: [{ code: 'encounter-diagnosis' }] }],
    code: { coding: [{ system: ICD10 }] },
    subject: { reference: 'Patient/p' },
    encounter: { reference: 'Encounter/today' },
  });
});

test("a suggestion is the patient's last code, if a person assigned it and it is billable that day", async () => {
  const chart = [
    patient(),
    condition('E11.9', ago(200)),
    condition('e1165', ago(50), { code: concept('urn:oid:2.16.840.1.113883.6.90', 'e1165') }),
    condition('M54.5', ago(50)),
    condition('J45', ago(50)),
    condition('S93.401A', ago(50)),
    condition('', ago(50), { code: concept(SNOMED, '59621000') }),
    condition('K21.9', ago(50), { verificationStatus: concept('s', 'provisional') }),
  ];
  const card = await cardOf(chart, unlimited);
  expect(recurringCodes(card).sort()).toEqual(['E11', 'I10', 'J45', 'K21', 'M54', 'S93']);
  expect(suggested(card)).toEqual(['E11.65']);
  expect(suggested(await cardOf(chart, unlimited, { encounterId: undefined }))).toEqual([]);
});

test("suggestions are the last day's specific codes, and never of what is over", async () => {
  const sameDay = ['E11.9', 'E11.40', 'E11.22', 'I21.4', 'A41.9'].map((code) => condition(code, ago(20)));
  const card = await cardOf(
    officeChart(...sameDay, condition('C50.911', ago(60), { abatementDateTime: ago(55) })),
    unlimited,
  );
  expect(recurringCodes(card)).toEqual(expect.arrayContaining(['I21', 'A41', 'C50']));
  expect(suggested(card).sort()).toEqual(['E11.22', 'E11.40', 'I10']);
});

test("a category gives way to a later one of the same disease, and the survey's lack of one is no bar", async () => {
  const card = await cardOf(officeChart(condition('E10.9', ago(30)), condition('E84.0', ago(30))), unlimited);
  expect(codesIn(card.detail)).not.toContain('E11');
  expect(recurringCodes(card)).toEqual(expect.arrayContaining(['E10', 'E84']));
});

test.each(['differential', 'provisional'])('a cancer that is only %s is not shown', async (status) => {
  const suspected = condition('C34.90', ago(20), { verificationStatus: concept('s', status) });
  expect((await cardOf(officeChart(suspected), unlimited)).detail).not.toContain('**C34');
});

test('what is on the encounter is left out, with its relatives', async () => {
  const card = await cardOf(
    officeChart(condition('E11.65', ago(0), at('today')), condition('I11.9', undefined, at('today'))),
    unlimited,
  );
  expect(codesIn(card.detail).filter((code) => /E1[01]|I1[01]/.test(code!))).toEqual([]);
});

test('symptoms, health status and new sensitive categories stay off, and recurring ones do not', async () => {
  const chart = officeChart(condition('F32.9', ago(40)), condition('R05.9', ago(40)), condition('Z00.00', ago(40)));
  const card = await cardOf(chart, unlimited);
  expect(newCodes(card).length).toBeGreaterThan(100);
  expect(codesIn(card.detail).filter((code) => /^([CFORSTU-Z]|B20|D0|D4)/.test(code!))).toEqual(['F32']);

  const open = await forechart({ services: { 'likely-diagnoses': { ...everything, holdBackNew: ['cancer'] } } });
  expect(newCodes(await cardOf(chart, open))).toContain('F41');
});

test.each([
  [{ gender: 'female' }, 'N95', 'N40'],
  [{ gender: 'male' }, 'N40', 'N95'],
  [{ gender: 'male', birthDate: '2020-01-01' }, 'H66', 'N40'],
  [{ gender: 'unknown' }, 'H66', 'N95'],
])('%j may be shown %s, and never %s', async (person, possible, impossible) => {
  const codes = newCodes(await cardOf([patient(person), condition('J06.9', ago(30))], unlimited));
  expect(codes).toContain(possible);
  expect(codes).not.toContain(impossible);
});

test('a chart outside the training range gets a ranking, and the reason', async () => {
  const many = ['A', 'B', 'G', 'H', 'K', 'L', 'M'].flatMap((letter) => [0, 1, 2, 3, 4, 5].map((n) => `${letter}0${n}`));
  const card = await cardOf(officeChart(...many.map((code) => condition(code, ago(100)))));
  expect(card.summary + card.detail).not.toMatch(/\d%/);
  expect(card.detail).toMatch(/^1\. \*\*/m);
  expect(card.detail).toMatch(/outside the range.*distinct diagnoses \d+/);
});

test('a diagnosis older than the lookback is never called new, and has no percentage', async () => {
  const card = await cardOf(officeChart(condition('J45.909', ago(3000))), unlimited);
  expect(recurringCodes(card)).toContain('J45');
  expect(card.detail).toMatch(/\*\*J45 Asthma\*\*: J45.909 \(2018-.*older than the model reads/);
});

test('what is over stays off: the acute once it is resolved or old, and the chronic once it is both', async () => {
  const over = { abatementDateTime: ago(5) };
  const chart = officeChart(
    condition('J02.9', ago(10), over),
    condition('J20.9', ago(3000)),
    condition('M10.9', ago(10)),
    condition('J45.909', ago(3000), over),
    condition('G40.909', ago(3000)),
    condition('I21.4', ago(3000)),
  );
  const codes = codesIn((await cardOf(chart, unlimited)).detail);
  expect(['J02', 'J20', 'M10', 'J45', 'G40', 'I21'].filter((code) => codes.includes(code))).toEqual(['M10', 'G40']);
});

test("in a chart as dense as a hospital's, there is no percentage, and a new category needs an entry behind it", async () => {
  const stay = [
    'I50.9',
    'N18.4',
    'E87.5',
    'D64.9',
    'I48.91',
    'E03.9',
    'K21.9',
    'M10.9',
    'J44.9',
    'E66.9',
    'Z98.84',
    'Z99.2',
  ];
  const chart = [patient({ birthDate: '1950-01-01' }), ...stay.map((code) => condition(code, ago(60)))];
  const card = await cardOf([...chart, order('zolpidem 5 mg tablet', ago(60))], unlimited);
  expect(card.detail).toMatch(/outside the range.*diagnoses a visit 12/);
  const lines = card.detail.split('**New**')[1].match(/^\d+\. .*/gm);
  expect(lines).toContainEqual(expect.stringMatching(/G47 Sleep disorders\*\*: zolpidem/));
  expect(lines.filter((line) => !/\(20\d\d-/.test(line) || /Z9/.test(line))).toEqual([]);
});

test("a ward's drug is no evidence for the starter, and an infarction is never raised as new", async () => {
  const stay = encounter('stay', ago(62), ago(58), { class: { code: 'IMP' } });
  const detailWith = async (more: object) =>
    (
      await cardOf(
        officeChart(stay, condition('I25.10', ago(90)), order('zolpidem 5 mg tablet', ago(60), more)),
        unlimited,
      )
    ).detail;
  expect(await detailWith({ authoredOn: ago(30) })).toMatch(/G47[^:]*: zolpidem/);
  expect(await detailWith(at('stay'))).not.toMatch(/zolpidem|\*\*I21/);
});

test('an episode that has ended is neither listed nor offered, and an old code is never offered', async () => {
  const chart = [
    patient({ birthDate: '1992-01-01' }),
    ...['O80', 'O24.410'].map((code) => condition(code, ago(600))),
    ...['A41.9', 'J96.01', 'I46.9'].map((code) => condition(code, ago(30))),
    ...['F10.20', 'C50.911', 'E03.9'].map((code) => condition(code, ago(4000))),
  ];
  const card = await cardOf(chart, unlimited);
  expect(recurringCodes(card)).toEqual(['E03']);
  expect(suggested(card)).toEqual([]);
});

test.each([
  ['only an old problem list', [patient(), condition('I10', ago(4000))], 1],
  ['only an old cold', [patient(), condition('J06.9', ago(4000))], 0],
  ['a diagnosis almost three years old', [patient(), condition('J06.9', ago(1050))], 1],
  ['only a check-up', [patient({ birthDate: '1999-01-01' }), condition('Z00.00', ago(100))], 1],
  ['no diagnosis', [patient(), encounter('today', ago(0))], 0],
  ['a death', [patient({ deceasedBoolean: true }), condition('I10', ago(100))], 0],
])('the cards for %s', async (_, chart, count) =>
  expect(await server.cards('likely-diagnoses', chart)).toHaveLength(count),
);

test.each([
  ['PractitionerRole/r', 1],
  ['Patient/p', 0],
  ['RelatedPerson/x', 0],
])('the user %s gets %i', async (userId, count) => {
  expect(await server.cards('likely-diagnoses', officeChart(), { userId })).toHaveLength(count);
});

test('an unmapped diagnosis is shown, and its text stays text', async () => {
  const text = '<img src=x> [a](https://example.org) **b**\n# c';
  const { detail } = await cardOf(officeChart(condition('', ago(10), { code: { text } })));
  expect(detail).toContain('1 diagnosis (&lt;img src=x&gt; \\[a\\](https:\u2060//example.org) \\*\\*b\\*\\* # c)');
});

test("a site's own codes are mapped by its config", async () => {
  const maps = [{ system: 'urn:local', code: 'DM', target: { system: ICD10, code: 'E11.9' } }];
  const site = await forechart({ terminology: { maps, codeSystems: { 'urn:local-icd': 'ICD10CM' } } });
  const chart = [
    patient(),
    ...[concept('urn:local', 'DM'), concept('urn:local-icd', 'I10')].map((code) => condition('', ago(30), { code })),
  ];
  expect(recurringCodes(await cardOf(chart, site)).sort()).toEqual(['E11', 'I10']);
  expect((await cardOf(chart)).summary).toMatch(/not assessed/);
});
