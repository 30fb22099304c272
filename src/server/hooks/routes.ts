import type { Express, Request, Response } from 'express';
import { ForechartError } from '../../platform/errors.js';
import type { Catalog } from '../../services/catalog.js';
import type { Service } from '../../services/services.js';
import { chartBody, jsonBody, takeBody } from '../body.js';
import type { Dependencies, Locals } from '../dependencies.js';
import { sendJson } from '../json.js';
import { launchUrlFor } from '../smart/card-links.js';
import { parseFeedback } from './feedback.js';
import type { HookJob } from './job.js';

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
  const { config, catalog, dispatcher, store, clock, metrics } = dependencies;

  const serviceOf = ({ params }: ServiceRequest, { services }: Catalog): Service => {
    const service = services.get(params.id);
    if (service) return service;
    throw new ForechartError('not-found', `No such service. There are: ${[...services.keys()].join(', ')}.`);
  };

  app.get('/cds-services', (_request, response) => void response.json(discovery(catalog().services.values())));

  app.post('/cds-services/:id', chartBody, async (request: ServiceRequest, response: Response<unknown, Locals>) => {
    const current = catalog();
    const serviceId = (response.locals.service = serviceOf(request, current).id);
    const { caller } = response.locals;
    const launchUrl = launchUrlFor(caller, request, config);
    const job: HookJob = { kind: 'hook', serviceId, body: takeBody(request), caller, launchUrl, now: clock() };
    const { toStore, cards, profiles, chart } = await dispatcher.run(job, current, config.deadlineMs);
    // Every card is stored. None is sent in silent mode, and none that was overridden as it stands.
    const stored = await store.recordCall(toStore);
    const sent = cards.filter((_, index) => stored[index]!.delivery === 'shown');
    response.locals.log = {
      cards: sent.length,
      events: chart?.events,
      unread: chart?.gaps.map(({ description }) => description),
      unmapped: chart?.unmapped,
    };
    sendJson(response, 'application/json', `{"cards":[${sent.join()}]}`);
    metrics.countHook(serviceId, sent.length, chart?.gaps);
    for (const [subject, profile] of profiles) store.drift.add(subject, profile);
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
