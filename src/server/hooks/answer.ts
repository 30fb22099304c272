import { visitWindow } from '../../features/stay/stay.js';
import { ForechartError } from '../../platform/errors.js';
import { OUT_OF_TIME } from '../../platform/http.js';
import { DAY_MS } from '../../platform/time.js';
import { canonicalUrl } from '../../platform/urls.js';
import { cardsFor, liveOccasion, type Said } from '../../services/cards.js';
import type { Service } from '../../services/services.js';
import { ChartReader, type Connection } from '../../sources/fhir/chart-reader.js';
import { Dates } from '../../sources/fhir/dates.js';
import { readEncounters } from '../../sources/fhir/encounters.js';
import { timingOf } from '../../sources/fhir/medications.js';
import { isContextEncounter } from '../../sources/fhir/queries.js';
import { momentIn } from '../../sources/fhir/reading.js';
import type { Read } from '../../sources/fhir/shared-reads.js';
import { toTimeline } from '../../sources/fhir/to-timeline.js';
import type { Terminology } from '../../terminology/terminology.js';
import { findVisit, latestVisit, presentFor, type Timeline, type Visit } from '../../timeline/timeline.js';
import type { Caller } from '../dependencies.js';
import { type HookRequest, isClinician, isDischarge } from './request.js';

export interface Answer extends Said {
  /** Missing when the call needed no chart. */
  readonly timeline?: Timeline;
}

function connect(request: HookRequest, caller: Caller, read: Read): Connection {
  const { fhirServer, fhirAuthorization, hook, context } = request;
  if (fhirServer === undefined) return { missing: 'not in prefetch, and the request names no FHIR server' };
  const allowed = caller.fhirServers.find((url) => canonicalUrl(url) === canonicalUrl(fhirServer));
  if (allowed === undefined)
    return { missing: "not in prefetch, and the FHIR server is not in the config's fhirServers" };
  const viewer = {
    baseUrl: allowed,
    accessToken: fhirAuthorization?.access_token,
    context: [caller.id, hook, context.userId, context.patientId, context.encounterId],
  };
  return { get: (link) => read(viewer, link) };
}

const noEncounter = (reason: string): ForechartError =>
  new ForechartError('chart-unavailable', `The encounter to audit cannot be had: ${reason}.`);

/** Reads as much of the chart as the call needs, and makes its cards. */
export async function answerHook(
  service: Service,
  request: HookRequest,
  caller: Caller,
  { terminology, now, read }: { terminology: Terminology; now: number; read: Read },
): Promise<Answer> {
  const dates = new Dates(now);
  const { patientId, encounterId } = request.context;
  const reader = new ChartReader(
    request.context,
    request.prefetch ?? {},
    connect(request, caller, read),
    service.queries,
  );
  const audit = service.task === 'code-audit';
  const onlyIfFinished = audit && !isDischarge(request);
  if (!isClinician(request.context.userId) || (onlyIfFinished && encounterId === undefined)) return { views: [] };

  const visitIn = (chart: Pick<Timeline, 'visits'>): Visit | undefined =>
    encounterId !== undefined ? findVisit(chart, encounterId) : audit ? latestVisit(chart, now) : undefined;

  if (onlyIfFinished) {
    // Most chart openings end here, for the price of one read.
    await reader.read(service.queries.filter(isContextEncounter));
    const visit = visitIn(readEncounters(reader.chart, dates));
    if (reader.isOutOfTime) throw noEncounter(OUT_OF_TIME);
    if (visit && visit.state !== 'finished') return { views: [] };
  }
  const readDrugs = async (): Promise<void> => {
    await reader.read(service.queries.filter(({ kind }) => kind === 'drug' || kind === 'visit'));
    if ('missing' in reader.connection) return;
    const encounters = readEncounters(reader.chart, dates);
    const visit = visitIn(encounters);
    const at = presentFor(visit, now);
    const [from, to] = audit && visit ? [visit.start, visitWindow(visit, at).to] : [at, at];
    const since = from - service.drugLookbackDays * DAY_MS;
    await reader.readMedications((record) => {
      if (service.task === 'onset' && record.status === 'active') return true;
      const timing = timingOf(record, encounters, dates);
      const time = momentIn(timing)?.time ?? to;
      return (time >= since && time <= to) || (visit !== undefined && timing.place?.visit === visit.id);
    });
  };
  // The search of encounters brings the context's too, so a failure of its own read is no gap.
  const searches = service.queries.filter((query) => !isContextEncounter(query));
  const [gaps] = await Promise.all([reader.read(searches), readDrugs()]);
  const timeline = toTimeline(reader.chart, { patientId, terminology, now, gaps });

  const visit = visitIn(timeline);
  if (audit && !visit) {
    const gap = timeline.gaps.find(({ kind }) => kind === 'visit');
    const reason = gap
      ? `could not read ${gap.description}`
      : 'the chart has no such encounter that is valid and dated';
    throw noEncounter(reason);
  }
  if (onlyIfFinished && visit?.state !== 'finished') return { views: [], timeline };

  const occasion = liveOccasion(visit, encounterId, now);
  return { timeline, ...(await cardsFor(service, terminology, timeline, occasion, encounterId)) };
}
