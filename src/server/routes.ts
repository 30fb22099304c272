import express, { type Express, type Response } from 'express';
import { ForechartError } from '../platform/errors.js';
import { addAppRoutes } from './app/routes.js';
import { clientJwt } from './auth/client-jwt.js';
import { localOnly } from './auth/local-only.js';
import { allowOrigins } from './auth/origins.js';
import { jsonBody } from './body.js';
import type { Dependencies, Locals } from './dependencies.js';
import { addHookRoutes } from './hooks/routes.js';
import { answerWithOutcome } from './outcomes.js';
import { predict } from './predict.js';
import { addWorklistRoutes } from './worklist/routes.js';

export function createApp(dependencies: Dependencies): Express {
  const { config, logger } = dependencies;
  const app = express().disable('x-powered-by').disable('etag');

  app.use((request, response: Response<unknown, Locals>, next) => {
    const started = performance.now();
    response.setHeader('Cache-Control', 'no-store').setHeader('X-Content-Type-Options', 'nosniff');
    response.on('finish', () => {
      // The route's pattern, never the URL: that can hold an id.
      const route = (request.route as { path?: string } | undefined)?.path;
      if (route === '/healthz') return;
      const ms = Math.round(performance.now() - started);
      logger.info({ method: request.method, route, status: response.statusCode, ms, ...response.locals.log });
    });
    next();
  });
  const cors = allowOrigins(config);
  // The app's API is for its own pages alone.
  app.use((request, response, next) => (/^\/app(?:\/|$)/i.test(request.path) ? next() : cors(request, response, next)));
  if (config.clients.length === 0) app.use(localOnly);

  app.get('/healthz', (_request, response) => void response.json({ status: 'ok' }));
  addAppRoutes(app, dependencies);
  addWorklistRoutes(app, dependencies);

  if (config.clients.length > 0) {
    app.use(clientJwt(dependencies));
  } else {
    app.use((_request, response: Response<unknown, Locals>, next) => {
      response.locals.caller = { id: '', fhirServers: config.fhirServers };
      next();
    });
  }
  addHookRoutes(app, dependencies);
  app.post(['/fhir/$predict', '/fhir/%24predict'], jsonBody, predict(dependencies));

  app.use(() => {
    const routes = 'GET /cds-services, POST /cds-services/{id}, POST /cds-services/{id}/feedback, POST /fhir/$predict';
    throw new ForechartError(
      'not-found',
      `No such route. There are: ${routes}, GET /healthz, and those under /app and /worklist.`,
    );
  });
  app.use(answerWithOutcome(logger));
  return app;
}
