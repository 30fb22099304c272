import type { Express, Request } from 'express';
import { ForechartError } from '../../platform/errors.js';
import type * as Api from '../../views/app/api.js';
import { needs, signedIn, type UserResponse } from '../auth/user-jwt.js';
import { jsonBody } from '../body.js';
import type { Dependencies } from '../dependencies.js';
import { sendCsv } from './export.js';
import { filtersOf } from './filters.js';
import { accessQuery, decisionBody, exportQuery, filterQuery, listQuery, parse } from './requests.js';
import { addReviewRoutes } from './review-routes.js';

type FindingRequest = Request<{ id: string }>;

/** Answers everything under /worklist, and only to a signed-in user. */
export function addWorklistRoutes(app: Express, dependencies: Dependencies): void {
  const { store, clock, catalog } = dependencies;
  const reader = needs('coder', 'manager');
  app.use('/worklist', signedIn(dependencies));

  function withTitles(finding: Api.WorklistFinding): Api.WorklistDetail {
    const codes = [...(finding.codes ?? finding.documented ?? []), ...finding.suggestedCodes];
    return {
      ...finding,
      titles: Object.fromEntries(codes.map((code) => [code, catalog().terminology.title(`ICD10CM/${code}`)])),
    };
  }

  app.get(
    '/worklist/me',
    (_request, response: UserResponse) => void response.json(response.locals.user satisfies Api.User),
  );

  app.get('/worklist/filters', reader, async (_request, response: UserResponse) => {
    response.json(filtersOf(await store.worklist.codes(response.locals.user), catalog().terminology));
  });

  app.get('/worklist/findings', reader, async (request, response: UserResponse) => {
    const [query, now] = [parse(listQuery, request.query), clock()];
    const list = await store.worklist.list(response.locals.user, query, now);
    response.json({ ...list, asOf: query.asOf ?? new Date(now).toISOString() } satisfies Api.WorklistPage);
  });

  app.get('/worklist/findings.csv', reader, async (request, response: UserResponse) => {
    const query = parse(exportQuery, request.query);
    await sendCsv(response, await store.worklist.export(response.locals.user, query, clock()));
  });

  app.get('/worklist/findings/:id', reader, async (request: FindingRequest, response: UserResponse) => {
    response.json(withTitles(await store.worklist.read(response.locals.user, request.params.id, clock())));
  });

  app.post(
    '/worklist/findings/:id/decision',
    needs('coder'),
    jsonBody,
    async (request: FindingRequest, response: UserResponse) => {
      const decision = parse(decisionBody, request.body);
      response.json(
        withTitles(await store.worklist.decide(response.locals.user, request.params.id, decision, clock())),
      );
    },
  );

  app.get('/worklist/acceptance', reader, async (request, response: UserResponse) => {
    const rates = await store.worklist.acceptance(response.locals.user, parse(filterQuery, request.query));
    response.json(rates satisfies Api.AcceptanceRates);
  });

  app.get('/worklist/access-log', needs('privacy-officer'), async (request, response: UserResponse) => {
    const query = parse(accessQuery, request.query);
    response.json({
      entries: await store.accessLog.list(response.locals.user, query, clock()),
    } satisfies Api.AccessLog);
  });

  addReviewRoutes(app, dependencies);

  app.use('/worklist', () => {
    throw new ForechartError('not-found', 'No such route under /worklist. They are listed in docs/worklist.md.');
  });
}
