import { ForechartError } from '../../platform/errors.js';
import type { Gap } from '../../timeline/timeline.js';
import { Chart } from './chart.js';
import { isResource } from './elements.js';
import { pageOf, shortfallOf } from './pages.js';

/** One patient's resources, and what is known to be missing from them. */
export interface PatientChart {
  readonly patientId: string;
  readonly chart: Chart;
  readonly gaps: readonly Gap[];
}

/** Reads a Bundle of any type that holds one patient's resources. */
export function readPatientBundle(body: unknown): PatientChart {
  if (!isResource(body) || body.resourceType !== 'Bundle') {
    throw new ForechartError('invalid-input', 'The body must be a FHIR Bundle.');
  }
  const page = pageOf(body);
  const { entries } = page;
  const problem = shortfallOf(page);
  const chart = new Chart(entries);
  const [patientId, ...others] = chart.all('Patient').keys();
  if (patientId === undefined || others.length > 0) {
    const count = chart.all('Patient').size;
    throw new ForechartError('invalid-input', `The Bundle must hold one Patient, and it holds ${count}.`);
  }
  const foreign = entries.find(
    (entry) => entry.resource.resourceType !== 'Patient' && chart.isForeign(entry, patientId),
  );
  if (foreign) throw new ForechartError('invalid-input', 'The Bundle holds a resource of another patient.');
  return { patientId, chart, gaps: problem ? [{ description: `part of the Bundle (${problem})` }] : [] };
}
