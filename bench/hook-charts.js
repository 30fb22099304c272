// Charts of an exact size, and the requests that carry them. A chart is a few resources of a sample patient, which earn
// the service's card, filled up from a pool. It holds only what the service asks for, so that none of it is ballast.

import { readFileSync } from 'node:fs';
import { latestEncounter, loadFixtures } from '../dist/demo/fixtures.js';
import { prefetchFor } from '../dist/demo/prefetch.js';
import { shippedPath } from '../dist/platform/paths.js';
import { DAY_MS, isoDate } from '../dist/platform/time.js';
import { readPatientFiles } from '../dist/sources/fhir/files.js';
import { SERIAL } from './hook-load.js';

const CORE_RESOURCES = 20;
const codeOf = ({ code }) => code?.coding?.[0].code;
const isCreatinine = (resource) => codeOf(resource) === '2160-0';
const isCondition = ({ resourceType }) => resourceType === 'Condition';
const isHospitalUse = (resource) => ['EMER', 'IMP'].includes(resource.class?.code);
const isLastOfItsCode = (resource, all) => all.findLast((other) => codeOf(other) === codeOf(resource)) === resource;
const history = (resource, all) => isHospitalUse(resource) || (isCondition(resource) && isLastOfItsCode(resource, all));

/**
 * `core` picks from the sample patient, `spoils` keeps out of the pool what would take the card away, and `expected` is
 * text that only an explained card has.
 */
const CASES = {
  'likely-diagnoses': { sample: 'office-diabetes', core: history, expected: '**Recurring**' },
  'onset-risk': {
    sample: 'office-at-risk',
    core: (resource) => isCondition(resource) || resource.resourceType === 'Observation',
    spoils: (resource) => /^(I2[12]|I25\.?2|41[02])/.test(codeOf(resource)),
    expected: 'Raised by',
  },
  'early-warning': { sample: 'office-copd', core: history, expected: '**Why' },
  'code-audit': {
    sample: 'stay-uncoded-aki',
    hook: 'encounter-discharge',
    core: (resource) => isCreatinine(resource) || isCondition(resource),
    spoils: (resource) => isCreatinine(resource) || /^(N1[78]|58[45]|Z99|V45)/.test(codeOf(resource)),
    expected: 'Raised by',
  },
};
export const SERVICES = Object.keys(CASES);

const fixtures = loadFixtures(Date.now());

/** `count` items, spread evenly over `items`, which repeat if they are too few. */
const spread = (items, count) => Array.from({ length: count }, (_, i) => items[Math.floor((i * items.length) / count)]);

/** The office patients' small, fully mapped resources: the most work for each byte. */
export const samplePool = fixtures
  .filter(({ patient }) => patient.id.startsWith('office'))
  .flatMap(({ resources, encounter }) => resources.filter((resource) => resource !== encounter))
  .filter((resource) => resource.subject);

/** The MIMIC-IV demo patient with the most drug records. */
const MIMIC_PATIENT = 'cb70e6ae-90b1-562b-8ab0-467c65d18d5e';
const MIMIC_EACH_TYPE = 1000;

/** An even sample of each resource type of one real chart, moved in time so that it ended a month ago. */
export async function mimicPool() {
  const folder = shippedPath('../shared/records/mimic-iv-demo-fhir');
  const { chart } = await readPatientFiles(folder, { patientId: MIMIC_PATIENT });
  const resources = ['Encounter', 'Condition', 'Observation', 'Procedure']
    .concat(['Request', 'Statement', 'Administration', 'Dispense'].map((kind) => `Medication${kind}`))
    .map((type) => [...chart.all(type).values()].filter(({ id }) => type !== 'Observation' || id.startsWith('lab-')))
    .flatMap((group) => spread(group, Math.min(group.length, MIMIC_EACH_TYPE)));
  const shiftMs = Date.now() - 30 * DAY_MS - Date.parse(latestEncounter(resources).period.end);
  const move = (date) => isoDate(Date.parse(date) + shiftMs);
  return JSON.parse(JSON.stringify(resources).replace(/(?<=")\d{4}-\d\d-\d\d(?=["T])/g, move));
}

const entriesOf = (prefetch) =>
  Object.values(prefetch).flatMap((found) => found?.entry?.map(({ resource }) => resource) ?? []);

function chartFor(service, size, pool) {
  const { sample, core, spoils = () => false } = CASES[service];
  const { prefetch: templates } = JSON.parse(readFileSync(shippedPath('cds-services', `${service}.json`), 'utf8'));
  const { patient, encounter, resources } = fixtures.find((fixture) => fixture.patient.id === sample);
  const context = { userId: 'Practitioner/bench', patientId: patient.id, encounterId: encounter.id };
  const own = resources
    .filter((resource) => resource !== encounter && core(resource, resources))
    .slice(-CORE_RESOURCES);

  const subject = { reference: `Patient/${patient.id}` };
  // A reference to a Medication or a Condition that was left behind would make the chart incomplete.
  const offered = pool
    .filter((resource) => !spoils(resource) && !resource.medicationReference)
    .map((resource) => ({ ...resource, subject, diagnosis: undefined }));
  const askedFor = entriesOf(prefetchFor(offered, templates, context));
  const ids = new Set([encounter, ...own].map(({ id }) => id));
  const filling = spread(askedFor, size - 2 - own.length).map((resource, i) => {
    const id = ids.has(resource.id) ? `copy-${i}` : resource.id;
    ids.add(id);
    return { ...resource, id };
  });
  return { resources: [patient, encounter, ...own, ...filling], templates, context };
}

const numbered = (content, { patientId, encounterId }) =>
  JSON.stringify(content).replace(new RegExp(`(?<=["/])(${patientId}|${encounterId})(?=")`, 'g'), `$1-${SERIAL}`);

/** The `likely-diagnoses` chart as the JSON of one Bundle. */
export function bundleOf(size, pool = samplePool) {
  const { resources, context } = chartFor('likely-diagnoses', size, pool);
  const entry = resources.map((resource) => ({ resource }));
  return numbered({ resourceType: 'Bundle', type: 'collection', entry }, context);
}

/** A call of a service or of `$predict`, with the text that shows its answer to hold a card or a prediction. */
export function requestFor(call, size, pool = samplePool) {
  if (call === '$predict') {
    const path = `/fhir/$predict?task=next-visit&at=${new Date().toISOString()}`;
    return { path, body: bundleOf(size, pool), expected: '"probabilityDecimal"' };
  }
  const { resources, templates, context } = chartFor(call, size, pool);
  const content = {
    hook: CASES[call].hook ?? 'patient-view',
    hookInstance: `00000000-0000-4000-8000-${SERIAL}`,
    context,
    prefetch: prefetchFor(resources, templates, context),
  };
  return { path: `/cds-services/${call}`, body: numbered(content, context), expected: CASES[call].expected };
}
