// Exports that others made, through the hooks, by prefetch and by FHIR reads.

import { latestEncounter } from '../../src/demo/fixtures.js';
import { indexResources } from '../../src/demo/resource-index.js';
import { YEAR_MS } from '../../src/platform/time.js';
import { Chart } from '../../src/sources/fhir/chart.js';
import { toTimeline } from '../../src/sources/fhir/to-timeline.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import { startFhirServer } from '../demo/open-server.js';
import { closeAfterAll, forechart, hookBody, withoutUuids } from '../server/harness.js';
import { mimicResources, mimicStays, syntheaCharts } from './records.js';

const TEN_MINUTES = 600_000;
const SERVICES = ['likely-diagnoses', 'onset-risk', 'code-audit'] as const;
/** The short checks make the reads for one encounter in so many, and take one MIMIC stay in so many. */
const [READ_EVERY, STAY_EVERY] = process.env.SHORT_CHECKS ? [6, 3] : [1, 1];

/** The share of each kind of record that gave an event. A component counts as a result of its own. */
function mappedShares(name: string, resources: any[]) {
  const chart = new Chart(resources.map((resource) => ({ resource })));
  const { events, omissions } = toTimeline(chart, { patientId: '', terminology: loadTerminology(), now: Date.now() });
  const isLab = (resource: any) => resource.category?.[0].coding[0].code === 'laboratory';
  const labs = resources.filter((resource) => resource.resourceType === 'Observation' && isLab(resource));
  const withResult = labs.filter((resource) => Object.keys(resource).some((key) => key.startsWith('value')));
  const mapped = new Set(events.map(({ source }) => source));
  const share = (some: any[]) => some.filter((r) => mapped.has(`${r.resourceType}/${r.id}`)).length / some.length;
  const ofType = (pattern: RegExp) => resources.filter(({ resourceType }) => pattern.test(resourceType));
  const shares = {
    diagnoses: share(ofType(/^Condition$/)),
    labs: share(withResult),
    drugs: share(ofType(/^Medication./)),
  };
  process.stdout.write(`${name}, mapped: ${JSON.stringify(shares, (_, v) => (v.toFixed ? v.toFixed(3) : v))}\n`);
  expect(omissions.filter(({ reason }) => reason === 'unreadable')).toEqual([]);
  return shares;
}

/** Calls each service for each encounter, by prefetch and by reads, and lists the patient of each call that got a card. */
async function throughHooks(name: string, resources: any[], encounters: any[], now: number, services = {}) {
  const ehr = closeAfterAll(await startFhirServer(resources));
  const server = await forechart({ fhirServers: [ehr.url], deadlineMs: 60_000, services }, { now });
  const index = indexResources(resources);
  const withCards = { 'likely-diagnoses': [] as string[], 'onset-risk': [] as string[], 'code-audit': [] as string[] };
  for (const [place, { id, subject }] of encounters.entries()) {
    const context = { encounterId: id, patientId: subject.reference.split(/[/:]/).at(-1) };
    const each = <T>(call: (service: (typeof SERVICES)[number]) => Promise<T>) => Promise.all(SERVICES.map(call));
    const prefetched = await each((service) => server.cards(service, index as any, context, { fhirServer: ehr.url }));
    expect(JSON.stringify(prefetched)).not.toMatch(/Could not read/);
    SERVICES.forEach((service, i) => prefetched[i].length > 0 && withCards[service].push(context.patientId));
    if (place % READ_EVERY !== 0) continue;
    const read = await each((service) => server.answer(service, hookBody(service, context, { fhirServer: ehr.url })));
    expect(read.map(withoutUuids)).toEqual(prefetched.map(withoutUuids));
  }
  const counts = Object.entries(withCards).map(([service, patients]) => `${service} ${patients.length}`);
  process.stdout.write(`${name}, of ${encounters.length} encounters, with cards: ${counts.join(', ')}\n`);
  return withCards;
}

test(
  "the MIMIC-IV demo's stays",
  async () => {
    const [resources, all] = [mimicResources(), mimicStays()];
    const stays = all.filter((_, place) => place % STAY_EVERY === 0);
    expect(mappedShares('MIMIC', resources).diagnoses).toBeGreaterThan(0.95);
    expect(all).toHaveLength(275);
    const withCards = await throughHooks('MIMIC', resources, stays, Date.parse('2026-01-01'));
    expect(withCards['likely-diagnoses'].length).toBeGreaterThan(0.9 * stays.length);
    expect(withCards['code-audit'].length).toBeGreaterThan(0);
  },
  TEN_MINUTES,
);

test(
  'every Synthea patient',
  async () => {
    const charts = syntheaCharts();
    expect(mappedShares('Synthea', charts.flat()).diagnoses).toBeGreaterThan(0.95);
    // The clock is earlier than every chart's last encounter, so each hook predicts as of that.
    const withCards = await throughHooks('Synthea', charts.flat(), charts.map(latestEncounter), 0);
    const adultsWithRecentDiagnosis = charts.flatMap((chart) => {
      const yearsBefore = (date: string) =>
        (Date.parse(latestEncounter(chart)!.period!.end!) - Date.parse(date)) / YEAR_MS;
      const person = chart.find(({ resourceType }) => resourceType === 'Patient');
      const recent = chart.some(
        ({ resourceType, recordedDate }) => resourceType === 'Condition' && yearsBefore(recordedDate) < 2.99,
      );
      return recent && yearsBefore(person.birthDate) >= 18 && !person.deceasedDateTime ? person : [];
    });
    expect(adultsWithRecentDiagnosis.length).toBeGreaterThan(100);

    // A few have only episodes that are over. Nothing but the thresholds may keep a card from them.
    const without = adultsWithRecentDiagnosis.filter(({ id }) => !withCards['likely-diagnoses'].includes(id));
    expect(without.length).toBeLessThan(0.02 * adultsWithRecentDiagnosis.length);
    const theirs = charts.filter((chart) => without.some((person) => chart.includes(person)));
    const eager = { 'likely-diagnoses': { thresholds: { recurring: 0, new: 0 } } };
    const again = await throughHooks('Those without', theirs.flat(), theirs.map(latestEncounter), 0, eager);
    expect(again['likely-diagnoses']).toEqual(without.map(({ id }) => id));
  },
  TEN_MINUTES,
);
