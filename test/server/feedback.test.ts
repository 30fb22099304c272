import { statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { ago, condition, kidneyInjury, NOW, officeChart, stayChart } from './charts.js';
import { expectOutcome, type Forechart, forechart } from './harness.js';

const chart = officeChart();
const report = (server: Forechart, items: object[], service = 'likely-diagnoses') =>
  server.post(`/cds-services/${service}/feedback`, {
    feedback: items.map((item) => ({ outcome: 'overridden', outcomeTimestamp: ago(0), ...item })),
  });

test('an overridden card stays away, through a restart and the next day, until the chart changes', async () => {
  const first = await forechart();
  const [card] = await first.cards('likely-diagnoses', chart);
  await report(first, [{ card: card.uuid, overrideReason: { userComment: 'seen last week' } }]).expect(200);
  expect(await first.cards('likely-diagnoses', chart)).toEqual([]);
  await first.close();

  const second = await forechart({}, { dataDir: first.dataDir, now: NOW + 86_400_000 });
  expect(await second.cards('likely-diagnoses', chart, { userId: 'Practitioner/other' })).toEqual([]);
  expect(await second.cards('likely-diagnoses', [...chart, condition('J45.909', ago(2))])).toHaveLength(1);
  const twin = JSON.parse(JSON.stringify(chart).replaceAll('Patient/p', 'Patient/q').replace('"id":"p"', '"id":"q"'));
  expect(await second.cards('likely-diagnoses', twin, { patientId: 'q' })).toHaveLength(1);
  expect(second.rows('cards').map(({ delivery }) => delivery)).toEqual([
    'shown',
    'suppressed',
    'suppressed',
    'shown',
    'shown',
  ]);
  expect(first.logs.join()).not.toContain('seen last week');
});

test('"meant for someone else", in Epic\'s spelling, hides a card from that user alone', async () => {
  const server = await forechart();
  const stay = stayChart(...kidneyInjury());
  const [card] = await server.cards('code-audit', stay);
  const overrideReasons = { reason: { code: 'inappropriate-recipient' } };
  await report(server, [{ card: card.uuid, overrideReasons }], 'code-audit').expect(200);
  expect(await server.cards('code-audit', stay)).toEqual([]);
  expect(await server.cards('code-audit', stay, { userId: 'Practitioner/coder' })).toHaveLength(1);
});

test('a batch is kept whole or not at all, and a repeat once', async () => {
  const server = await forechart();
  const [card] = await server.cards('likely-diagnoses', chart);
  const accepted = card.suggestions.map(({ uuid }: any) => ({
    card: card.uuid,
    outcome: 'accepted',
    acceptedSuggestions: [{ id: uuid }],
  }));
  expectOutcome(
    await report(server, [...accepted, { card: card.uuid, outcome: 'accepted' }]),
    400,
    /feedback.2.acceptedSuggestions/,
  );
  expectOutcome(await report(server, [{ card: card.uuid, outcomeTimestamp: 'noon' }]), 400, /outcomeTimestamp/);
  expectOutcome(await report(server, [{ card: card.uuid, outcome: 'ignored' }]), 400, /outcome/);
  expect(server.rows('feedback')).toEqual([]);

  await Promise.all([report(server, accepted).expect(200), report(server, accepted).expect(200)]);
  expect(server.rows('feedback').map(({ suggestions }) => JSON.parse(suggestions)[0])).toEqual(
    card.suggestions.map(({ uuid }: any) => uuid),
  );
  expect(await server.cards('likely-diagnoses', chart)).toHaveLength(1);
});

test('silent mode scores and records, and shows nothing', async () => {
  const server = await forechart({ services: { 'likely-diagnoses': { silent: true } } });
  expect(await server.cards('likely-diagnoses', chart)).toEqual([]);
  const [row] = server.rows('cards');
  expect(row).toMatchObject({ delivery: 'silent', patient_id: 'p', encounter_id: 'today' });
  expect(JSON.parse(row.findings)[0]).toEqual({ code: 'E11', probability: expect.any(Number) });
});

test("the database is its owner's alone, and one from a newer release is refused", async () => {
  const server = await forechart();
  const path = join(server.dataDir, 'forechart.db');
  if (process.platform !== 'win32') expect(statSync(path).mode & 0o077).toBe(0);
  await server.close();
  const database = new Database(path);
  database.exec("insert into kysely_migration values ('999-later', '2999-01-01')");
  database.close();
  await expect(forechart({}, { dataDir: server.dataDir })).rejects.toThrow(/a newer Forechart wrote it/);
});
