// From a hook's chart to what a coder sees on the worklist.

import { randomUUID } from 'node:crypto';
import request from 'supertest';
import { prefetchFor } from '../../src/demo/prefetch.js';
import { daily, stated, summaries } from '../server/audit-cards.js';
import { claim, kidneyInjury, NOW, stayChart } from '../server/charts.js';
import { hookBody } from '../server/harness.js';
import { EHR, PUBLIC_URL, sign, site } from './site.js';
import { newSqlite } from './sqlite-database.js';

async function hospital() {
  const { server, coder } = await site(newSqlite);
  async function call(method: 'get' | 'post', path: string, body?: object) {
    const token = await sign({ iss: EHR, aud: PUBLIC_URL + path, iat: NOW / 1000, jti: randomUUID() });
    return (await request(server.url)[method](path).auth(token, { type: 'bearer' }).send(body).expect(200)).body;
  }
  const { services } = await call('get', '/cds-services');
  const templates = services.find(({ id }: any) => id === 'code-audit').prefetch;
  async function discharge(chart: any[], change?: (prefetch: any) => unknown): Promise<any[]> {
    const body = hookBody('code-audit');
    const prefetch = prefetchFor(chart, templates, body.context);
    change?.(prefetch);
    return (await call('post', '/cds-services/code-audit', { ...body, prefetch })).cards;
  }
  return {
    coder,
    discharge,
    all: () => coder.findings('state=open,queried,accepted,rejected,coded,withdrawn,corrected'),
  };
}

const chart = stayChart(...kidneyInjury());

test("a hook's finding is stored once, with its evidence, query and model version", async () => {
  const { coder, discharge, all } = await hospital();
  const [card] = await discharge(chart);
  const first = await all();
  expect(first).toMatchObject([{ state: 'open', client: EHR, patientId: 'p', encounterId: 'stay', code: 'N17' }]);
  expect(await coder.read(`/findings/${first[0].id}`)).toMatchObject({
    summary: card.summary,
    query: card.suggestions[0].actions[0].resource.description,
    modelVersion: expect.stringMatching(/\w/),
    evidence: [
      { presentOnAdmission: false, entries: chart.slice(3, 5).map(({ id }) => ({ source: `Observation/${id}` })) },
    ],
  });

  await discharge(chart);
  expect(await all()).toEqual(first);
});

test('one finding goes from a query to a statement to a code', async () => {
  const { coder, discharge, all } = await hospital();
  await discharge(chart);
  const [finding] = await all();
  await coder.decide(finding, 'query').expect(200);

  const answered = [...chart, stated('N17.9')];
  await discharge([...answered, claim(['J18.9'])]);
  expect(await all()).toMatchObject([{ id: finding.id, state: 'open', kind: 'uncoded', suggestedCodes: ['N17.9'] }]);

  expect(await discharge([...answered, claim(['J18.9', 'N17.9'])])).toEqual([]);
  expect(await all()).toMatchObject([{ id: finding.id, state: 'coded', codes: ['J18.9', 'N17.9'] }]);
});

test('a rejection outlasts a repeated hook', async () => {
  const { coder, discharge, all } = await hospital();
  await discharge(chart);
  await coder.decide((await all())[0], 'reject', { reason: 'other', comment: 'At baseline' }).expect(200);
  await discharge(chart);
  expect(await all()).toMatchObject([{ state: 'rejected' }]);
});

test('a finding goes when its results no longer show it, but not when they went unread or were left out', async () => {
  const { discharge, all } = await hospital();
  await discharge(chart);
  await discharge(chart, (prefetch) => delete prefetch.labs);
  expect(await all()).toMatchObject([{ state: 'open' }]);
  await discharge(stayChart(claim(['J18.9'])));
  expect(await all()).toMatchObject([{ state: 'open' }]);
  await discharge(stayChart(...daily('2160-0', 'mg/dL', 0.9, 0.9)));
  expect(await all()).toMatchObject([{ state: 'withdrawn' }]);
});

test.each([
  ['N18.4', 'I12.9'],
  ['I50.22', 'I11.0'],
])('documented %s is on the worklist as on the cards, though %s implies it', async (code, combination) => {
  const { discharge, all } = await hospital();
  const cards = await discharge(stayChart(stated(code), claim(['J18.9', combination])));
  expect(summaries(cards)).toContainEqual(expect.stringContaining(`(${code}) is documented`));
  expect(summaries(await all())).toEqual(summaries(cards));
});

test('an edit is corrected by new codes, and not by the lack of any', async () => {
  const { discharge, all } = await hospital();
  await discharge(stayChart(claim(['J18.9', 'I10', 'N18.4'])));
  await discharge(stayChart());
  expect(await all()).toMatchObject([{ kind: 'edit', state: 'open' }]);
  await discharge(stayChart(claim(['J18.9', 'I12.9', 'N18.4'])));
  expect(await all()).toMatchObject([{ kind: 'edit', state: 'corrected' }]);
});

test('an unsupported code that is taken off is corrected', async () => {
  const { discharge, all } = await hospital();
  const results = daily('2160-0', 'mg/dL', 0.7, 0.7, 0.7);
  await discharge(stayChart(claim(['J18.9', 'N17.9']), ...results));
  await discharge(stayChart(claim(['J18.9']), ...results));
  expect(await all()).toMatchObject([{ kind: 'unsupported', state: 'corrected' }]);
});
