// Reads the launch's patient from the EHR, with the user's own token. Nothing outlives the request.

import type { FhirResource } from 'fhir/r4.js';
import { ForechartError } from '../../platform/errors.js';
import { parseAnswer, ReadFailure } from '../../platform/http.js';
import type { Catalog } from '../../services/catalog.js';
import { chartQueries, type Service } from '../../services/services.js';
import { ChartReader } from '../../sources/fhir/chart-reader.js';
import type { Chart } from '../../sources/fhir/chart.js';
import { FhirClient } from '../../sources/fhir/client.js';
import { isResource, patientReferenceOf, targetOf } from '../../sources/fhir/elements.js';
import { type Context, isContextEncounter, type Query } from '../../sources/fhir/queries.js';
import type { Read } from '../../sources/fhir/shared-reads.js';
import { toTimeline } from '../../sources/fhir/to-timeline.js';
import type { Gap, Timeline } from '../../timeline/timeline.js';
import { coverageOf } from '../smart/scopes.js';
import { type Access, isTokenRefused } from './access.js';

export interface WholeChart {
  readonly chart: Chart;
  readonly timeline: Timeline;
  /** The part of it that the service's hook would have read. */
  timelineFor(service: Service): Timeline;
}

const isRefusal = (status: number | undefined): boolean => status !== undefined && status < 500 && status !== 429;

async function run(
  query: Query,
  reader: ChartReader,
  scope: string,
  failures: readonly ReadFailure[],
): Promise<Gap | undefined> {
  const { kind, required: essential, label } = query;
  const coverage = coverageOf(scope, query);
  if (coverage === 'none') return { kind, essential, description: `${label} (the EHR did not grant the app access)` };
  const [gap] = await reader.read([query]).catch((error: unknown) => {
    if (!(error instanceof ForechartError && error.code === 'chart-unavailable')) throw error;
    const refusal = failures.some(({ status }) => isRefusal(status));
    throw failures.find(isTokenRefused) ?? (refusal ? error : new ForechartError('ehr-unavailable', error.message));
  });
  if (isContextEncounter(query)) return undefined;
  if (gap || coverage === 'all') return gap;
  return { kind, essential, description: `${label} (the EHR granted the app access to only some)` };
}

/** Runs every service's queries once. */
export async function readChart(
  context: Context,
  { baseUrl, accessToken, scope }: Access,
  { services, terminology }: Catalog,
  now: number,
  read: Read,
): Promise<WholeChart> {
  const queries = chartQueries(services.values());
  const viewer = { baseUrl, accessToken, context: ['app', context.patientId, context.encounterId] };
  const failures: ReadFailure[] = [];
  const get = (link: string): Promise<Uint8Array> =>
    read(viewer, link).catch((error: unknown) => {
      if (error instanceof ReadFailure) failures.push(error);
      throw error;
    });
  const reader = new ChartReader(context, {}, { get });
  const results = await Promise.all(queries.map((query) => run(query, reader, scope, failures)));
  // What is still being taken goes first, in case time runs out.
  await reader.readMedications(({ status }) => status === 'active');
  await reader.readMedications(() => true);

  const gapsOf = (some: readonly Query[]): Gap[] => some.flatMap((query) => results[queries.indexOf(query)] ?? []);
  const { chart } = reader;
  const timeline = toTimeline(chart, { patientId: context.patientId, terminology, now, gaps: gapsOf(queries) });

  const sources = new Map(queries.map((query) => [query, reader.sourcesOf(query)]));

  function timelineFor(service: Service): Timeline {
    const own = queries.filter(({ template }) => service.queries.some((query) => query.template === template));
    const others = queries.filter((query) => !own.includes(query) && sources.get(query)!.length > 0);
    const unasked = new Set(others.flatMap((query) => sources.get(query)!));
    for (const query of own) {
      if (others.some(({ type }) => type === query.type))
        for (const source of sources.get(query)!) unasked.delete(source);
    }
    return {
      ...timeline,
      events: unasked.size > 0 ? timeline.events.filter(({ source = '' }) => !unasked.has(source)) : timeline.events,
      visits: timeline.visits.filter(({ id }) => !unasked.has(`Encounter/${id}`)),
      omissions: timeline.omissions.filter(({ kind }) => own.some((query) => query.kind === kind)),
      gaps: gapsOf(own),
    };
  }
  return { chart, timeline, timelineFor };
}

/** One resource, if it says that it is this patient's. A token may reach further than the launch's patient. */
export async function readResource(
  type: string,
  id: string,
  patientId: string,
  { baseUrl, accessToken }: Access,
  deadlineMs: number,
): Promise<FhirResource> {
  const resource = await new FhirClient(baseUrl, accessToken, deadlineMs)
    .get(`${type}/${id}`)
    .then(parseAnswer)
    .catch((error: unknown) => {
      if (!(error instanceof ReadFailure) || isTokenRefused(error)) throw error;
      const code = error.status === 403 ? 'forbidden' : isRefusal(error.status) ? 'not-found' : 'ehr-unavailable';
      throw new ForechartError(code, `The record cannot be had: ${error.message}.`);
    });
  if (!isResource(resource) || resource.resourceType !== type) {
    throw new ForechartError('ehr-unavailable', 'The record cannot be had: the server sent something else.');
  }
  const owner = type === 'Patient' ? { type, id: resource.id } : targetOf(patientReferenceOf(resource));
  if (owner?.id === patientId && (owner.type ?? 'Patient') === 'Patient') return resource;
  throw new ForechartError('wrong-patient', "The record is not this patient's.");
}
