import { findUser } from '../../src/demo/auth/users.js';
import { loadFixtures } from '../../src/demo/fixtures.js';
import { validationOf } from '../../src/views/app/validation.js';
import {
  ago,
  concept,
  condition,
  creatinine,
  kidneyInjury,
  lab,
  NOW,
  officeChart,
  patient,
  stayChart,
} from '../server/charts.js';
import { until } from '../ops/calls.js';
import { type Forechart, forechart, HOOK_OF, type ServiceId } from '../server/harness.js';
import { chartOf, ehrLaunch, expectProblem, ROLES, signIn, startEhr } from './site.js';

const renamed = (id: string, resources: any[]) =>
  chartOf(
    JSON.parse(
      JSON.stringify(resources).replaceAll('"id":"p"', `"id":"${id}"`).replaceAll('Patient/p', `Patient/${id}`),
    ),
  );

const hba1c = lab('4548-4', 8.1, '%', ago(30));
const unmapped = condition('', ago(20), { code: { ...concept('urn:local', 'X1'), text: '<b>Odd</b>' } });
const secret = condition('F32.9', ago(3), { subject: { reference: 'Patient/q' } });
const backdated = ['E66.9', 'R73.03'].map((code) => condition(code, ago(2), { onsetDateTime: ago(900) }));
const history = [patient(), condition('M54.5', ago(700)), condition('M54.5', ago(300))];
const fixtures = loadFixtures(NOW);
const ehr = await startEhr([
  chartOf(officeChart(hba1c, creatinine(1.4, ago(30)), unmapped)),
  chartOf([patient({ id: 'q' }), secret]),
  renamed('stay-p', stayChart(...kidneyInjury())),
  renamed('before', history),
  renamed('after', [...history, ...backdated]),
  renamed('long', officeChart(...Array.from({ length: 400 }, (_, day) => creatinine(1, ago(day))))),
  ...fixtures,
]);

async function start(config = {}, more = {}) {
  const started = await forechart(
    {
      fhirServers: [ehr.url],
      smart: [{ fhirServer: ehr.url, clientId: 'forechart', roles: ROLES }],
      ...config,
    },
    more,
  );
  ehr.redirectUris.push(`${started.url}/app/callback`);
  return started;
}
const server = await start();
const launch = (context = {}, at: Forechart = server) => signIn(at.url, ehrLaunch(ehr, context));
const findingsOf = (page: any): any[] => page.sections.flatMap(({ findings }: any) => findings);

beforeEach(() => ehr.reset());

test("every sample patient's page has the numbers of the cards, and each card's link opens its own finding", async () => {
  const kinds = new Set<string>();
  for (const { patient, encounter, resources } of fixtures) {
    const context = { patientId: patient.id, encounterId: encounter.id };
    const user = await launch(context);
    const [page, { series }] = [await user.page(), await user.read('/app/api/patient/history')];
    for (const service of Object.keys(HOOK_OF) as ServiceId[]) {
      if (service === 'code-audit' && encounter.status !== 'finished') continue;
      const cards = await server.cards(service, resources as any[], context, { fhirServer: ehr.url });
      const rows = server.rows('cards').filter(({ uuid }) => cards.some((card) => card.uuid === uuid));
      const raised = page.sections
        .find((section: any) => section.service === service)
        .findings.filter(({ raised }: any) => raised);
      const recorded = rows.flatMap(({ findings }) => JSON.parse(findings));
      expect(raised).toHaveLength(recorded.length);
      for (const { focus } of rows) expect(raised.map(({ key }: any) => key)).toContain(JSON.parse(focus).finding);
      const text = cards.map(({ detail }) => detail).join();
      for (const { chance, withheld, code, kind } of raised) {
        kinds.add(kind).add(withheld?.reason);
        if (chance)
          expect([recorded.map(({ probability }) => probability), text]).toEqual([
            expect.arrayContaining([chance.probability]),
            expect.stringContaining(chance.text),
          ]);
        else if (service === 'likely-diagnoses') expect(text).toMatch(new RegExp(`\\*\\*${code} [^*]+\\*\\*:`));
      }
    }
    for (const { key, points } of series) {
      expect(points.at(-1).probability).toBe(
        findingsOf(page).find((finding) => finding.key === key).chance?.probability,
      );
    }
  }
  expect([...kinds]).toEqual(
    expect.arrayContaining(['recurring', 'onset', 'undiagnosed', 'warning', 'undocumented', 'out-of-range']),
  );
});

