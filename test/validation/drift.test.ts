import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { readBundle } from '../../src/bundle/read.js';
import { driftOf, stabilityIndex } from '../../src/evaluation/drift.js';
import { shippedPath } from '../../src/platform/paths.js';
import { DAY_MS, isoDate } from '../../src/platform/time.js';
import { Store } from '../../src/store/store.js';
import { commandsIn } from '../cli/commands.js';
import { ago, condition, encounter, officeChart, patient } from '../server/charts.js';
import { forechart, scratchDir } from '../server/harness.js';

const dayOf = (day: number) => isoDate(Date.UTC(2026, 0, 1 + day));

/** So many calls a day, of which these shares are women and get a card. */
const days = (from: number, to: number, calls: number, { female = 0.5, card = 0.04 } = {}) =>
  Array.from({ length: to - from }, (_, i) => dayOf(from + i)).flatMap((day) => [
    { day, measure: 'sex', bin: 'female', count: calls * female },
    { day, measure: 'sex', bin: 'male', count: calls * (1 - female) },
    { day, measure: 'card', bin: 'yes', count: calls * card },
    { day, measure: 'card', bin: 'no', count: calls * (1 - card) },
  ]);
const drifted = ({ measures }: any) =>
  measures.filter((one: any) => one.hasDrifted).map(({ measure, against }: any) => `${measure}, ${against}`);

test('the index is the sum of (q − p) ln(q / p), and nothing for a gap that chance explains', () => {
  expect(stabilityIndex([5e6, 5e6], [8e6, 2e6])).toBeCloseTo(0.3 * Math.log(1.6) - 0.3 * Math.log(0.4), 5);
  expect(stabilityIndex([10, 10], [12, 8])).toBe(0);
});

test('with no reference, the last week is compared with the first four once both have their calls', () => {
  const first = days(0, 28, 200);
  expect(driftOf(first, {}, dayOf(27))).toMatchObject({ status: 'collecting', calls: 5600, measures: [] });
  expect(driftOf([...first, ...days(28, 50, 200)], {}, dayOf(49))).toMatchObject({
    status: 'steady',
    firstWeeks: { from: dayOf(0), to: dayOf(27) },
    recent: { from: dayOf(43), to: dayOf(49), calls: 1400 },
  });
  const after = (change: object) => drifted(driftOf([...first, ...days(28, 50, 200, change)], {}, dayOf(49)));
  expect([after({ female: 0.8 }), after({ card: 0.08 }), after({ card: 0.05 })]).toEqual([
    ['sex, first weeks'],
    ['card, first weeks'],
    [],
  ]);
  expect(driftOf([...first, ...days(28, 50, 200, { female: 1 })], {}, dayOf(90)).status).toBe('collecting');
});

test("a bundle's reference serves from the first days, and a quiet site's week reaches further back", () => {
  const reference = { sex: { female: 900, male: 100 } };
  expect(drifted(driftOf(days(0, 2, 200), reference, dayOf(1)))).toEqual(['sex, bundle']);
  expect(driftOf(days(0, 20, 20, { card: 0.5 }), reference, dayOf(19)).recent).toEqual({
    from: dayOf(10),
    to: dayOf(19),
    calls: 200,
  });
  expect(driftOf(days(0, 2, 20), reference, dayOf(1)).status).toBe('collecting');
});

test('hooks are counted without their patients, and drift reaches the log and the command line', async () => {
  const now = Date.now();
  const server = await forechart();
  const { dataDir } = server;
  await server.cards('likely-diagnoses', officeChart());
  await server.close();
  const { version } = readBundle(shippedPath('models/next-visit'));
  const counted = Object.fromEntries(
    server.rows('drift_counts').map(({ measure, bin, count }) => [measure, `${bin}: ${count}`]),
  );
  expect(counted).toMatchObject({
    age: '45 to 64: 1',
    card: 'yes: 1',
    'distinct diagnoses': '1 or 2: 1',
    'distinct drugs': '1 or 2: 1',
  });

  const store = await Store.open({ dataDir });
  for (const [daysAgo, drugs] of [
    [40, '3 to 5'],
    [1, 'none'],
  ] as const) {
    const subject = { client: 'ehr', task: 'next-visit', version, day: isoDate(now - daysAgo * DAY_MS) };
    for (let call = 0; call < 300; call++) store.drift.add(subject, { card: 'yes', 'distinct drugs': drugs });
  }
  await store.drift.flush();
  await store.close();
  const later = await forechart({}, { dataDir, now });
  await later.close();
  expect(later.logs.map((line) => JSON.parse(line))).toMatchObject([
    { level: 40, client: 'ehr', task: 'next-visit', drifted: ['distinct drugs'] },
  ]);
  const { status, stdout } = commandsIn(dataDir).run('models drift --data-dir . --check');
  expect([status, stdout]).toEqual([
    2,
    expect.stringMatching(/for ehr: drifted.*distinct drugs +\| first weeks .*none: 0% to 100%/s),
  ]);
});

test('a rule sheet is read again when it is saved, and one with a mistake leaves the last in force', async () => {
  const sheet = join(scratchDir(), 'rules.csv');
  writeFileSync(sheet, 'id,decision\n');
  const server = await forechart({ rules: { 'airway-hospital-use': sheet } });
  const visits = [20, 120, 250].map((day) => encounter(`er${day}`, ago(day, 3), ago(day), { class: { code: 'EMER' } }));
  const rules = async (): Promise<string[]> =>
    (await server.cards('early-warning', [patient(), condition('J44.9', ago(90)), ...visits]))[0].detail.match(
      /r[0-9a-f]{8}/g,
    ) ?? [];
  const save = async (text: string, logged: RegExp) => {
    writeFileSync(sheet, text);
    for (let tries = 0; tries < 300 && !logged.test(server.logs.join()); tries++) await setTimeout(100);
    expect(server.logs.join()).toMatch(logged);
  };
  const [first] = await rules();
  expect(first).toBeDefined();
  await save(`id,decision\n${first},dropped\n`, /Reloaded/);
  await save(`id,decision\n${first},perhaps\n`, /stay as they are.*perhaps/);
  expect(await rules()).not.toContain(first);
}, 90_000);
