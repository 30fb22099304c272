// Takes a user's own Bundle into the sample EHR.

import { randomBytes } from 'node:crypto';
import type { FhirResource } from 'fhir/r4.js';
import { ForechartError } from '../platform/errors.js';
import { isoDate, YEAR_MS } from '../platform/time.js';
import { readPatientBundle } from '../sources/fhir/bundle.js';
import type { ResourceType } from '../sources/fhir/chart.js';
import { codingsOf, listOf } from '../sources/fhir/elements.js';
import { CHART_TYPES } from '../sources/fhir/queries.js';
import type { SampleChart } from './charts.js';
import { latestEncounter } from './fixtures.js';

export const MAX_BUNDLE_BYTES = 20 * 1024 * 1024;

const KEPT_TYPES = [...CHART_TYPES, 'Medication'] as ResourceType[];
const PATIENT_ELEMENTS: Partial<Record<ResourceType, string | null>> = {
  Patient: null,
  Medication: null,
  Claim: 'patient',
  Coverage: 'beneficiary',
};
const LABORATORY = {
  coding: [{ system: 'http://terminology.hl7.org/CodeSystem/observation-category', code: 'laboratory' }],
};

/** Every resource gets a new id that nobody can guess, and the references among them follow. */
export function adoptBundle(body: unknown): Pick<SampleChart, 'patient' | 'resources'> & { notes: string[] } {
  const { patientId, chart, gaps } = readPatientBundle(body);
  const tag = `own-${randomBytes(12).toString('hex')}`;
  const newIds = new Map([[`Patient/${patientId}`, tag]]);
  const all = KEPT_TYPES.flatMap((type) => [...chart.all(type)].map(([id, resource]) => ({ type, id, resource })));
  all.forEach(({ type, id }, index) => type !== 'Patient' && newIds.set(`${type}/${id}`, `${tag}-${index}`));

  function relink(key: string, value: unknown): unknown {
    if (key !== 'reference' || typeof value !== 'string') return value;
    for (const type of KEPT_TYPES) {
      const id = newIds.get(`${type}/${chart.idIn({ reference: value }, type)}`);
      if (id !== undefined) return `${type}/${id}`;
    }
    return value;
  }
  function copyOf(resource: FhirResource): FhirResource {
    try {
      return JSON.parse(JSON.stringify(resource, relink)) as FhirResource;
    } catch {
      throw new ForechartError('invalid-input', 'A resource in the Bundle is nested too deeply.');
    }
  }

  let uncategorized = 0;
  const resources = all.map(({ type, id, resource }) => {
    const element = PATIENT_ELEMENTS[type] === undefined ? 'subject' : PATIENT_ELEMENTS[type];
    const owner = element && { [element]: { reference: `Patient/${tag}` } };
    const copy: FhirResource = { ...copyOf(resource), id: newIds.get(`${type}/${id}`), ...owner };
    if (copy.resourceType !== 'Observation') return copy;
    // The services search by category, and would never see it.
    const category = listOf(copy.category).map((concept) => ({ ...concept, coding: codingsOf(concept) }));
    if (category.some(({ coding }) => coding.length > 0)) return { ...copy, category };
    uncategorized++;
    return { ...copy, category: [LABORATORY] };
  });
  const lastSeen = Date.parse(latestEncounter(resources)?.period?.start ?? '');
  const notes = [
    ...(Date.now() - lastSeen > YEAR_MS
      ? [`The last encounter was on ${isoDate(lastSeen)}. The models predict as of today, from recent years.`]
      : []),
    ...gaps.map(({ description }) => `Could not read ${description}. The demo takes the rest for the whole chart.`),
    ...(uncategorized > 0 ? [`Observations with no category were filed as lab results: ${uncategorized}.`] : []),
  ];
  return { patient: resources.find((resource) => resource.resourceType === 'Patient')!, resources, notes };
}
