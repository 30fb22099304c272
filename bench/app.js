// Times the app, over HTTP and in Chromium: a chart of 20,000 resources, 100,000 findings, and the use of a million cards.
// The sample FHIR server runs in the same process, so its time counts too.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'libsql';
import { startDemo } from '../dist/demo/demo.js';
import { loadFixtures } from '../dist/demo/fixtures.js';
import { Store } from '../dist/store/store.js';
import { timePages } from './app-pages.js';
import { audit, ENCOUNTERS } from './worklist-audits.js';

const RESOURCES = 20_000;
const CARDS = 1_000_000;
const RUNS = 7;
const DAY_MS = 86_400_000;

/** A year of cards of four services, a tenth of them with feedback. */
const CARDS_SQL = `
  insert into cards with recursive n(i) as (select 1 union all select i + 1 from n where i < ${CARDS})
  select 'card-' || i, date('now', -(i % 365) || ' days') || 'T10:00:00.000Z', '',
    case i % 4 when 0 then 'early-warning' when 1 then 'onset-risk' when 2 then 'code-audit' else 'likely-diagnoses' end,
    'hook', 'patient', null, 'user', '1', 'shown', 'print',
    case i % 4 when 0 then '[{"code":"use","task":"airway-hospital-use","rules":["a' || (i % 19) || '","b' || (i % 17) || '"]}]'
      when 1 then '[{"code":"E11","task":"onset-1y"}]' else '[{"code":"E11"}]' end, '[]', null from n;
  insert into feedback select uuid, client, service, 'overridden', created_at, '[]', 'reason-' || (rowid % 3), ''
    from cards where rowid % 11 = 0`;

/** A sample chart, with its records repeated on earlier and earlier days. */
function largeChart() {
  const { resources } = loadFixtures(Date.now()).find(({ patient }) => patient.id === 'stay-uncoded-ckd');
  const records = resources.filter(({ subject }) => subject);
  const all = [...resources];
  for (let copy = 1; all.length < RESOURCES; copy++) {
    const moved = JSON.stringify(records)
      .replace(/(?<=")\d{4}-\d\d-\d\d/g, (date) =>
        new Date(Date.parse(date) - copy * 10 * DAY_MS).toISOString().slice(0, 10),
      )
      .replace(/("id":"|"reference":"(?:Encounter|Condition)\/)/g, `$1${copy}-`);
    all.push(...JSON.parse(moved));
  }
  return { resourceType: 'Bundle', entry: all.slice(0, RESOURCES).map((resource) => ({ resource })) };
}

async function post(url, body) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function signIn(url, patientId) {
  const launch = new URL((await post(`${url}/demo/api/launch`, { patientId })).url);
  const { authorizeUrl, secret } = await post(`${url}/app/api/launch`, Object.fromEntries(launch.searchParams));
  const callback = new URL((await fetch(authorizeUrl, { redirect: 'manual' })).headers.get('location'));
  return (await post(`${url}/app/api/callback`, { secret, ...Object.fromEntries(callback.searchParams) })).token;
}

async function time(url, token) {
  const times = [];
  let bytes;
  for (let run = 0; run < RUNS; run++) {
    const started = performance.now();
    const response = await fetch(url, { headers: { authorization: `Bearer ${token}` } });
    if (!response.ok) throw new Error(await response.text());
    bytes = (await response.arrayBuffer()).byteLength;
    times.push(Math.round(performance.now() - started));
  }
  const [first, median] = [times[0], times.toSorted((a, b) => a - b)[RUNS >> 1]];
  console.log(`${new URL(url).pathname}: first ${first} ms, median ${median} ms, ${Math.round(bytes / 1000)} kB`);
}

const dataDir = mkdtempSync(join(tmpdir(), 'forechart-bench-'));
try {
  const store = await Store.open({ dataDir });
  await store.worklist.recordAll(
    '',
    Array.from({ length: ENCOUNTERS }, (_, index) => audit(index)),
    Date.now(),
  );
  await store.close();
  const file = new Database(join(dataDir, 'forechart.db'));
  file.exec(CARDS_SQL);
  file.close();
  const started = performance.now();
  await (await Store.open({ dataDir })).close();
  console.log(`Counting the cards once, on upgrade: ${Math.round(performance.now() - started)} ms`);

  const demo = await startDemo(0, dataDir);
  try {
    const { patient } = await post(`${demo.url}/demo/api/patients`, largeChart());
    const token = await signIn(demo.url, patient.id);
    for (const path of ['patient', 'patient/history', 'usage', 'icd10cm?q=kidney'])
      await time(`${demo.url}/app/api/${path}`, token);
    await timePages(demo.url, async () => (await post(`${demo.url}/demo/api/launch`, { patientId: patient.id })).url);
  } finally {
    await demo.close();
  }
} finally {
  rmSync(dataDir, { recursive: true });
}
