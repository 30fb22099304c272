// The worklist, the blinded review, the models and the access log.

import { readFileSync } from 'node:fs';
import { ago, bundle, lab, stayChart } from '../server/charts.js';
import { button, demoInBrowser, expectAccessible, expectText, PANEL } from './browser.js';

const { asUser, post, context, demo } = await demoInBrowser();

const heading = (page) => page.locator('.detail h2').first();
const rows = (page) => page.locator('.queue [role=option]');

/** Presses a key once the finding is on the screen. */
async function pressOn(page, finding: string | RegExp, key: string) {
  await expectText(heading(page), finding);
  await page.keyboard.press(key);
}

describe('the worklist', () => {
  test('a coder filters, sorts, and decides from the keyboard', async () => {
    await context.grantPermissions(['clipboard-read'], { origin: demo.url });
    const page = await asUser('coder', 'worklist');
    await expectText(page.locator('h1'), '7 findings');
    await expectAccessible(page);
    await page.getByLabel('Patient id').fill('stay-miscoded');
    await page.getByLabel('Sort by').selectOption('code');
    await page.getByLabel('Order').selectOption('asc');
    await expectText(page.locator('.queue'), /^E87.*I1.*J44.*N17/);
    await expectText(page.locator('.assigned'), /I50\.23 Acute on chronic systolic/);

    await page.locator('.queue').focus();
    await pressOn(page, /hyponatremia/i, 'c');
    expect(await page.evaluate('navigator.clipboard.readText()')).toMatch(/^Clinical indicators\n.*Sodium 124/);
    await page.keyboard.press('q');
    await pressOn(page, /I11\.0/, 'a');
    await pressOn(page, /J44\.9/, 'ArrowDown');
    await pressOn(page, /N17/, 'r');
    await page.getByLabel('Reason').waitFor();
    await expectAccessible(page);
    await page.keyboard.type('A query is already open');
    await page.keyboard.press('Enter');
    await expectText(page.locator('.history'), 'Rejected by Carl Sample: A query is already open');
    expect(await rows(page).locator('.tag').allInnerTexts()).toEqual(['Queried', 'Accepted', 'Open', 'Rejected']);
    await page.keyboard.press('u');
    await expectText(page.locator('.history'), 'Reopened by Carl Sample');

    await button(page, 'Refresh').click();
    await expectText(page.locator('h1'), '2 findings');
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Export').click()]);
    expect(readFileSync(await download.path(), 'utf8').match(/stay-miscoded/g)).toHaveLength(2);

    await page.getByRole('link', { name: 'Acceptance' }).click();
    await expectText(page.getByRole('row'), /Combination code\s*100%/);
    await expectAccessible(page);
  });

  test("a decision that comes after another coder's is not saved, in a side panel", async () => {
    const pages = [await asUser('coder', 'worklist', PANEL), await asUser('coder', 'worklist', PANEL)];
    for (const page of pages) {
      await rows(page).first().waitFor();
      await expectAccessible(page);
      await rows(page).filter({ hasText: 'N18' }).click();
      await expectText(heading(page), 'N18');
    }
    await button(pages[0], 'Accept').click();
    await expectText(pages[0].getByRole('status'), /N18 .* is now accepted/);
    await button(pages[1], 'Query').click();
    await expectText(pages[1].getByRole('alert'), /N18 for stay-uncoded-ckd was not saved. The finding changed/);
    await expectText(pages[1].locator('.history'), /Accepted by Carl Sample$/);
    await expectAccessible(pages[1]);
  });

  test('a decision that fails after the coder has moved on is reported', async () => {
    const page = await asUser('coder', 'worklist');
    await expectText(page.locator('.assigned'), /L03.*Cellulitis/);
    let hold;
    const held = new Promise<any>((resolve) => (hold = resolve));
    await page.route('**/decision', hold);
    await pressOn(page, 'E11', 'a');
    const route = await held;
    await page.keyboard.press('j');
    await expectText(heading(page), 'N17');
    await route.abort();
    await expectText(page.getByRole('alert'), 'E11 for stay-uncoded-diabetes was not saved');
    await expectAccessible(page);
  });

  test("no finding is skipped or repeated when a later page loads after two coders' decisions", async () => {
    const chart = bundle(stayChart(lab('2951-2', 121, 'mmol/L', ago(3)), lab('2951-2', 122, 'mmol/L', ago(2))));
    for (let count = 0; count < 60; count++) {
      const added = await post('patients', chart);
      await post('hooks', { patientId: added.patient.id, hook: 'encounter-discharge' });
    }
    const page = await asUser('coder', 'worklist');
    await page.getByRole('combobox', { name: 'Rule' }).selectOption({ label: 'Hyponatremia' });
    await expectText(page.locator('h1'), '60 findings');
    await page.locator('.queue').focus();
    const seen = new Set<string>();
    const note = async () => {
      await page.locator('.queue', { hasText: 'Loading' }).waitFor({ state: 'detached' });
      for (const text of await rows(page).locator('small').allTextContents()) seen.add(text);
    };
    for (let place = 0; place < 3; place++) {
      await page.locator(`#finding-${place}[aria-selected=true]`).waitFor();
      await pressOn(page, /hyponatremia/i, 'a');
      await expectText(page.locator(`#finding-${place}`), 'Accepted');
    }
    const other = await asUser('coder', 'worklist');
    await other.getByRole('combobox', { name: 'Rule' }).selectOption({ label: 'Hyponatremia' });
    await expectText(other.locator('h1'), '57 findings');
    await other.locator('.queue').focus();
    await pressOn(other, /hyponatremia/i, 'q');
    await expectText(other.locator('#finding-0'), 'Queried');
    for (let place = 3; place < 60; place += 10) {
      await note();
      await page.keyboard.press('PageDown');
      await page.locator(`#finding-${Math.min(59, place + 10)}[aria-selected=true]`).waitFor();
    }
    await note();
    expect(seen.size).toBe(60);
    await expectText(page.locator('h1'), '60 findings');
  });
});

