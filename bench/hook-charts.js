// Charts of an exact size for the hook benchmark. Each holds only the resource types in `types`, so none is ballast.

import { loadFixtures } from '../dist/demo/fixtures.js';
import { shippedPath } from '../dist/platform/paths.js';
import { readPatientFiles } from '../dist/sources/fhir/files.js';

const contextOf = (patient, encounter) => ({
  userId: 'Practitioner/bench',
  patientId: patient.id,
  encounterId: encounter.id,
});

/** `count` items, spread evenly over `items`, which repeat if they are too few. */
const spread = (items, count) => Array.from({ length: count }, (_, i) => items[Math.floor((i * items.length) / count)]);

/** The sample patients' small, fully mapped resources, pooled into one chart: the most work for each byte. */
export function generatedChart(size, types) {
  const fixtures = loadFixtures(Date.now());
  const { patient, encounter, resources } = fixtures.find((fixture) => fixture.patient.id === 'stay-uncoded-aki');
  const creatinine = resources.filter(
    (resource) => resource.code?.coding?.[0].code === '2160-0' && types.has('Observation'),
  );
  const pool = fixtures
    .filter((fixture) => fixture.patient.id.startsWith('office'))
    .flatMap((fixture) => fixture.resources)
    .filter((resource) => resource.subject && types.has(resource.resourceType) && !resource.medicationReference);
  const subject = { reference: `Patient/${patient.id}` };
  const seen = new Set();
  const others = spread(pool, size - 2 - creatinine.length).map((resource, i) => {
    const id = seen.has(resource) ? `copy-${i}` : resource.id;
    seen.add(resource);
    return { ...resource, id, subject };
  });
  return { resources: [patient, encounter, ...creatinine, ...others], context: contextOf(patient, encounter) };
}

/** The MIMIC-IV demo patient with the most drug records. */
const MIMIC_PATIENT = 'cb70e6ae-90b1-562b-8ab0-467c65d18d5e';
const { chart } = await readPatientFiles(shippedPath('../shared/records/mimic-iv-demo-fhir'), {
  patientId: MIMIC_PATIENT,
});

/** An even sample of each resource type of one real chart, as of its last stay. */
export function mimicChart(size, types) {
  const [patient] = chart.all('Patient').values();
  const encounter = [...chart.all('Encounter').values()]
    .filter(({ partOf, hospitalization }) => hospitalization && !partOf)
    .sort((a, b) => a.period.start.localeCompare(b.period.start))
    .at(-1);
  const isAskedFor = (resource) => resource.resourceType !== 'Observation' || resource.id.startsWith('lab-');
  const groups = [...types]
    .map((type) => [...chart.all(type).values()].filter((r) => r !== patient && r !== encounter && isAskedFor(r)))
    .filter((group) => group.length > 0)
    .sort((a, b) => a.length - b.length);
  const resources = [patient, encounter];
  for (const [index, group] of groups.entries()) {
    resources.push(
      ...spread(group, Math.min(group.length, Math.ceil((size - resources.length) / (groups.length - index)))),
    );
  }
  return { resources, context: contextOf(patient, encounter) };
}