test('drivers point at the timeline, which has the labs with their thresholds, and the rest is listed as unmapped', async () => {
  const user = await launch({ encounterId: 'today' });
  const page = await user.page();
  const { concepts, entries, labs, visits } = page.timeline;
  expect([page.patient, visits]).toMatchObject([{ id: 'p', age: 60, sex: 'female' }, [{ id: 'today', state: 'open' }]]);
  const [top] = findingsOf(page).find(({ key }) => key === 'likely:E11').drivers;
  expect(top.entries.map((index: number) => concepts[entries.concept[index]].code)).toEqual([
    'E11.9',
    'E11.9',
    'E11.9',
  ]);
  expect(
    findingsOf(page)
      .flatMap(({ drivers }) => drivers)
      .some(({ contribution }) => contribution < 0),
  ).toBe(true);
  expect(findingsOf(page)).toContainEqual(
    expect.objectContaining({ kind: 'onset', raised: false, usual: expect.any(Object) }),
  );

  const series = labs.find(({ concept }: any) => concepts[concept].code === '4548-4');
  expect(series).toMatchObject({ range: { low: 4, high: 5.6 }, thresholds: [{ value: 6.5, side: 'atLeast' }] });
  expect(await user.read(`/app/api/patient/resources/${entries.source[series.entries[0]]}`)).toEqual(hba1c);
  expect(page.unmapped).toEqual([
    { kind: 'diagnosis', reason: 'code', label: '<b>Odd</b>', coding: 'urn:local|X1', count: 1 },
  ]);
});

test('a point of the risk over time sees only what was known then', async () => {
  const pointsOf = async (patientId: string) =>
    (await (await launch({ patientId })).read('/app/api/patient/history?finding=onset:onset-1y:E11')).series[0].points;
  const [before, after] = [await pointsOf('before'), await pointsOf('after')];
  expect(after.slice(0, -1)).toEqual(before.slice(0, -1));
  expect(before.filter(({ probability }: any) => probability > 0).length).toBeGreaterThan(10);
  expect(after.at(-1).probability).toBeGreaterThan(before.at(-1).probability);
});

test('a scope that was not granted is unread, and takes the percentages with it', async () => {
  const page = await (await launch({ withhold: ['MedicationRequest'] })).page();
  expect(page.unread).toEqual([{ kind: 'drug', text: expect.stringMatching(/^medication requests .*did not grant/) }]);
  expect(page.sections[0]).toMatchObject({
    status: 'incomplete',
    findings: expect.arrayContaining([expect.anything()]),
  });
  expect(JSON.stringify(page.sections)).not.toContain('"probability"');

  const blind = await (await launch({ withhold: ['Condition', 'Encounter'] })).page();
  expect(blind.sections.map(({ status }: any) => status)).toEqual(Array(4).fill('incomplete'));

  ehr.rewrite = (body) => ({
    ...body,
    scope: body.scope?.replace('Observation.rs', 'Observation.rs?category=urn:x|laboratory'),
  });
  const narrowed = await (await launch()).page();
  expect(narrowed.unread.map(({ text }: any) => text.replace(/ \(.*only some\)/, '')).sort()).toEqual([
    'social history',
    'vital signs',
  ]);
});

test("another patient's resource, encounter or finding is refused, even where the token reaches it", async () => {
  const user = await launch();
  const path = `/app/api/patient/resources/Condition/${secret.id}`;
  expectProblem(await user.get(path), 404, 'not-found');
  ehr.intercept = ({ headers }, _response, next) => (delete headers.authorization, next());
  for (const each of [path, '/app/api/patient/resources/Patient/q'])
    expectProblem(await user.get(each), 403, 'wrong-patient');
  expectProblem(await user.get('/app/api/patient/resources/Binary/1'), 400, 'invalid-input');
  expectProblem(await user.get('/app/api/patient?patient=q'), 400, 'invalid-input');
  expectProblem(await user.get('/app/api/patient?encounter=stay'), 404, 'not-found');
  expectProblem(await user.get('/app/api/patient/history?finding=likely:F32'), 404, 'not-found');
  expect(server.logs.join()).not.toContain(secret.id);
});

