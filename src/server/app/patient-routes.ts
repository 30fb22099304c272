// The patient page's routes. None takes a patient's id: the patient is always that of the launch.

import type { Express, Request } from 'express';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { FHIR_ID } from '../../sources/fhir/elements.js';
import { CHART_TYPES } from '../../sources/fhir/queries.js';
import type { AccessAction } from '../../store/access-log.js';
import type { Dependencies } from '../dependencies.js';
import { sendJson } from '../json.js';
import type { Session, Sessions } from '../smart/sessions.js';
import { parse } from '../worklist/requests.js';
import { withAccess } from './access.js';
import { readResource } from './chart.js';
import type { PageJob } from './job.js';

const id = z.string().regex(FHIR_ID, 'must be a bare FHIR id');
export const chartQuery = z.strictObject({ encounter: id.optional() });
export const historyQuery = chartQuery.extend({ finding: z.string().max(256).optional() });
const resourcePath = z.object({ type: z.enum(CHART_TYPES), id });

type PatientSession = Session & { readonly patientId: string };

export function addPatientRoutes(app: Express, sessions: Sessions, dependencies: Dependencies): void {
  const { config, catalog, dispatcher, store, clock } = dependencies;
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

  const views = [
    ['/app/api/patient', 'page', chartQuery, 'view-chart'],
    ['/app/api/patient/history', 'history', historyQuery, 'view-history'],
  ] as const;
  for (const [path, kind, schema, action] of views) {
    app.get(path, async (request, response) => {
      const session = await sessionOf(request);
      const { patientId, content, user } = session;
      const asked: Omit<PageJob, 'access'> = {
        kind,
        launch: { patientId, encounterId: content.encounterId, focus: content.focus },
        query: parse<PageJob['query']>(schema, request.query),
        isCoder: user.roles.includes('coder') || user.roles.includes('manager'),
        now: clock(),
      };
      const result = await withAccess(session, sessions, (access) =>
        dispatcher.run({ access, ...asked }, catalog(), deadlineMs),
      );
      await log(session, action);
      response.locals.log = result.log;
      sendJson(response, 'application/json', result.json);
    });
  }

  app.get('/app/api/patient/resources/:type/:id', async (request, response) => {
    const session = await sessionOf(request);
    const { type, id } = parse(resourcePath, request.params);
    const resource = await withAccess(session, sessions, (access) =>
      readResource(type, id, session.patientId, access, deadlineMs),
    );
    await log(session, 'view-source', `${type}/${id}`);
    response.type('application/fhir+json').json(resource);
  });
}
