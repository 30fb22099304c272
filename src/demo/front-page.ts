// The demo's front page, which plays an EHR, and its API.

import { join } from 'node:path';
import { type NextFunction, type Request, type Response, Router } from 'express';
import { z } from 'zod';
import { ForechartError } from '../platform/errors.js';
import { servePages } from '../server/app/pages.js';
import { localOnly } from '../server/auth/local-only.js';
import { jsonBodyUpTo, smallJsonBody } from '../server/body.js';
import { parse } from '../server/worklist/requests.js';
import { Chart } from '../sources/fhir/chart.js';
import { toTimeline } from '../sources/fhir/to-timeline.js';
import type { Terminology } from '../terminology/terminology.js';
import { bareCode, type EventKind, latestVisit } from '../timeline/timeline.js';
import type * as Api from '../views/app/api.js';
import { bannerOf } from '../views/app/banner.js';
import { codeOf } from '../views/app/draft.js';
import { visitOf } from '../views/app/timeline.js';
import type { Authority } from './auth/authority.js';
import { DEFAULT_USER, findUser, SAMPLE_USERS } from './auth/users.js';
import type { CdsClient } from './cds-client.js';
import type { Charts, SampleChart } from './charts.js';
import { adoptBundle, MAX_BUNDLE_BYTES } from './dropped-bundle.js';
import { narrativeOf } from './fixtures.js';

const MAX_LISTED = 30;

export interface FrontPage {
  /** The demo under each of this machine's names. */
  readonly origins: readonly string[];
  readonly webDir: string;
  readonly charts: Charts;
  readonly authority: Authority;
  readonly client: CdsClient;
  readonly terminology: Terminology;
}

const text = z.string().min(1).max(2000);

const hookBody: z.ZodType<Api.DemoHookRequest> = z.strictObject({
  patientId: text,
  hook: z.enum(['patient-view', 'encounter-discharge']),
});

const feedbackBody: z.ZodType<Api.DemoFeedbackRequest> = z.discriminatedUnion('outcome', [
  z.strictObject({ card: text, outcome: z.literal('accepted'), suggestions: z.array(text).min(1) }),
  z.strictObject({ card: text, outcome: z.literal('overridden'), reason: text.optional(), comment: text.optional() }),
]);

const launchBody: z.ZodType<Api.DemoLaunchRequest> = z.strictObject({
  patientId: text,
  encounterId: text.optional(),
  appContext: text.optional(),
  user: z.enum(SAMPLE_USERS.map(({ id }) => id)).optional(),
  crossSite: z.boolean().optional(),
  tokenSeconds: z.int().min(1).max(86_400).optional(),
  refresh: z.boolean().optional(),
  withhold: z.array(text).optional(),
});

/** Other pages on this machine may call the hooks. They may not see dropped patients, write to charts or launch. */
function ownPageOnly({ headers }: Request, response: Response, next: NextFunction): void {
  const { host, origin = `http://${host}`, 'sec-fetch-site': site = 'none' } = headers;
  if (origin !== `http://${host}` || !['same-origin', 'none'].includes(site)) {
    throw new ForechartError('forbidden', "The demo's API answers only its own page.");
  }
  response.set({ 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' });
  next();
}

function summarize({ patient, resources, dropped }: SampleChart, terminology: Terminology): Api.DemoPatient {
  const [chart, now] = [new Chart(resources.map((resource) => ({ resource }))), Date.now()];
  const timeline = toTimeline(chart, { patientId: patient.id!, terminology, now });
  const visit = latestVisit(timeline, now) ?? latestVisit(timeline, Infinity);
  const latest = (kind: EventKind): string[] =>
    [...new Set(timeline.events.flatMap((event) => (event.kind === kind ? event.code : [])).reverse())].slice(
      0,
      MAX_LISTED,
    );
  return {
    ...bannerOf(patient, timeline, now),
    about: dropped ? undefined : narrativeOf(patient),
    dropped,
    hook: visit?.code === 'Visit/IP' ? 'encounter-discharge' : 'patient-view',
    encounter: visit && visitOf(visit, chart),
    diagnoses: latest('diagnosis').map((token) => codeOf(bareCode(token), terminology)),
    drugs: latest('drug').map((token) => terminology.title(token) ?? token),
  };
}

export function frontPageRoutes({ origins, webDir, charts, authority, client, terminology }: FrontPage): Router {
  const summaries = new WeakMap<SampleChart, Api.DemoPatient>();
  const summaryOf = (chart: SampleChart): Api.DemoPatient =>
    summaries.get(chart) ?? summaries.set(chart, summarize(chart, terminology)).get(chart)!;
  const { fhirUrl, issuer } = authority;
  const router = Router().use(localOnly).use('/demo/api', ownPageOnly);

  router.get('/demo/api/ehr', (_request, response) => {
    const patients = charts.all().map(summaryOf);
    response.json({
      fhirUrl,
      issuer,
      patients,
      users: SAMPLE_USERS,
      maxBundleBytes: MAX_BUNDLE_BYTES,
    } satisfies Api.DemoEhr);
  });

  router.post('/demo/api/patients', jsonBodyUpTo(MAX_BUNDLE_BYTES), (request, response) => {
    const { notes, ...chart } = adoptBundle(request.body);
    response.status(201).json({ patient: summaryOf(charts.drop(chart)), notes } satisfies Api.DemoDrop);
  });

  router.post('/demo/api/hooks', smallJsonBody, async (request, response) => {
    response.json(await client.callHook(parse(hookBody, request.body)));
  });

  router.post('/demo/api/feedback', smallJsonBody, async (request, response) => {
    const { patientId, ...sent } = await client.sendFeedback(parse(feedbackBody, request.body));
    response.json({ ...sent, patient: summaryOf(charts.get(patientId)) } satisfies Api.DemoFeedback);
  });

  router.post('/demo/api/launch', smallJsonBody, (request: Request, response: Response) => {
    const { user, crossSite = false, ...context } = parse(launchBody, request.body);
    charts.get(context.patientId);
    const origin = origins.find((each) => (each === `http://${request.headers.host}`) !== crossSite) ?? origins[0];
    const launch = authority.launch({ ...context, user: findUser(user) ?? DEFAULT_USER });
    const url = `${origin}/app/launch?${new URLSearchParams({ iss: fhirUrl, launch }).toString()}`;
    response.json({ url } satisfies Api.DemoLaunch);
  });

  router.use('/demo/api', () => {
    throw new ForechartError('not-found', 'No such route under /demo/api. They are listed in docs/app-api.md.');
  });
  // A frame that shows the app passes through the authorization server.
  return router.use(servePages(join(webDir, 'demo'), /^\/$/, { frames: [...origins, issuer] }));
}
