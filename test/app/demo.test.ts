import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import request from 'supertest';
import { startDemo } from '../../src/demo/demo.js';
import { bundle, encounter, kidneyInjury, lab, officeChart, patient, stayChart } from '../server/charts.js';
import { closeAfterAll, expectOutcome, scratchDir } from '../server/harness.js';
import { begin, expectProblem, signIn } from './site.js';

const webDir = scratchDir();
const demo = closeAfterAll(await startDemo(0, scratchDir(), { webDir }));
const http = request(demo.url);
const post = (path: string, body: object) => http.post(`/demo/api/${path}`).send(body);
const { issuer, fhirUrl, patients } = (await http.get('/demo/api/ehr').expect(200)).body;
const staff = (loginHint: string) => signIn(demo.url, { kind: 'oidc', iss: issuer, loginHint });

async function open(patientId: string, hook = 'patient-view') {
  const { exchanges } = (await post('hooks', { patientId, hook }).expect(200)).body;
  expect(exchanges.map(({ status }: any) => status)).toEqual(exchanges.map(() => 200));
  return { exchanges, cards: exchanges.flatMap(({ response }: any) => response.cards) };
}

async function launch(body: object) {
  const url = new URL((await post('launch', body).expect(200)).body.url);
  return { url, ...(await signIn(url.origin, Object.fromEntries(url.searchParams))) };
}

test('it starts with a worklist, and a review that the reviewer is blind to', async () => {
  expect(patients).toContainEqual(
    expect.objectContaining({ id: 'stay-uncoded-aki', name: 'Alice Dummyworth', hook: 'encounter-discharge' }),
  );
  const { findings } = await (await staff('coder')).read('/worklist/findings');
  expect(findings.map(({ code }: any) => code)).toEqual(expect.arrayContaining(['N17', 'N18', 'E11']));
  const reviewer = await staff('reviewer');
  const { reviews } = await reviewer.read('/worklist/reviews');
  expect((await reviewer.read(`/worklist/reviews/${reviews[0].id}/cases`)).cases.length).toBeGreaterThan(0);
});

test("a card's link launches the app on another site, on that card's finding", async () => {
  const { cards } = await open('stay-uncoded-aki', 'encounter-discharge');
  const user = await launch({
    patientId: 'stay-uncoded-aki',
    appContext: cards[0].links[0].appContext,
    crossSite: true,
  });
  const page = await user.page();
  expect([user.url.hostname, page.focus.finding]).toEqual(['localhost', page.sections[3].findings[0].key]);
});

test('an accepted suggestion is written once, and feedback reaches the model page', async () => {
  const { cards, exchanges } = await open('office-diabetes');
  expect(exchanges[0].request).toMatchObject({
    hook: 'patient-view',
    fhirAuthorization: { patient: 'office-diabetes' },
  });
  const card = cards.find(({ summary }: any) => summary.startsWith('Likely'));
  const accept = { card: card.uuid, outcome: 'accepted', suggestions: [card.suggestions[0].uuid] };
  const { created } = (await post('feedback', accept).expect(200)).body;
  await request(fhirUrl).get(`/Condition/${created[0].id}`).expect(200);
  expect((await post('feedback', accept)).body.created).toEqual([]);
  expectProblem(await post('feedback', { ...accept, suggestions: ['other'] }), 400, 'invalid-input');

  const warning = (await open('office-copd')).cards.find(({ summary }: any) => summary.startsWith('Risk of'));
  await post('feedback', { card: warning.uuid, outcome: 'overridden', reason: 'need-more-info' }).expect(200);
  const { services, models } = await (await staff('manager')).read('/app/api/usage');
  expect(services[0]).toMatchObject({ service: 'likely-diagnoses', total: { accepted: 1 }, days: expect.any(Array) });
  const { total, rules } = models.find(({ task }: any) => task === 'airway-hospital-use');
  expect(total.reasons).toEqual([{ code: 'need-more-info', text: 'Need more information', count: 1 }]);
  expect(rules[0]).toMatchObject({ shown: 1, overridden: 1, text: expect.any(String) });
});

test('a dropped Bundle is a new patient, whom only their own token reaches', async () => {
  const chart = officeChart(
    lab('4548-4', 8, '%', '2026-01-01', { category: undefined, encounter: { reference: 'urn:uuid:today' } }),
  );
  chart[0] = patient({ name: [{ text: '<script>' }] });
  const drop = async () => (await post('patients', bundle(chart)).expect(201)).body;
  const [{ patient: first, notes }, { patient: second }] = [await drop(), await drop()];
  expect([first.id === second.id, notes]).toEqual([false, [expect.stringMatching(/no category/)]]);
  expect((await open(first.id)).cards[0].summary).toMatch(/E11/);
  const user = await launch({ patientId: first.id });
  const { entries, labs } = (await user.page()).timeline;
  expect(entries.visit[labs[0].entries[0]]).toBe(0);
  expectProblem(await user.get(`/app/api/patient/resources/Patient/${second.id}`), 404, 'not-found');
  await request(fhirUrl).get(`/Patient/${first.id}`).expect(404);

  const { authorizeUrl } = (await http.post('/app/api/launch').send({ iss: fhirUrl })).body;
  const picker = await (await fetch(authorizeUrl)).text();
  expect([picker.includes(`patient=${first.id}`), picker.includes('<script>')]).toEqual([true, false]);
  expectOutcome(await post('patients', bundle([])), 400, /one Patient/);
  expectOutcome(await post('patients', { padding: ' '.repeat(21 * 1024 * 1024) }), 413, /20 MB/);
});

test('a dropped patient is discharged from their stay, and not from a later booking', async () => {
  const later = ['planned', 'cancelled'].map((status) => encounter(status, '2099-01-01', undefined, { status }));
  const dropped = await post('patients', bundle(stayChart(...kidneyInjury(), ...later))).expect(201);
  const { id, hook } = dropped.body.patient;
  expect((await open(id, hook)).cards[0]?.summary).toMatch(/N17/);
});

test('the sample EHR checks the redirect and the PKCE verifier', async () => {
  await request(issuer).get('/auth/authorize?client_id=forechart&redirect_uri=https://other.example').expect(400);
  const { asked, callback } = await begin(demo.url, { kind: 'oidc', iss: issuer, loginHint: 'coder' });
  const form = {
    grant_type: 'authorization_code',
    client_id: 'forechart',
    redirect_uri: asked.redirect_uri,
    code: callback.code,
  };
  await request(issuer)
    .post('/auth/token')
    .type('form')
    .send({ ...form, code_verifier: 'guess' })
    .expect(400);
});

test("other pages on this machine can use neither the demo's API nor the app's", async () => {
  for (const headers of [
    { Origin: 'http://localhost:1' },
    { 'Sec-Fetch-Site': 'same-site' },
    { Host: 'rebound.example' },
  ]) {
    expectProblem(await http.get('/demo/api/ehr').set(headers), 403, 'forbidden');
  }
  const { headers } = await http.get('/app/api/providers').set('Origin', 'http://localhost:1');
  expect(headers['access-control-allow-origin']).toBeUndefined();

  mkdirSync(join(webDir, 'demo'));
  writeFileSync(join(webDir, 'demo/index.html'), '<p>page</p>');
  await http
    .get('/')
    .expect(200)
    .expect('Content-Security-Policy', /frame-src http.*localhost.*frame-ancestors 'none'/);
});
