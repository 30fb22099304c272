// The demo's front page, the launch and the patient page.

import { bundle, lab, officeChart, patient } from '../server/charts.js';
import { button, demoInBrowser, expectAccessible, expectText, PANEL } from './browser.js';

const { open, launch, post, ehr } = await demoInBrowser();

async function appIn(page, selector = '.case') {
  await page.frameLocator('iframe').locator(selector).waitFor();
  return page.frames()[1];
}

describe('the front page', () => {
  test("opens with cards, and a card launches the app on that card's finding with third-party cookies blocked", async () => {
    const page = await open('/');
    const card = page.locator('.card', { hasText: 'Possibly undiagnosed hypertension' });
    await card.waitFor();
    await expectAccessible(page);

    await button(page.locator('.card', { hasText: 'Risk of type 2 diabetes' }), 'Open in Forechart').click();
    let app = await appIn(page);
    expect([new URL(app.url()).hostname, new URL(app.url()).search]).toEqual(['localhost', '']);
    expect(await app.evaluate('document.cookie = "a=1; SameSite=None; Secure", document.cookie')).toBe('');
    await expectText(app.locator('[aria-expanded=true]'), /E11/);
    await expectAccessible(app);

    await button(card, 'Open in Forechart').click();
    await expectText(page.frameLocator('iframe').locator('[aria-expanded=true]'), /I10.*Not diagnosed/);
    app = await appIn(page);
    await Promise.all([app.waitForNavigation(), app.evaluate('location.reload()')]);
    await expectText(app.locator('h1'), 'Rafael Mockridge');

    await button(page, /^Dora Testwell/).click();
    expect(await page.locator('iframe').count()).toBe(0);
  });

  test('two charts in one tab keep their own patients through a reload', async () => {
    const page = await open('/');
    for (const patientId of ['office-heart', 'office-healthy']) {
      const { url } = await post('launch', { patientId });
      await page.evaluate(`document.body.append(Object.assign(document.createElement('iframe'), { src: '${url}' }))`);
      await page.frameLocator('iframe >> nth=-1').locator('.case').waitFor();
    }
    const first = page.frames()[1];
    await Promise.all([first.waitForNavigation(), first.evaluate('location.reload()')]);
    await expectText(first.locator('h1'), 'Harold Sampleton');
  });

  test('accepts, overrides and discharges, and shows the real calls', async () => {
    const page = await open('/');
    await button(page, /^Olive Sampleton/).click();
    await button(page, 'Accept: Refer to care management').click();
    await button(page, /^Accepted: Refer/).waitFor();
    await button(page, 'Override').click();
    await expectAccessible(page);
    await button(page, 'Send the override').click();
    await expectText(page.locator('.card'), /Overridden Likely diagnoses/);

    await button(page, 'Request and response').click();
    await expectText(page.locator('.exchange'), /early-warning\/feedback[^]*"outcome": "accepted"/);
    await expectText(page.locator('.exchange[open]'), /"hook": "patient-view"[^]*"cards"/);
    await expectAccessible(page);
    await button(page, 'Open chart').click();
    await button(page, 'Cards (0)').waitFor();

    await button(page, /^Alice Dummyworth/).click();
    await button(page, 'Discharge').click();
    await button(page, 'Cards (1)').waitFor();
    await expectText(page.locator('.card'), /acute kidney injury \(N17\)/);
    await page.setViewportSize(PANEL);
    await expectAccessible(page);
  });

  test('takes a Bundle, and shows its markup as text', async () => {
    const markup = '<img src=x onerror=alert(1)>**a**[b](//example.org)';
    const [, ...records] = officeChart();
    const local = { ...lab('2160-0', 1, 'mg/dL', '2024-01-01'), id: 'local', code: { text: markup } };
    const visits = records.map((each) =>
      each.resourceType === 'Encounter' ? { ...each, type: [{ text: markup }] } : each,
    );
    const chart = bundle([{ ...patient(), name: [{ text: markup }] }, ...visits, local]);
    const page = await open('/');
    const choose = (text: string) =>
      page.locator('[type=file]').setInputFiles({ name: 'a.json', mimeType: 'text/plain', buffer: Buffer.from(text) });

    await choose('{"resourceType": "Bundle"');
    await expectText(page.getByRole('alert'), /JSON/);
    await choose(JSON.stringify(chart));
    await expectText(page.locator('.chart h2'), markup);
    await expectText(page.locator('.card'), /Likely diagnoses/);

    await button(page, 'Launch the app').click();
    const app = await appIn(page);
    await expectText(app.locator('h1'), markup);
    await button(app, /^Gaps/).click();
    await expectText(app.getByRole('table'), markup);
    await button(app, 'Timeline').click();
    await button(app, /^Outpatient visit/).click();
    await expectText(app.locator('.json'), markup);
    for (const frame of [page, app]) expect(await frame.locator('main img, main a').count()).toBe(0);
  });
});

