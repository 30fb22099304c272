// The conditions that nobody has stated, the queries about them, and which findings become cards.

import { codesOf, daily, own, resourcesOf, stated, summaries, visitChart } from './audit-cards.js';
import {
  ago,
  at,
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
import { type Forechart, forechart } from './harness.js';

let server: Forechart;
beforeAll(async () => {
  server = await forechart();
});

const withSettings = (settings: object) => forechart({ services: { 'code-audit': settings } });
const audit = (chart: any[], on = server) => on.cards('code-audit', chart);
const raised = async (...more: any[]) => codesOf(await audit(stayChart(...more)));
const queryOf = (card: any): string => resourcesOf(card)[0].description;

const series =
  (code: string, unit: string) =>
  (...values: number[]) =>
    daily(code, unit, ...values);
const sodium = series('2951-2', 'mmol/L');
const potassium = series('2823-3', 'mmol/L');
const bicarbonate = series('1963-8', 'mmol/L');
const ph = series('11558-4', '[pH]');
const hemoglobin = series('718-7', 'g/dL');
const platelets = series('777-3', '10*3/uL');
const bmi = series('39156-5', 'kg/m2');
const glucose = series('2345-7', 'mg/dL');

describe('lab criteria', () => {
  test.each([
    ['E87.1', sodium(129, 128), sodium(130, 130), 'E87.1'],
    ['E87.1', sodium(125), sodium(126), 'E22.2'],
    ['E87.0', sodium(150, 151), sodium(149, 149), 'E87.0'],
    ['E87.0', sodium(155), sodium(154), 'E87.0'],
    ['E87.6', potassium(3, 3), potassium(3.1, 3.1), 'E87.6'],
    ['E87.6', potassium(2.7), potassium(2.8), 'E87.6'],
    ['E87.5', potassium(5.6, 5.7), potassium(5.5, 5.5), 'E87.5'],
    ['E87.5', potassium(6.3), potassium(6.2), 'E87.5'],
    ['E87.2', bicarbonate(17, 17), bicarbonate(18, 18), 'E87.21'],
    ['E87.2', ph(7.19), ph(7.2), 'E11.10'],
    ['D64', hemoglobin(7.9, 7.8), hemoglobin(8, 8), 'D62'],
    ['D64', hemoglobin(6.9), hemoglobin(7), 'D50.9'],
    ['D69.6', platelets(99, 90), platelets(100, 100), 'D69.59'],
    ['D69.6', platelets(49), platelets(50), 'D61.818'],
    ['E66', bmi(40), bmi(39.9), 'E66.01'],
    ['R63.6', bmi(18.4), bmi(18.5), 'E43'],
  ])('%s is raised past its limit, and not at it or once explained (%#)', async (code, past, within, explanation) => {
    expect(await raised(...past)).toEqual([code]);
    expect(await raised(...within)).toEqual([]);
    expect(await raised(...past, stated(explanation))).toEqual([]);
  });

  test.each([
    ['a sodium that glucose explains', [...sodium(125), ...glucose(700), stated('E11.65')]],
    ['a potassium that a recheck refutes', [...potassium(6.8), lab('2823-3', 4.1, 'mmol/L', ago(3, 23), own)]],
    ['a low result and its recheck', [...sodium(128), lab('2951-2', 128, 'mmol/L', ago(3, 23), own)]],
    ['results from before the stay', [lab('2951-2', 120, 'mmol/L', ago(40))]],
    ['weight in pregnancy', [...bmi(42), stated('O24.410')]],
  ])('nothing is raised on %s', async (_, entries) => expect(await raised(...entries)).toEqual([]));

  test('a body mass index comes from the weight and an earlier height', async () => {
    expect(await raised(lab('29463-7', 120, 'kg', ago(4), own), lab('8302-2', 165, 'cm', ago(90)))).toEqual(['E66']);
  });

  test("a child is not held to an adult's limits", async () => {
    const chart = [patient({ birthDate: '2018-01-01' }), ...stayChart(...bmi(16), ...hemoglobin(6.9)).slice(1)];
    expect(await audit(chart)).toEqual([]);
  });
});

describe('kidney disease and diabetes', () => {
  const low = () => [creatinine(1.9, ago(100)), ...daily('2160-0', 'mg/dL', 2, 1.9)];

  test('CKD with no stage gets a query that gives the eGFR and every stage', async () => {
    const cards = await audit(stayChart(stated('N18.9'), ...low()));
    expect(summaries(cards)).toEqual(['No stage is given for chronic kidney disease (N18)']);
    expect(queryOf(cards[0])).toMatch(/eGFR 30 .*what is its stage\?.*Stage 1.*Stage 3b.*Stage 5/s);
  });

  const stageQuery = async (...more: any[]) =>
    queryOf((await audit(stayChart(stated('N18.9'), ...more))).find(({ summary }) => /^No stage/.test(summary)));

  test('with steady results, the stage query has no word of an acute change', async () =>
    expect(await stageQuery(...low())).not.toMatch(/baseline|changing|stable/));

  test('beside a stated acute injury, it says that the eGFR gives no stage', async () =>
    expect(await stageQuery(stated('N17.9'), ...low())).toMatch(
      /median eGFR.*gives no stage.*Also recorded: Acute kidney failure.*Cannot be staged until/s,
    ));

  test('beside a rise that nobody has named, it cites the rise and names no diagnosis', async () => {
    const query = await stageQuery(...kidneyInjury());
    expect(query).toMatch(/gives no stage.*Creatinine rose.*2\.3.*Cannot be staged until/s);
    expect(query).not.toMatch(/injury|failure/i);
  });

  const earlierInjury = () => [
    encounter('earlier', ago(130), ago(110), { class: { code: 'IMP' } }),
    condition('N17.9', ago(110), at('earlier')),
    creatinine(4, ago(129), at('earlier')),
    creatinine(3.5, ago(112)),
  ];

  test("an earlier injury's results are not the past year's eGFR", async () =>
    expect(await stageQuery(...earlierInjury(), ...low())).toMatch(/median eGFR[^\n]*eGFR 30 /));

  test('nor do they begin three months of a low eGFR', async () => {
    const cards = await audit(stayChart(...earlierInjury(), ...daily('2160-0', 'mg/dL', 2, 1.9)));
    expect(JSON.stringify(cards)).not.toContain('three months or more');
  });

  test('a query about CKD itself gives the acute injury too', async () => {
    const cards = await audit(stayChart(stated('N17.9'), ...low()));
    expect(codesOf(cards)).toEqual(['N18']);
    expect(queryOf(cards[0])).toMatch(/may not be the baseline\. Also recorded: Acute kidney failure/);
  });

  test('a stage, or no result to stage it by, leaves nothing to ask', async () => {
    expect(await raised(stated('N18.9'), stated('N18.32'), ...low())).toEqual([]);
    expect(await raised(stated('N18.9'))).toEqual([]);
  });

  test.each([
    ['a session', other('Procedure', { code: concept(SNOMED, '302497006'), performedDateTime: ago(7) })],
    ['dependence on it', stated('Z99.2')],
    ['end-stage disease', stated('N18.6')],
  ])('dialysis, known by %s, is not acute injury', async (_, dialysis) => {
    const swings = daily('2160-0', 'mg/dL', 2, 4.5, 2.2, 4.8);
    expect(await raised(...swings)).toContain('N17');
    expect(await raised(...swings, dialysis)).not.toContain('N17');
  });

  test('a creatinine that has doubled before arrival is raised', async () =>
    expect(await raised(creatinine(0.9, ago(100)), ...daily('2160-0', 'mg/dL', 2, 1.9))).toContain('N17'));

  test('a query about diabetes gives a normal HbA1c and steroids too', async () => {
    const eager = await withSettings({ thresholds: { withIndicator: 0 } });
    const against = [lab('4548-4', 5.3, '%', ago(3), own), order('prednisone', ago(4), own)];
    const [card] = await audit(stayChart(...glucose(250, 280, 240), ...against), eager);
    expect(queryOf(card)).toMatch(/5\.3.*prednisone/s);
  });

  test('drugs that heart failure explains are not hypertension', async () => {
    const eager = await withSettings({ thresholds: { withIndicator: 0 } });
    const drug = order('lisinopril', ago(3), own);
    expect(codesOf(await audit(stayChart(drug), eager))).toEqual(['I10']);
    expect(await audit(stayChart(drug, stated('I50.22')), eager)).toEqual([]);
  });

  test('sliding-scale insulin alone is not diabetes, even with no threshold', async () => {
    const eager = await withSettings({ thresholds: { withCriterion: 0, withIndicator: 0 } });
    const given = (drug: string) => audit(stayChart(order(drug, ago(3), own), ...glucose(150, 170, 140)), eager);
    expect(await given('insulin lispro')).toEqual([]);
    expect(await given('insulin regular')).toEqual([]);
    expect(codesOf(await given('insulin glargine'))).toEqual(['E11']);
  });
});

describe('a chronic condition that is still treated', () => {
  const earlier = condition('M10.9', ago(200));
  const treatment = order('allopurinol', ago(3), own);

  test('is raised with the drug and the earlier diagnosis, which the query names without its code', async () => {
    const cards = await audit(stayChart(earlier, treatment));
    expect(codesOf(cards)).toEqual(['M10']);
    expect(queryOf(cards[0])).toMatch(/allopurinol.*Diagnosed before this visit: Gout/is);
    expect(queryOf(cards[0])).not.toContain('M10');
  });

  test('is raised by a listed drug too, and may be past history', async () => {
    const cards = await audit(stayChart(condition('E03.9', ago(200)), order('levothyroxine', ago(3), own)));
    expect(codesOf(cards)).toEqual(['E03']);
    expect(queryOf(cards[0])).toMatch(/Hypothyroidism.*still present.*Past history only/s);
  });

  test.each([
    ['with no drug', [earlier]],
    ['once stated', [earlier, treatment, stated('M10.9')]],
    [
      'for a cancer that is coded as history',
      [condition('C50.919', ago(200)), order('tamoxifen', ago(3), own), stated('Z85.3')],
    ],
    [
      'for a mood disorder beside another',
      [condition('F31.9', ago(200)), order('lithium', ago(3), own), stated('F43.10')],
    ],
    ["on a ward's routine drug", [condition('K21.9', ago(200)), order('pantoprazole', ago(3), own)]],
  ])('is not raised %s', async (_, entries) => expect(await raised(...entries)).toEqual([]));

  test('a statin beside vascular disease speaks for a lipid disorder only if one was diagnosed', async () => {
    const chart = [order('atorvastatin', ago(3), own), stated('I70.0')];
    expect(await raised(...chart)).toEqual([]);
    expect(summaries(await audit(stayChart(...chart, condition('E78.5', ago(900)))))).toEqual([
      "Hyperlipidemia (E78) appears still treated, and is not among this stay's diagnoses",
    ]);
  });

  // The year began 165 days ago.
  const renewal = (drug: string, days: number, more: object = at(`v${days}`)) => [
    encounter(`v${days}`, ago(days, 1), ago(days)),
    order(drug, ago(days), more),
  ];

  test.each([
    ['the first visit since the diagnosis', 'M10.9', 200, [], true],
    ['a second in the year', 'M10.9', 200, renewal('allopurinol', 60), false],
    ['a second, the first order naming no visit', 'M10.9', 200, renewal('allopurinol', 60, {}), false],
    ['the first in a new year', 'M10.9', 900, renewal('allopurinol', 180), true],
    ['the first since it was diagnosed again', 'M10.9', 30, renewal('allopurinol', 60), true],
    ['the first after the visit that diagnosed it', 'M10.9', 60, renewal('allopurinol', 60), true],
    ['the first after a refill with no visit', 'M10.9', 200, [order('allopurinol', ago(60))], true],
    ['the first after a visit with another drug', 'M10.9', 200, renewal('levothyroxine', 60), true],
    ['the first statin since the diagnosis', 'E78.5', 200, [], true],
    ['another statin in a new year', 'E78.5', 200, renewal('simvastatin', 180), false],
    ['a statin years after the diagnosis', 'E78.5', 900, [], false],
  ])('at an office, %s (%s, %d days ago)', async (_, code, days, before, isRaised) => {
    const drug = order(code === 'E78.5' ? 'atorvastatin' : 'allopurinol', ago(1), own);
    const cards = await audit(visitChart(condition(code, ago(days)), ...before, drug));
    expect(codesOf(cards)).toEqual(isRaised ? [code.slice(0, 3)] : []);
  });

  test('a stay is asked about whatever came before it', async () =>
    expect(await raised(earlier, ...renewal('allopurinol', 60), treatment)).toEqual(['M10']));
});

describe('a query', () => {
  const everything = () =>
    stayChart(
      ...kidneyInjury(),
      lab('2951-2', 121, 'mmol/L', ago(4, 23), own),
      lab('4548-4', 8.9, '%', ago(4), own),
      condition('E11.9', ago(200)),
      condition('M10.9', ago(200)),
      order('allopurinol', ago(3), own),
    );
  const CODE = /\b[A-Z]\d\d\b/;
  const ESTIMATE = /probab|likel|model|suspect|% of/i;
  const PAYMENT = /\bpay|reimburs|revenue|\bDRG|\bHCC|\bM?CC\b|\bRAF\b|\$/i;

  test('is a Task that points to its indicators', async () => {
    const results = kidneyInjury();
    const [card] = await audit(stayChart(...results));
    expect(resourcesOf(card)).toMatchObject([
      {
        resourceType: 'Task',
        status: 'requested',
        for: { reference: 'Patient/p' },
        ...own,
        input: results.slice(0, 2).map(({ id }) => ({ valueReference: { reference: `Observation/${id}` } })),
      },
    ]);
  });

  test('leads with the indicators, leaves the answer open, and has no code, estimate or word of payment', async () => {
    const cards = await audit(everything());
    expect(codesOf(cards).sort()).toEqual(['E11', 'E87.1', 'M10', 'N17']);
    for (const card of cards) {
      expect(queryOf(card)).toMatch(/^Clinical indicators\n- .*Other \(please specify\)\n\[ \] Unable to determine/s);
      expect(queryOf(card)).toContain('whether it was present on admission');
      for (const banned of [CODE, ESTIMATE]) expect(JSON.stringify(resourcesOf(card))).not.toMatch(banned);
      expect(JSON.stringify(card)).not.toMatch(PAYMENT);
    }
  });

  test.each([
    ['. Present on admission', [lab('2951-2', 121, 'mmol/L', ago(4, 23), own)]],
    [
      '. Arose after admission',
      [lab('2951-2', 139, 'mmol/L', ago(4, 23), own), lab('2951-2', 121, 'mmol/L', ago(2), own)],
    ],
    ['(2026-06-13)', [lab('2951-2', 121, 'mmol/L', ago(2), own)]],
  ])('ends an indicator with "%s"', async (ending, results) => {
    const [card] = await audit(stayChart(...results));
    expect(queryOf(card).split('\n')[1]!.slice(-ending.length)).toBe(ending);
  });

  test('to an office asks for an established diagnosis, and not about admission', async () => {
    const [card] = await audit(visitChart(lab('2951-2', 121, 'mmol/L', ago(1), own)));
    expect(queryOf(card)).toContain('only if it is established');
    expect(queryOf(card)).not.toMatch(/admission/i);
  });

  test('is all that a physician sees', async () => {
    const site = await withSettings({ audience: 'physician' });
    const cards = await audit([...everything(), stated('G20.A1'), claim(['J18.9', 'E78'])], site);
    expect(cards).toHaveLength(4);
    for (const { summary, detail, source, suggestions } of cards) {
      expect(summary).toMatch(/^Documentation query: please review /);
      expect(summary).not.toMatch(/kidney|diabetes|hyponatremia|gout/i);
      expect(detail).toMatch(/^\*\*Clinical indicators.*Unable to determine/s);
      expect(suggestions).toBeUndefined();
      for (const banned of [CODE, ESTIMATE, PAYMENT])
        expect(JSON.stringify([summary, detail, source])).not.toMatch(banned);
    }
  });
});

describe('with more findings than cards', () => {
  const chart = () =>
    stayChart(
      stated('N39.0'),
      ...sodium(121),
      ...platelets(30),
      stated('G20.A1'),
      claim(['J18.9', 'E78']),
      ...kidneyInjury(),
    );
  const ranked = ['N17', 'E78 is a heading and needs more characters', 'G20.A1', 'D69.6', 'E87.1', 'N39.0'];

  test('the first five are shown, and the last of them counts the rest', async () => {
    const cards = await audit(chart());
    expect(codesOf(cards)).toEqual(ranked.slice(0, 5));
    expect(cards.map(({ detail }) => /\d+ more finding.*/.exec(detail)?.[0])).toEqual([
      ...Array(4).fill(undefined),
      '1 more finding is on the worklist.',
    ]);
  });

  test('cardLimit caps the cards, and not the worklist', async () => {
    const site = await withSettings({ cardLimit: 2 });
    expect(codesOf(await audit(chart(), site))).toEqual(ranked.slice(0, 2));
    expect(site.rows('findings')).toHaveLength(6);
  });

  test('disabledRules drops findings before the cap, and from the worklist', async () => {
    const site = await withSettings({ disabledRules: ['kdigo-aki', 'not-billable', 'hyponatraemia'] });
    expect(codesOf(await audit(chart(), site))).toEqual(['G20.A1', 'D69.6', 'N39.0']);
    expect(site.rows('findings')).toHaveLength(3);
  });

  test('a misspelt rule stops the server from starting', async () => {
    await expect(withSettings({ disabledRules: ['kdigo'] })).rejects.toThrow(/disabledRules/);
  });
});
