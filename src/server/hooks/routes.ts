import type { Express, Request, Response } from 'express';
import { ForechartError } from '../../platform/errors.js';
import { countOmissions } from '../../timeline/timeline.js';
import { jsonBody } from '../body.js';
import type { Catalog } from '../../services/catalog.js';
import type { Dependencies, Locals } from '../dependencies.js';
import { countCall } from '../../services/drift.js';
import type { Service } from '../../services/services.js';
import { launchUrlFor } from '../smart/card-links.js';
import { answerHook } from './answer.js';
import { deliver } from './delivery.js';
import { parseFeedback } from './feedback.js';
import { parseHookRequest } from './request.js';

type ServiceRequest = Request<{ id: string }>;

/** https://cds-hooks.hl7.org/#discovery. A service is listed once for each of its hooks. The CDS Hooks sandbox keeps only the last. */
function discovery(services: Iterable<Service>): object {
  return {
    services: [...services].flatMap(({ id, hooks, title, description, version, queries }) => {
      const prefetch = Object.fromEntries(queries.map(({ key, template }) => [key, template]));
      return hooks.map((hook) => ({ id, hook, title, description, version, prefetch }));
    }),
  };
}

export function addHookRoutes(app: Express, dependencies: Dependencies): void {
  const { catalog, store, clock, metrics } = dependencies;

  const serviceOf = ({ params }: ServiceRequest, { services }: Catalog): Service => {
    const service = services.get(params.id);
    if (service) return service;
    throw new ForechartError('not-found', `No such service. There are: ${[...services.keys()].join(', ')}.`);
  };

  app.get('/cds-services', (_request, response) => void response.json(discovery(catalog().services.values())));

  app.post('/cds-services/:id', jsonBody, async (request: ServiceRequest, response: Response<unknown, Locals>) => {
    const current = catalog();
    const service = serviceOf(request, current);
    response.locals.service = service.id;
    const { caller } = response.locals;
    const call = parseHookRequest(request.body, service);
    const answer = await answerHook(service, call, caller, current.terminology, dependencies);
    const { views, audit, timeline } = answer;
    if (audit) await store.worklist.record(caller.id, audit, clock());
    const launchUrl = launchUrlFor(caller, request, dependencies.config);
    const cards = await deliver({ views, audit }, service, call, caller, launchUrl, dependencies);
    response.locals.log = {
      cards: cards.length,
      events: timeline?.events.length,
      unread: timeline?.gaps.map(({ description }) => description),
      unmapped: timeline && countOmissions(timeline),
    };
    metrics.countHook(service.id, cards.length, timeline?.gaps);
    if (timeline) countCall(store, caller.id, clock(), timeline, answer);
    response.json({ cards });
  });

  app.post(
    '/cds-services/:id/feedback',
    jsonBody,
    async (request: ServiceRequest, response: Response<unknown, Locals>) => {
      const service = serviceOf(request, catalog());
      response.locals.service = service.id;
      await store.recordFeedback(parseFeedback(request.body, response.locals.caller.id, service));
      response.json({});
    },
  );
}
