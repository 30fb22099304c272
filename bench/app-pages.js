// The browser's half of the app's benchmark.

import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { median } from '../dist/evaluation/metrics.js';

const RUNS = 5;
const FRAMES = 180;

/** From the start of the page's load, after the sign-in's redirects, to the frame that follows its first row. */
const drawnAt = (selector) => `new Promise((done) => {
  const look = () => requestAnimationFrame(() => document.querySelector('${selector}') ? setTimeout(() => done(performance.now())) : look());
  look();
})`;

/** The times between frames, while each frame scrolls on by `stepPx`, turning at the ends. */
const scrolled = (selector, stepPx) => `(async () => {
  const [box, gaps, frame] = [document.querySelector('${selector}'), [], () => new Promise(requestAnimationFrame)];
  for (let step = ${stepPx}, last = await frame(); gaps.length < ${FRAMES}; ) {
    const before = box.scrollTop;
    box.scrollTop += step;
    if (box.scrollTop === before) step = -step;
    const now = await frame();
    gaps.push(now - last);
    last = now;
  }
  return gaps.sort((a, b) => a - b);
})()`;

async function timePage(browser, name, urlOf, { row, scroller, steps }) {
  const times = [];
  let page;
  for (let run = 0; run < RUNS; run++) {
    await page?.close();
    page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
    await page.goto(await urlOf(), { waitUntil: 'commit' });
    await page.waitForSelector('.top');
    times.push(Math.round(await page.evaluate(drawnAt(row))));
    await page.locator('.spinner').first().waitFor({ state: 'detached' });
  }
  console.log(`${name}: drawn in a median of ${median(times)} ms, and ${Math.max(...times)} ms at most`);
  for (const stepPx of steps) {
    const gaps = await page.evaluate(scrolled(scroller, stepPx));
    const at = (share) => gaps[Math.floor(share * (FRAMES - 1))].toFixed(1);
    console.log(`  ${stepPx} px a frame: frames take ${at(0.5)} ms, p95 ${at(0.95)} ms, at most ${at(1)} ms`);
  }
  await page.close();
}

export async function timePages(url, launchUrl) {
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const { issuer } = await (await fetch(`${url}/demo/api/ehr`)).json();
    await timePage(browser, 'The chart', launchUrl, {
      row: 'button.track',
      scroller: '.timeline .scroll',
      steps: [60],
    });
    await timePage(browser, 'The worklist', () => `${url}/app/worklist?iss=${issuer}&login_hint=coder`, {
      row: '.queue strong',
      scroller: '.queue',
      steps: [60, 25_000],
    });
  } finally {
    await browser.close();
  }
}