test.each([
  ['visitor', 'worklist', 'coder'],
  ['coder', 'models', 'analyst'],
])('a %s is refused the page %s', async (user, name, role) => {
  const page = await asUser(user, name);
  await expectText(page.getByRole('alert'), new RegExp(`You do not have access.*${role}`));
  await expectAccessible(page);
});

test('a manager draws a review, a reviewer judges it blind, and the report follows', async () => {
  const manager = await asUser('manager', 'reviews');
  await button(manager, 'New review').click();
  await manager.getByLabel('Title').fill('Kidneys');
  await manager.getByLabel('Conditions').fill('n17');
  await expectAccessible(manager);
  await button(manager, 'Draw the sample').click();
  const row = (page) => page.getByRole('row').filter({ hasText: 'Kidneys' });
  await expectText(row(manager), '0 of 2');

  const reviewer = await asUser('reviewer', 'reviews', PANEL);
  await button(row(reviewer), 'Judge').click();
  await expectText(reviewer.locator('.judge h2'), 'Case 1: does this patient have acute kidney injury?');
  expect(await reviewer.textContent('main')).not.toMatch(/N17|stay-|coded/);
  await expectAccessible(reviewer);
  for (const place of [1, 2]) {
    await expectText(reviewer.locator('.judge h2'), `Case ${place}`);
    await reviewer.keyboard.press((await reviewer.textContent('.evidence')).includes('Creatinine 2.4') ? '1' : '4');
    await expectText(reviewer.getByRole('status'), `${place} of 2 judged`);
  }

  await button(row(manager), 'End').click();
  await button(manager, 'End and unblind').click();
  await button(manager, 'Report').click();
  await expectText(manager.getByRole('row'), /stay-miscoded.*Absent, coded.*surely absent/);
  await expectText(manager.getByRole('row'), /All conditions.*100%.*1 of 1/);
  await expectAccessible(manager);
});

test('the model page has each model, with its use here', async () => {
  const { exchanges } = await post('hooks', { patientId: 'office-copd', hook: 'patient-view' });
  const [card] = exchanges[0].response.cards;
  await post('feedback', { card: card.uuid, outcome: 'overridden', reason: card.overrideReasons[0].code });
  const page = await asUser('manager', 'models');
  for (const task of ['next-visit', 'onset-1y', 'code-audit', 'airway-hospital-use']) {
    await button(page, task).click();
    await page
      .getByRole('img', { name: /^Predicted against observed/ })
      .first()
      .waitFor();
    await expectText(page.locator('.prose'), /starter model/);
  }
  await expectText(page.locator('.tiles'), /Shown1.*Accepted0.*Overridden1/);
  await expectText(page.getByRole('group', { name: 'Feedback by rule' }), `${card.overrideReasons[0].display} (1)`);
  await expectAccessible(page);
  await page.setViewportSize(PANEL);
  await expectAccessible(page);
});

test('the access log shows who saw a patient', async () => {
  await expectText(heading(await asUser('manager', 'worklist')), /./);
  const page = await asUser('privacy', 'access-log');
  await page.getByLabel('Patient id').fill('stay-uncoded-diabetes');
  await page.getByLabel('User id').fill('manager');
  await button(page, 'Search').click();
  await expectText(
    page.locator('tbody'),
    /^(\d{4}-\d\d-\d\d \d\d:\d\dMona Sample \(manager\)(read|list)stay-uncoded-diabetes[0-9a-f]*?)+$/,
  );
  await expectAccessible(page);
});
