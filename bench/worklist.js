// Times the store with 100,000 findings: on SQLite, or on the empty PostgreSQL database whose URL is the argument.

import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { median } from '../dist/evaluation/metrics.js';
import { STRATA } from '../dist/evaluation/review-design.js';
import { Store } from '../dist/store/store.js';
import { audit, CODES, ENCOUNTERS } from './worklist-audits.js';

const CLIENT = 'https://ehr.example.org';
const user = { issuer: 'https://login.example.org', subject: 'coder', clients: [{ issuer: CLIENT }] };
const now = Date.now();

async function time(name, runs, work) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const started = performance.now();
    await work(run);
    times.push(performance.now() - started);
  }
  console.log(`${name.padEnd(44)} ${median(times).toFixed(2).padStart(10)} ms, the median of ${runs}`);
}

const dataDir = mkdtempSync(join(tmpdir(), 'forechart-bench-'));
const store = await Store.open({ dataDir, databaseUrl: process.argv[2] });
const { worklist } = store;
const page = { sort: 'priority', order: 'desc', limit: 50, offset: 0 };
try {
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.versions.node}`);
  const records = Array.from({ length: ENCOUNTERS }, (_, index) => audit(index));
  await time('Store 25,000 audits', 1, () => worklist.recordAll(CLIENT, records, now));
  await time('Repeat an audit', 2000, (run) => worklist.recordAll(CLIENT, [records[run]], now));
  await time('Store a new audit', 200, (run) => worklist.recordAll(CLIENT, [audit(ENCOUNTERS + run)], now));
  await time('List the first 50 open findings', 9, () => worklist.list(user, { ...page, state: ['open'] }, now));
  await time('List 50 from the 90,000th', 9, () => worklist.list(user, { ...page, offset: 90_000 }, now));
  await time('List 50 of one code, by date', 9, () =>
    worklist.list(user, { ...page, code: 'N17', sort: 'encounterAt' }, now),
  );
  const { findings } = await worklist.list(user, page, now);
  await time('Decide', 50, (run) => worklist.decide(user, findings[run].id, { action: 'accept', version: 1 }, now));
  await time('Acceptance rates', 3, () => worklist.acceptance(user, {}));
  const sizes = Object.fromEntries(STRATA.map((stratum) => [stratum, 20]));
  await time('Draw a review', 3, (seed) =>
    store.reviews.draw(user, 'Bench', { codes: CODES.slice(0, 3), seed, sizes }, now),
  );
  await time('Read all for export', 1, async () => {
    for await (const batch of await worklist.export(user, page, now)) void batch;
  });
} finally {
  await store.close();
  rmSync(dataDir, { recursive: true });
}
