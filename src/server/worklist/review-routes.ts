import type { Express, NextFunction, Request } from 'express';
import { ForechartError } from '../../platform/errors.js';
import type * as Api from '../../views/app/api.js';
import { needs, type UserResponse } from '../auth/user-jwt.js';
import { jsonBody } from '../body.js';
import type { Dependencies } from '../dependencies.js';
import { pageQuery, parse, reviewBody, verdictBody } from './requests.js';

type ReviewRequest = Request<{ id: string }>;

/** Every other role can look a case up by its results or its patient, and find the codes or the model's opinion. */
function noOtherRole(_request: Request<object>, { locals }: UserResponse, next: NextFunction): void {
  const others = locals.user.roles.filter((role) => role !== 'reviewer');
  if (others.length === 0) return next();
  throw new ForechartError(
    'forbidden',
    `A reviewer who is also a ${others.join(' and a ')} is not blind, and cannot review.`,
  );
}

export function addReviewRoutes(app: Express, { store, clock }: Dependencies): void {
  const [manager, reviewer] = [needs('manager'), needs('reviewer')];

  app.get('/worklist/reviews', needs('manager', 'reviewer'), async (_request, response: UserResponse) => {
    response.json({ reviews: await store.reviews.list(response.locals.user) } satisfies Api.Reviews);
  });

  app.post('/worklist/reviews', manager, jsonBody, async (request, response: UserResponse) => {
    const { title, ...design } = parse(reviewBody, request.body);
    response.status(201).json(await store.reviews.draw(response.locals.user, title, design, clock()));
  });

  app.post('/worklist/reviews/:id/close', manager, async (request: ReviewRequest, response: UserResponse) => {
    response.json(await store.reviews.close(response.locals.user, request.params.id, clock()));
  });

  app.get('/worklist/reviews/:id/report', manager, async (request: ReviewRequest, response: UserResponse) => {
    const report = await store.reviews.report(response.locals.user, request.params.id, clock());
    response.json(report satisfies Api.ReviewReport);
  });

  app.get(
    '/worklist/reviews/:id/cases',
    reviewer,
    noOtherRole,
    async (request: ReviewRequest, response: UserResponse) => {
      const page = parse(pageQuery, request.query);
      const cases = await store.reviewCases.list(response.locals.user, request.params.id, page, clock());
      response.json({ cases } satisfies Api.BlindCases);
    },
  );

  app.post(
    '/worklist/reviews/:id/cases/:caseId/verdict',
    reviewer,
    noOtherRole,
    jsonBody,
    async ({ params, body }: Request<{ id: string; caseId: string }, unknown, unknown>, response: UserResponse) => {
      const verdict = parse(verdictBody, body);
      await store.reviewCases.judge(response.locals.user, params.id, params.caseId, verdict, clock());
      response.json(verdict);
    },
  );
}
