// The findings that need an encounter's final codes.

import { codesOf, daily, own, resourcesOf, stated, suggestedCodes, summaries, visitChart } from './audit-cards.js';
import {
  ago,
  claim,
  CLAIM_TYPE,
  concept,
  condition,
  creatinine,
  encounter,
  ICD9,
  kidneyInjury,
  lab,
  patient,
  SNOMED,
  stayChart,
} from './charts.js';
import { type Forechart, forechart } from './harness.js';

let server: Forechart;
beforeAll(async () => {
  server = await forechart();
});

const audit = (chart: any[], on = server) => on.cards('code-audit', chart);
/** The stay, with its pneumonia and these among its final codes. */
const billed = (codes: (string | object)[], ...more: any[]) => stayChart(claim(['J18.9', ...codes]), ...more);
const suspected = { verificationStatus: concept('s', 'provisional') };
const professional = { type: concept(CLAIM_TYPE, 'professional') };

describe('documented and not coded', () => {
  test('the card suggests the code for this encounter, and no query', async () => {
    const [card, ...more] = await audit(billed([], stated('N17.9'), ...kidneyInjury()));
    expect(more).toEqual([]);
    expect(card.summary).toMatch(/\(N17\.9\) is documented, and is not among this stay's codes/);
    expect(resourcesOf(card)).toMatchObject([
      { resourceType: 'Task', reasonCode: { coding: [{ code: 'N17.9' }] }, for: { reference: 'Patient/p' }, ...own },
    ]);
  });

  test('where final codes are Conditions, the suggested one is a final code that ends the finding', async () => {
    const site = await forechart({ services: { 'code-audit': { billingCategories: ['urn:site|billing'] } } });
    const chart = stayChart(stated('J18.9', { category: [concept('urn:site', 'billing')] }), stated('N17.9'));
    const [card] = await audit(chart, site);
    expect(suggestedCodes(card)).toEqual(['N17.9']);
    expect(await audit([...chart, { ...resourcesOf(card)[0], id: 'accepted' }], site)).toEqual([]);
  });

  const uncodedIn = async (codes: string[], ...documented: string[]) =>
    (await audit(stayChart(claim(['J15.1', ...codes]), ...documented.map((code) => stated(code))))).filter(
      ({ summary }) => /is documented/.test(summary),
    );

  test.each([
    ['A41.9', 'A40.3'],
    ['I10', 'O10.02'],
    ['I25.10', 'I25.119'],
    ['I20.9', 'I25.119'],
    ['J18.9', 'J15.1'],
    ['O80', 'O70.1'],
  ])('%s is not pursued beside %s', async (documented, coded) =>
    expect(await uncodedIn([coded], documented)).toEqual([]),
  );

  test.each([
    [['I10'], ['I50.22', 'N18.4'], ['I13.0', 'I50.22', 'N18.4']],
    [['Z66'], ['E11.9', 'N18.4'], ['E11.22', 'N18.4']],
  ])('beside %s, the suggestions for %s fit together', async (codes, documented, expected) => {
    const suggested = (await uncodedIn(codes, ...documented)).flatMap(suggestedCodes);
    expect([...new Set(suggested)].sort()).toEqual(expected);
  });

  test.each([
    ['I50.23', 'I50.9', []],
    ['N18.6', 'N18.30', []],
    ['J96.02', 'J96.11', ['J96.02']],
  ])('%s says more than %s, and is offered only if it can stand beside it', async (documented, coded, suggested) => {
    const cards = await uncodedIn([coded], documented);
    expect([codesOf(cards), cards.map(suggestedCodes)]).toEqual([[documented], [suggested]]);
  });

  test.each([
    ['a heading', 'N18.3', [], ['N18.30']],
    ['a category', 'E03', [], ['E03.9']],
    ['a heading with no unspecified code', 'S72.0', [], []],
    ['hypertension beside CKD', 'I10', ['N18.4'], ['I12.9']],
    ['hypertension beside heart failure', 'I10', ['I50.22'], ['I11.0']],
    ['hypertension beside both', 'I10', ['I50.22', 'N18.4'], ['I13.0']],
    ['diabetes beside CKD', 'E11.9', ['N18.4'], ['E11.22']],
    ['CKD beside hypertension', 'N18.4', ['I10'], ['N18.4', 'I12.9']],
    ['one electrolyte disorder beside another', 'E87.1', ['E87.6'], ['E87.1']],
    ['an alkalosis beside an electrolyte disorder', 'E87.3', ['E87.6'], ['E87.3']],
    ['CKD beside its combination code', 'N18.4', ['I12.9'], ['N18.4']],
  ])('%s gets a code that can be billed', async (_, code, codes, expected) => {
    const cards = (await audit(billed(codes, stated(code)))).filter(({ summary }) => /is documented/.test(summary));
    expect(cards.map(suggestedCodes)).toEqual([expected]);
  });

  test.each([
    ['a more specific code', stated('E11.9'), ['E11.65']],
    ['a combination code', stated('I10'), ['I12.9', 'N18.4']],
    ['a named kind of anemia', stated('D64.9'), ['D62']],
    ['a more specific code in a category of several diseases', stated('E87.70'), ['E87.71']],
    ['a symptom', stated('R05.9'), []],
    ['a status', stated('Z87.891'), []],
    ['a refuted diagnosis', stated('E03.9', { verificationStatus: concept('s', 'refuted') }), []],
    ['a diagnosis of another time', condition('E03.9', ago(200)), []],
  ])('nothing is missing with %s', async (_, diagnosis, codes) => {
    expect(summaries(await audit(billed(codes, diagnosis)))).toEqual([]);
  });

  test('a term that came through a map is to be checked', async () => {
    const [card] = await audit(billed([], stated('', { code: concept(SNOMED, '40930008') })));
    expect(suggestedCodes(card)).toEqual(['E03.9']);
    expect(card.detail).toContain('came through a map');
  });

  test('a suspected diagnosis counts for a stay', async () => {
    const [card] = await audit(billed([], stated('E03.9', suspected)));
    expect(suggestedCodes(card)).toEqual(['E03.9']);
    expect(card.detail).toContain('documented as uncertain');
  });
});

describe('what the final codes are', () => {
  const chart = (...more: any[]) => stayChart(stated('E03.9'), ...kidneyInjury(), ...more);

  test.each([
    ['no Claim', []],
    ['a draft', [claim(['J18.9', 'E78'], { status: 'draft' })]],
    ['a cancelled Claim', [claim(['J18.9', 'E78'], { status: 'cancelled' })]],
    ["a consultant's Claim", [claim(['J18.9', 'E78'], professional)]],
    ['a preauthorization', [claim(['J18.9', 'E78'], { use: 'preauthorization' })]],
  ])('with %s, only undocumented conditions are raised', async (_, claims) => {
    expect(codesOf(await audit(chart(...claims)))).toEqual(['N17']);
  });

  test("the facility's Claim is final, and a consultant's code does not fill a gap in it", async () => {
    const cards = await audit(chart(claim(['J18.9']), claim(['E03.9'], professional)));
    expect(codesOf(cards)).toEqual(['N17', 'E03.9']);
  });

  test('with the Claims unread, nothing is called uncoded', async () => {
    const body = await server.prefetched('code-audit', chart(claim(['J18.9'])));
    body.prefetch.claims.entry.push(null);
    expect(codesOf(await server.answer('code-audit', body))).toEqual(['N17']);
  });

  test.each([
    ['billing', ['N17', 'E03.9']],
    ['urn:site|billing', ['N17', 'E03.9']],
    ['urn:other|billing', ['N17']],
  ])('billingCategories of %s', async (category, codes) => {
    const site = await forechart({ services: { 'code-audit': { billingCategories: [category] } } });
    const final = stated('J18.9', { category: [concept('urn:site', 'billing')] });
    expect(codesOf(await audit(chart(final), site))).toEqual(codes);
  });
});

describe('coding edits', () => {
  test.each([
    [['E78'], /E78 is a heading/],
    [['E11.99'], /E11\.99 is not in ICD-10-CM/],
    [['E10.9', 'E11.9'], /Excludes1.*E1[01]\.9.*E1[01]\.9/],
    [['F02.80'], /F02\.80 .*before it/],
    [['I12.9'], /I12\.9 needs/],
    [['I10', 'N18.4'], /Hypertension with .*I12\.9/],
    [['E11.9', 'N18.4'], /Diabetes with CKD is coded E11\.22/],
  ])('%j gets a card', async (codes, summary) => {
    expect(summaries(await audit(billed(codes)))).toEqual([expect.stringMatching(summary)]);
  });

  test('a code that replaces another is told, and not offered as an addition', async () => {
    const [card] = await audit(billed(['I10', 'N18.4']));
    expect(card.detail).toMatch(/add I12\.9, and remove I10/);
    expect(card.suggestions).toBeUndefined();
  });

  test.each([
    ['ICD-9', [concept(ICD9, '401.9'), concept(ICD9, '585.4'), concept(ICD9, '250.00'), concept(ICD9, '250.01')]],
    ['SNOMED', ['38341003', '431857002', '44054006', '46635009'].map((code) => concept(SNOMED, code))],
  ])('codes mapped from %s are read, and not judged', async (_, codes) => {
    const diagnoses = ['I10', 'N18.4', 'E11.9', 'E03.9'].map((code) => stated(code));
    expect(codesOf(await audit(billed(codes, ...diagnoses)))).toEqual(['E03.9']);
  });

  test("a provider's Conditions are not judged", async () => {
    expect(await audit(stayChart(stated('I10'), stated('N18.4'), stated('E78')))).toEqual([]);
  });

  test.each([
    ['2020-09-30', []],
    ['2020-10-01', [expect.stringContaining('N18.3')]],
  ])('N18.3 is judged by the release of a discharge on %s', async (day, expected) => {
    const stay = encounter('stay', '2020-09-27T10:00:00Z', `${day}T10:00:00Z`, { class: { code: 'IMP' } });
    expect(summaries(await audit([patient(), stay, claim(['N18.3'])]))).toEqual(expected);
  });
});

describe('coded and ruled out', () => {
  const refuted = { verificationStatus: concept('s', 'refuted') };
  const contradiction = (code: string) => [`${code} is coded, and is documented as ruled out`];

  test.each([
    ['the same code', 'I26.99', [stated('I26.99', refuted)]],
    ['the disease as a whole', 'N17.0', [stated('N17.9', refuted)]],
    ['its SNOMED term', 'E03.9', [stated('', { ...refuted, code: concept(SNOMED, '40930008') })]],
    ['what was suspected', 'E03.9', [stated('E03.9', suspected), stated('E03.9', refuted)]],
    ['what was stated before', 'E03.9', [condition('E03.9', ago(3), own), stated('E03.9', refuted)]],
    [
      'what results do not show either',
      'N17.9',
      [stated('N17.9', refuted), ...daily('2160-0', 'mg/dL', 0.7, 0.7, 0.6, 0.7)],
    ],
  ])('refuting %s contradicts %s', async (_, code, entries) => {
    const cards = await audit(billed([code], ...entries));
    expect(summaries(cards)).toEqual(contradiction(code));
    expect(cards[0].detail).toMatch(new RegExp(`Ruled out: .*2026-06-14.*remove ${code}`, 's'));
  });

  test.each([
    ['another form', 'I21.4', [stated('I21.09', refuted)]],
    ['one form, beside the unspecified code', 'N17.9', [stated('N17.0', refuted)]],
    ['another disease of the category', 'E87.6', [stated('E87.1', refuted)]],
    ['it at another time', 'E03.9', [condition('E03.9', ago(200), refuted)]],
    ['what was confirmed later', 'E03.9', [condition('E03.9', ago(3), { ...own, ...refuted }), stated('E03.9')]],
  ])('refuting %s leaves %s', async (_, code, entries) => expect(await audit(billed([code], ...entries))).toEqual([]));

  test('a Claim may name the refuted Condition itself', async () => {
    const [denied, final] = [stated('E03.9', refuted), claim(['J18.9'])];
    final.diagnosis.push({ sequence: 2, diagnosisReference: { reference: `Condition/${denied.id}` } });
    expect(summaries(await audit(stayChart(denied, final)))).toEqual(contradiction('E03.9'));
  });
});

describe('one fix is one card', () => {
  test.each([
    [['I12.9'], 'N18.4', /I12\.9 needs/],
    [['I11.0'], 'I50.22', /I11\.0 needs/],
    [['I12.9', 'E11.22'], 'N18.4', /(?=.*I12\.9 needs)(?=.*E11\.22 needs)/s],
    [['F02.80'], 'G30.9', /F02\.80 needs .*before it/],
    [['N18.3'], 'N18.31', /N18\.3 was no longer billable/],
  ])('%j with %s documented', async (codes, documented, rule) => {
    const cards = await audit(billed(codes, stated(documented)));
    expect([codesOf(cards), cards.map(suggestedCodes)]).toEqual([[documented], [[documented]]]);
    expect(cards[0].detail).toMatch(rule);
  });

  test('it is as pressing as the rule that it mends', async () => {
    const cards = await audit(billed(['I12.9'], stated('E03.9'), stated('N18.4')));
    expect([codesOf(cards), cards.map(({ indicator }) => indicator)]).toEqual([
      ['N18.4', 'E03.9'],
      ['warning', 'info'],
    ]);
  });

  test('a combination that is documented is left to its edit', async () => {
    expect(summaries(await audit(billed(['E11.9', 'N18.4'], stated('E11.22'))))).toEqual([
      'Diabetes with CKD is coded E11.22, not E11.9',
    ]);
  });

  test('an edit that the diagnosis does not mend keeps its card', async () => {
    expect(codesOf(await audit(billed(['I13.0'], stated('N18.4')))).sort()).toEqual([
      expect.stringMatching(/I13\.0 needs.*I50/),
      'N18.4',
    ]);
  });

  test('the edit stands alone where the other rule is disabled', async () => {
    const site = await forechart({ services: { 'code-audit': { disabledRules: ['documented'] } } });
    expect(summaries(await audit(billed(['I12.9'], stated('N18.4')), site))).toEqual([
      expect.stringMatching(/I12\.9 needs/),
    ]);
  });

  test('an edit on the worklist is corrected by the code, and not by the statement', async () => {
    const site = await forechart();
    const closure = () => site.rows('findings').find(({ kind }: any) => kind === 'edit').closure;
    await audit(billed(['I12.9']), site);
    await audit(billed(['I12.9'], stated('N18.4')), site);
    expect(closure()).toBeNull();
    await audit(billed(['I12.9', 'N18.4'], stated('N18.4')), site);
    expect(closure()).toBe('corrected');
  });
});

describe('coded and not borne out', () => {
  const normal = () => [
    creatinine(0.7, ago(100)),
    ...daily('2160-0', 'mg/dL', 0.7, 0.7, 0.6, 0.7),
    ...daily('3094-0', 'mg/dL', 11, 10, 12, 11),
    ...daily('2345-7', 'mg/dL', 90, 95, 88, 92),
  ];

  test('steady results raise a query on the code', async () => {
    const [card, ...more] = await audit(billed(['N17.9'], ...normal()));
    expect(more).toEqual([]);
    expect(card.summary).toMatch(/does not show acute kidney injury \(N17\)/);
    expect(card.detail).toMatch(/lowest and highest of 4 results.*reads no notes/s);
    const [{ description }] = resourcesOf(card);
    expect(description).toMatch(/^Clinical indicators\n.*Confirmed.*Ruled out.*Unable to determine/s);
    expect(description).not.toMatch(/N17|%/);
  });

  test.each([
    ['no results', []],
    ['one result', [creatinine(0.7, ago(3), own)]],
    ['a result that could not be read', [...normal(), lab('2160-0', 9, 'grains', ago(3), own)]],
  ])('with %s it is not assessed', async (_, results) => {
    const cards = await audit(billed(['N17.9'], stated('E03.9'), ...results));
    expect(codesOf(cards)).toEqual(['E03.9']);
    expect(cards[0].detail).toMatch(/Not assessed.*the support for acute kidney injury/);
  });

  test('a rise supports it', async () => expect(await audit(billed(['N17.9'], ...kidneyInjury()))).toEqual([]));

  test('a statement that is not yet coded is not questioned', async () => {
    expect(await audit(stayChart(stated('N17.9'), ...normal()))).toEqual([]);
  });

  test("an outpatient's code is never questioned", async () => {
    const results = [ago(1, 1), ago(1, 0.5), ago(1)].flatMap((time) => [
      creatinine(0.7, time, own),
      lab('2345-7', 88, 'mg/dL', time, own),
      lab('4548-4', 5, '%', time, own),
    ]);
    expect(await audit(visitChart(claim(['N17.9', 'E11.9'], professional), ...results))).toEqual([]);
  });
});

describe('an office visit', () => {
  const visit = (codes: string[], ...more: any[]) => audit(visitChart(claim(codes, professional), ...more));

  test('has its final codes on a professional Claim', async () => {
    expect(summaries(await visit(['J06.9'], stated('E03.9')))).toEqual([
      expect.stringMatching(/\(E03\.9\) is documented.*this visit's codes/),
    ]);
  });

  test('does not lack a diagnosis that is only suspected', async () => {
    expect(await visit(['R53.83'], stated('E03.9', suspected))).toEqual([]);
  });

  test('may not be coded with one, unless it was confirmed', async () => {
    const [card] = await visit(['E03.9'], stated('E03.9', suspected));
    expect(card.summary).toBe('E03.9 is coded, and is documented only as suspected');
    expect(await visit(['E03.9'], stated('E03.9', suspected), stated('E03.9'))).toEqual([]);
    expect(await audit(billed(['E03.9'], stated('E03.9', suspected)))).toEqual([]);
  });
});

describe('several claims', () => {
  test('one that replaces another stands alone', async () => {
    const first = claim(['J18.9', 'I10', 'N18.4']);
    const related = [{ claim: { reference: `Claim/${first.id}` }, relationship: concept('r', 'prior') }];
    expect(await audit(stayChart(first))).toHaveLength(1);
    expect(await audit(stayChart(first, claim(['J18.9', 'I12.9', 'N18.4'], { related })))).toEqual([]);
  });

  test("the emergency visit's codes do not conflict with the stay's", async () => {
    const emergency = encounter('ed', ago(5, 3), ago(5), { class: { code: 'EMER' }, partOf: own.encounter });
    const first = claim(['Z21'], { item: [{ encounter: [{ reference: 'Encounter/ed' }] }] });
    expect(await audit(stayChart(claim(['J18.9', 'B20', 'Z21'])))).toHaveLength(1);
    expect(await audit(stayChart(emergency, first, claim(['J18.9', 'B20'])))).toEqual([]);
  });
});