describe('the patient page', () => {
  const alice = { patientId: 'stay-uncoded-aki', encounterId: 'alice-stay-1' };

  test.each([
    ['a full screen', undefined],
    ['a side panel', PANEL],
  ])('explains a finding down to its source, in %s', async (_, size) => {
    const page = await launch(alice, size);
    await expectText(page.locator('[aria-expanded=true]'), /N17 Acute kidney injury.*\d+%/);
    await page.getByRole('img', { name: /^From .* on \d{4}/ }).waitFor();
    await expectAccessible(page);

    await button(page, /^Urea nitrogen 20 to 46/).click();
    await expectText(page.locator('.json'), '"code": "3094-0"');
    expect(await page.locator('.track[aria-pressed=true] .name').allInnerTexts()).toEqual(['Urea nitrogen']);
    await button(page, 'Earlier record').click();
    await expectText(page.locator('.json'), '"value": 46');
    await expectAccessible(page);

    await button(page, 'Labs').click();
    await expectText(page.locator('.trend').first(), /Urea nitrogen.*Usual 6 to 20/);
    await expectText(page.locator('.trend'), '< 18: Acidosis');
    const creatinine = page.locator('.trend', { hasText: 'Usual 0.5 to 1.2' });
    const [band, last] = await Promise.all(
      ['rect.band', '.dot >> nth=-1'].map((s) => creatinine.locator(s).boundingBox()),
    );
    expect((last.y + last.height / 2 - band.y) / band.height).toBeCloseTo((1.2 - 1) / (1.2 - 0.5), 1);
    await expectAccessible(page);

    if (size) await button(page, 'Findings').click();
    await button(page, 'Billable codes under N17').click();
    await expectText(page.locator('.codes'), /^N17\.0.*N17\.9/);
    await page.getByLabel('Search ICD-10-CM').fill('aki tubular');
    await expectText(page.getByRole('status'), /^1 code billable/);
    await expectAccessible(page);
  });

  test('says what could not be read, and gives no percentage that rests on it', async () => {
    const page = await launch({ ...alice, withhold: ['Observation'] });
    await button(page, 'See what').click();
    await expectText(page.getByRole('group', { name: 'Gaps' }), /unknown.*Labs \(the EHR did not grant/);
    await expectText(page.getByRole('region', { name: 'Code audit' }), /^Code audit Incomplete[^%]*$/);
    await expectAccessible(page);
  });

  test('audits an earlier visit, with no risks beside it', async () => {
    const page = await launch({ patientId: 'office-copd' });
    await button(page, /^Hospital stay ?,/).click();
    await button(page, 'Audit this visit').click();
    await button(page, 'Back to all findings').waitFor();
    expect(await page.locator('.findings h2').allTextContents()).toEqual(['Code audit ']);
  });

  test('gives the dead no predictions, and says why', async () => {
    const [, ...records] = officeChart();
    const added = await post('patients', bundle([patient({ deceasedDateTime: '2026-06-16' }), ...records]));
    const page = await launch({ patientId: added.patient.id });
    await expectText(page.getByRole('region', { name: 'Onset risk' }), 'Does not apply. The patient has died.');
  });

  test('offers to try again when the server is out of reach', async () => {
    const page = await launch(alice);
    await page.locator('.case').waitFor();
    await page.route('**/api/patient', (route) => route.abort(), { times: 1 });
    await button(page, 'Refresh').click();
    await expectText(page.getByRole('alert'), 'cannot be reached');
    await button(page, 'Try again').click();
    await expectText(page.locator('h1'), 'Alice Dummyworth');
  });
});

describe('signing in', () => {
  test('a standalone launch picks a patient, and signing out ends the session', async () => {
    const page = await open('/app/');
    await button(page, 'Choose a patient in Sample EHR').waitFor();
    await expectAccessible(page);
    await button(page, 'Choose a patient in Sample EHR').click();
    await page.getByRole('link', { name: /Dora Testwell/ }).waitFor();
    await expectAccessible(page);
    await page.getByRole('link', { name: /Dora Testwell/ }).click();
    await expectText(page.locator('.banner h1'), 'Dora Testwell');

    await page.getByRole('link', { name: 'Models' }).click();
    await Promise.all([page.waitForResponse('**/sign-out'), button(page, 'Sign out').click()]);
    await page.goBack();
    await page.reload();
    await button(page, 'Sign in with Sample staff').waitFor();
    expect(await page.textContent('body')).not.toContain('Dora');
  });

  test('an expired token is renewed, or with no refresh token takes the patient off the screen', async () => {
    const tokenSeconds = 4;
    const pages = [];
    for (const refresh of [true, false]) {
      pages.push(await launch({ patientId: 'office-diabetes', tokenSeconds, refresh }));
      await pages.at(-1).locator('.risk-history svg').waitFor();
    }
    const [renewed, ended] = pages;
    await ended.waitForTimeout(1000 * tokenSeconds);
    for (const page of pages) await page.locator('button.driver').first().click();
    await expectText(renewed.locator('.json'), '"resourceType": "Condition"');
    await expectText(ended.getByRole('alert'), 'Your session has ended');
    expect(await ended.textContent('body')).not.toContain('Dora');
    await expectAccessible(ended);
  });

  test('an idle page clears itself', async () => {
    const page = await launch({ patientId: 'office-diabetes' });
    await page.locator('.risk-history svg').waitFor();
    // The page's own timers run 10,000 times as fast from here.
    await page.evaluate('{ const real = setTimeout; window.setTimeout = (work, ms) => real(work, ms / 1e4); }');
    await button(page, 'Refresh').click();
    await expectText(page.getByRole('alert'), 'not used for a while');
  });

  test('a callback with the wrong state is refused, though its code is good', async () => {
    const page = await open('/app/');
    await page.route(`${ehr.issuer}/**`, async (route) => {
      const location = new URL((await route.fetch({ maxRedirects: 0 })).headers().location);
      expect(location.searchParams.get('code')).toBeTruthy();
      location.searchParams.set('state', 'forged');
      await route.fulfill({ status: 302, headers: { location: location.href } });
    });
    await page.goto((await post('launch', { patientId: 'office-diabetes' })).url);
    await expectText(page.getByRole('alert'), 'could not be verified');
    await expectAccessible(page);
  });

  test('an EHR that the config does not name is refused', async () => {
    const page = await open(`/app/launch?iss=${ehr.issuer}/another&launch=1`);
    await expectText(page.getByRole('alert'), 'does not know this EHR');
  });

  test("another patient's finding is refused", async () => {
    const { exchanges } = await post('hooks', { patientId: 'stay-uncoded-aki', hook: 'encounter-discharge' });
    const { appContext } = exchanges[0].response.cards[0].links[0];
    const page = await launch({ patientId: 'office-diabetes', appContext }, PANEL);
    await expectText(page.getByRole('alert'), 'belongs to another patient');
    expect(await page.textContent('body')).not.toMatch(/Alice|Dora|kidney/);
    await expectAccessible(page);
  });
});
