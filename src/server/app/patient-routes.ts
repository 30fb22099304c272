// The patient page's routes. None takes a patient's id: the patient is always that of the launch.

import type { Express, Request } from 'express';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { FHIR_ID } from '../../sources/fhir/elements.js';
import { CHART_TYPES } from '../../sources/fhir/queries.js';
import type { AccessAction } from '../../store/access-log.js';
import { findVisit } from '../../timeline/timeline.js';
import type * as Api from '../../views/app/api.js';
import { bannerOf } from '../../views/app/banner.js';
import { explained } from '../../views/app/draft.js';
import { historyOf } from '../../views/app/history.js';
import { type Locate, locatorOf, timelineOf, unmappedOf } from '../../views/app/timeline.js';
import type { Catalog } from '../../services/catalog.js';
import type { Dependencies } from '../dependencies.js';
import { inReadingOrder } from '../../services/services.js';
import type { Session, Sessions } from '../smart/sessions.js';
import { parse } from '../worklist/requests.js';
import { assess, type Assessment } from './assess.js';
import { readChart, readResource, type WholeChart, withAccess } from './chart.js';

const id = z.string().regex(FHIR_ID, 'must be a bare FHIR id');
export const chartQuery = z.strictObject({ encounter: id.optional() });
export const historyQuery = chartQuery.extend({ finding: z.string().max(256).optional() });
const resourcePath = z.object({ type: z.enum(CHART_TYPES), id });

type PatientSession = Session & { readonly patientId: string };

interface Case extends WholeChart, Catalog {
  readonly now: number;
  readonly encounterId?: string;
  readonly locate: Locate;
  readonly assessments: readonly Assessment[];
}

async function sectionOf(
  { service, occasion, status, drafts, notes }: Assessment,
  locate: Locate,
): Promise<Api.Section> {
  const findings = await Promise.all(drafts.map((draft) => explained(draft, locate)));
  const { id, task, title } = service;
  return { service: id, kind: task, title, status, encounterId: occasion.visit?.id, findings, notes };
}

export function addPatientRoutes(app: Express, sessions: Sessions, dependencies: Dependencies): void {
  const { config, catalog, store, clock } = dependencies;
  const { deadlineMs } = config.app;

  async function sessionOf(request: Request): Promise<PatientSession> {
    const session = await sessions.of(request);
    const { patientId } = session.content;
    if (patientId !== undefined) return { ...session, patientId };
    throw new ForechartError('no-patient', "This session has no patient. Open the app from a patient's chart.");
  }

  /** The data is sent only after this. */
  function log({ user, provider, patientId }: PatientSession, action: AccessAction, target?: string): Promise<void> {
    const patients = [{ client: provider.owner!, patient_id: patientId }];
    return store.accessLog.record({ user, action, now: clock(), patients, target });
  }

  async function caseOf(session: PatientSession, chosen: string | undefined): Promise<Case> {
    const { patientId, content, user } = session;
    const now = clock();
    const current = catalog();
    const { services, terminology } = current;
    // A chosen encounter is looked for only among the patient's own.
    const context = { patientId, encounterId: content.encounterId };
    const whole = await withAccess(session, sessions, deadlineMs, (access) => readChart(context, access, current, now));
    const encounterId = chosen ?? content.encounterId;
    const isOwn = encounterId === content.encounterId;
    if (!isOwn && !findVisit(whole.timeline, encounterId!)) {
      throw new ForechartError('not-found', 'The patient has no valid, dated Encounter with that id.');
    }
    const locate = locatorOf(whole.timeline);
    const isCoder = user.roles.includes('coder') || user.roles.includes('manager');
    const question = {
      terminology,
      locate,
      visits: whole.timeline.visits,
      now,
      encounterId,
      isCoder,
      openedFrom: isOwn ? content.focus?.service : undefined,
    };
    const assessments = await Promise.all(
      inReadingOrder(services.values()).map((service) => assess(service, whole.timelineFor(service), question)),
    );
    return { ...whole, ...current, now, encounterId, locate, assessments };
  }

  app.get('/app/api/patient', async (request, response) => {
    const session = await sessionOf(request);
    const { encounter } = parse(chartQuery, request.query);
    const { chart, timeline, now, encounterId, locate, assessments, terminology, models } = await caseOf(
      session,
      encounter,
    );
    const page: Api.PatientPage = {
      at: now,
      patient: bannerOf(chart.all('Patient').get(session.patientId), timeline, now),
      encounterId,
      focus: session.content.focus,
      sections: await Promise.all(assessments.map((assessment) => sectionOf(assessment, locate))),
      timeline: timelineOf(timeline, chart, { terminology, models: models.values(), now }),
      unread: timeline.gaps.map(({ kind, description }) => ({ kind, text: description })),
      unmapped: unmappedOf(timeline),
    };
    await log(session, 'view-chart');
    response.locals.log = { events: timeline.events.length, unread: page.unread.map(({ text }) => text) };
    response.json(page);
  });

  app.get('/app/api/patient/history', async (request, response) => {
    const session = await sessionOf(request);
    const { encounter, finding: key } = parse(historyQuery, request.query);
    const series: Api.RiskHistory['series'][number][] = [];
    for (const { drafts, timeline, occasion } of (await caseOf(session, encounter)).assessments) {
      const wanted = drafts.filter(({ finding }) => key === undefined || finding.key === key);
      series.push(...(await historyOf(wanted, timeline, occasion)));
    }
    if (key !== undefined && series.length === 0) {
      throw new ForechartError('not-found', 'The patient has no scored finding with that key.');
    }
    await log(session, 'view-history');
    response.json({ series } satisfies Api.RiskHistory);
  });

  app.get('/app/api/patient/resources/:type/:id', async (request, response) => {
    const session = await sessionOf(request);
    const { type, id } = parse(resourcePath, request.params);
    const resource = await withAccess(session, sessions, deadlineMs, (access) =>
      readResource(type, id, session.patientId, access),
    );
    await log(session, 'view-source', `${type}/${id}`);
    response.type('application/fhir+json').json(resource);
  });
}
