// The demo, and a Chromium that blocks third-party cookies. Every page is watched for errors and for other hosts.

import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import axe from 'axe-core';
import { chromium, type Frame, type Locator, type Page } from 'playwright-core';
import { startDemo } from '../../src/demo/demo.js';
import { closeAfterAll, scratchDir } from '../server/harness.js';

export const PANEL = { width: 400, height: 760 };
const SCREEN = { width: 1440, height: 860 };
const WCAG_AA = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'];

async function startChromium() {
  const profile = scratchDir();
  mkdirSync(join(profile, 'Default'));
  writeFileSync(join(profile, 'Default', 'Preferences'), JSON.stringify({ profile: { cookie_controls_mode: 1 } }));
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const context = await chromium.launchPersistentContext(profile, { executablePath, viewport: SCREEN });
  context.setDefaultTimeout(20_000);
  return context;
}

export async function demoInBrowser() {
  const context = closeAfterAll(await startChromium());
  const demo = closeAfterAll(await startDemo(0, scratchDir()));
  const ehr: any = await (await fetch(`${demo.url}/demo/api/ehr`)).json();
  const ports = [demo.url, ehr.issuer].map((url) => new URL(url).port);

  const faults: string[] = [];
  context.on('weberror', (error) => faults.push(error.error().message));
  context.on('console', (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
  context.on('dialog', (dialog) => faults.push(`a script ran: ${dialog.message()}`));
  context.on('request', (request) => {
    const { protocol, hostname, port } = new URL(request.url());
    const isOurs = ['127.0.0.1', 'localhost'].includes(hostname) && ports.includes(port);
    if (protocol !== 'blob:' && !isOurs) faults.push(`loaded ${request.url()}`);
  });
  afterEach(async () => {
    await Promise.all(
      context
        .pages()
        .slice(1)
        .map((page) => page.close()),
    );
    expect(faults.splice(0)).toEqual([]);
  });

  async function post(path: string, body: object): Promise<any> {
    const headers = { 'Content-Type': 'application/json' };
    return (
      await fetch(`${demo.url}/demo/api/${path}`, { method: 'POST', headers, body: JSON.stringify(body) })
    ).json();
  }

  async function open(url: string, size = SCREEN): Promise<Page> {
    const page = await context.newPage();
    await page.setViewportSize(size);
    await page.goto(new URL(url, demo.url).href);
    return page;
  }

  return {
    demo,
    ehr,
    context,
    post,
    open,
    launch: async (body: object, size?) => open((await post('launch', body)).url, size),
    asUser: (user: string, page: string, size?) => open(`/app/${page}?iss=${ehr.issuer}&login_hint=${user}`, size),
  };
}

export const button = (within: Page | Frame | Locator, name: string | RegExp) =>
  within.getByRole('button', { name, exact: true });

/** Waits for the text, and says what is there if it never comes. */
export async function expectText(locator: Locator, text: string | RegExp): Promise<void> {
  await locator
    .filter({ hasText: text })
    .first()
    .waitFor()
    .catch(() => {});
  expect((await locator.allTextContents()).join('\n')).toMatch(text);
}

/** No WCAG AA violation, and nothing wider than the window. */
export async function expectAccessible(frame: Page | Frame): Promise<void> {
  await frame.locator('.spinner:visible').first().waitFor({ state: 'detached' });
  if (!(await frame.evaluate('"axe" in window'))) await frame.evaluate(axe.source);
  const options = JSON.stringify({ runOnly: WCAG_AA, iframes: false, resultTypes: ['violations'] });
  const { violations, passes }: any = await frame.evaluate(`axe.run(${options})`);
  expect(
    violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => [id, html, failureSummary])),
  ).toEqual([]);
  expect(passes.map(({ id }) => id)).toContain('color-contrast');
  const overflow =
    '[document.documentElement, document.querySelector("main")].map((e) => e.scrollWidth - e.clientWidth)';
  expect(await frame.evaluate(overflow)).toEqual([0, 0]);
}
