// Times the store with 100,000 findings: on SQLite, or on the empty PostgreSQL database whose URL is the argument.

import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { median } from '../dist/evaluation/metrics.js';
import { STRATA } from '../dist/evaluation/review-design.js';
import { DAY_MS } from '../dist/platform/time.js';
import { Store } from '../dist/store/store.js';

const ENCOUNTERS = 25_000;
const CODES = ['E11', 'N17', 'N18', 'I50'];
const CLIENT = 'https://ehr.example.org';
const user = { issuer: 'https://login.example.org', subject: 'coder', clients: [{ issuer: CLIENT }] };
const now = Date.now();

const entries = Array.from({ length: 6 }, (_, day) => ({
  text: `Creatinine 1.${day} mg/dL`,
  source: `Observation/${day}`,
}));
const evidence = [{ statement: 'Creatinine rose by 0.3 mg/dL or more within 48 hours', entries }];

const audit = (index) => ({
  patientId: `patient-${index}`,
  encounterId: `stay-${index}`,
  encounterAt: new Date(now - (index % 365) * DAY_MS).toISOString(),
  setting: 'inpatient',
  modelVersion: '1',
  codes: ['I10', 'J18.9', 'Z79.4'],
  findings: CODES.map((code, rank) => ({
    ...{
      key: `missing:${code}`,
      kind: 'undocumented',
      rule: `rule-${rank}`,
      code,
      summary: 'A condition is not documented',
    },
    ...{
      priority: ((index * 4 + rank) * 0.618) % 1,
      evidence,
      query: 'Please clarify. '.repeat(30),
      suggestedCodes: [],
    },
  })),
  settled: [],
  undecided: [],
  comparisons: CODES.slice(0, 3).map((code) => ({
    ...{ code, name: code, probability: 0.5, facts: evidence },
    ...{ coded: index % 2 === 0, opinion: ['present', 'absent', 'unsure'][index % 3] },
  })),
});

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
  await time('Repeat an audit', 2000, (run) => worklist.record(CLIENT, records[run], now));
  await time('Store a new audit', 200, (run) => worklist.record(CLIENT, audit(ENCOUNTERS + run), now));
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