test('each view is in the access log, and a FHIR server that is down is told apart', async () => {
  const user = await launch({ patientId: 'q' });
  for (const path of ['', '/history', '/resources/Patient/q']) await user.read(`/app/api/patient${path}`);
  const officer = await launch({ user: findUser('privacy') });
  ehr.intercept = ({ socket }) => void socket.destroy();
  expectProblem(await user.get('/app/api/patient'), 502, 'ehr-unavailable');
  const { entries } = await officer.read('/worklist/access-log?patient=q');
  expect(entries).toMatchObject([
    { action: 'view-source', target: 'Patient/q', user: { issuer: ehr.url, subject: 'physician' } },
    { action: 'view-history' },
    { action: 'view-chart' },
  ]);
});

test('a silent service shows nothing, a switched-off query stays off, and a physician gets queries alone', async () => {
  const services = {
    'onset-risk': { silent: true },
    'likely-diagnoses': { prefetch: { medicationRequests: null } },
    'code-audit': { audience: 'physician' },
  };
  const site = await start({ services });
  const page = await (await launch({ encounterId: 'today' }, site)).page();
  expect(page.sections[1]).toMatchObject({ status: 'silent', findings: [] });
  await site.cards('likely-diagnoses', officeChart());
  expect(page.sections[0].findings.map(({ chance }: any) => chance.probability)).toEqual(
    JSON.parse(site.rows('cards')[0].findings).map(({ probability }: any) => probability),
  );

  const audited = async (user: string) =>
    (await (await launch({ patientId: 'stay-p', user: findUser(user) }, site)).page()).sections[3].findings[0];
  const [query, finding] = [await audited('physician'), await audited('coder')];
  expect([query.kind, query.code, query.chance, query.drivers]).toEqual(['query', undefined, undefined, []]);
  expect(finding).toMatchObject({
    code: 'N17',
    query: query.query,
    indicators: [{ criterion: true, entries: [1, 2].map(() => expect.any(Number)) }],
  });
});

test('codes are found under a category, by their start and by words, if they were billable that day', async () => {
  const { read } = await launch();
  const codes = async (query: string) => (await read(`/app/api/icd10cm?${query}`)).codes.map(({ code }: any) => code);
  expect(await codes('under=N17')).toEqual(['N17.0', 'N17.1', 'N17.2', 'N17.8', 'N17.9']);
  expect(await codes('q=n18.3')).toEqual(['N18.30', 'N18.31', 'N18.32']);
  expect(await codes('q=N183&date=2019-01-01')).toEqual(['N18.3']);
  expect(await codes('q=hypert+essent&limit=1')).toEqual(['I10']);
});

test('every model has a card and figures in one shape, and a bundle may lack any of them', async () => {
  const { models } = await (await launch()).read('/app/api/models');
  expect(new Set(models.map(({ kind }: any) => kind)).size).toBe(4);
  for (const { kind, card, validation } of models) {
    expect(card).toMatch(/^# /);
    expect(validation[0].calibration[0].bands[0]).toHaveProperty('observed');
    expect(validation[0].discrimination[0].values.length).toBeGreaterThan(1);
    expect(validationOf(kind, null)).toEqual([]);
    expect(validationOf(kind, { reports: [{ calibration: 3 }, 7] })).toMatchObject([
      { calibration: [], discrimination: [] },
    ]);
  }
});

test("a large chart's page is made on a thread, as on the main one, and a refused token is still renewed", async () => {
  const threaded = await start({}, { threads: 1 });
  const metrics = async () => (await threaded.http.get('/metrics')).text;
  await until(async () => (await metrics()).includes('forechart_threads_ready 1'));
  const [plain, user] = [await launch({ patientId: 'long' }), await launch({ patientId: 'long' }, threaded)];
  for (const path of ['/app/api/patient', '/app/api/patient/history'])
    expect(await user.read(path)).toEqual(await plain.read(path));
  expect(await metrics()).toContain('forechart_charts_total{thread="chart"} 2');

  ehr.reset();
  ehr.intercept = ({ path }, response, next) => {
    if (!path.endsWith('/Condition') || ehr.grants.length > 0) return next();
    // By then the results have come, and the chart has moved to the thread.
    setTimeout(() => response.status(401).end(), 500);
  };
  expect(await user.page()).toEqual(await plain.page());
  expect(ehr.grants).toMatchObject([{ grant_type: 'refresh_token' }]);
});
