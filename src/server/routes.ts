import express, { type Express, type Response } from 'express';
import { ForechartError } from '../platform/errors.js';
import { addAppRoutes } from './app/routes.js';
import { clientJwt } from './auth/client-jwt.js';
import { localOnly } from './auth/local-only.js';
import { allowOrigins } from './auth/origins.js';
import { chartBody } from './body.js';
import type { Dependencies, Locals } from './dependencies.js';
import { addHookRoutes } from './hooks/routes.js';
import { limitClients } from './ops/rate-limits.js';
import { addOperationsRoutes } from './ops/routes.js';
import { answerWithOutcome } from './outcomes.js';
import { predict } from './predict.js';
import { addWorklistRoutes } from './worklist/routes.js';

export function createApp(dependencies: Dependencies): Express {
  const { config, logger, traffic } = dependencies;
  const app = express().disable('x-powered-by').disable('etag').set('trust proxy', config.trustedProxies);

  app.use(traffic.observe);
  const cors = allowOrigins(config);
  app.use((request, response, next) => {
    response.setHeader('Cache-Control', 'no-store').setHeader('X-Content-Type-Options', 'nosniff');
    // The app's API is for its own pages alone.
    if (/^\/app(?:\/|$)/i.test(request.path)) next();
    else cors(request, response, next);
  });
  if (config.clients.length === 0) app.use(localOnly);

  addOperationsRoutes(app, dependencies);
  app.use((request, response, next) => {
    traffic.admit(response, /^\/(?:cds-services|fhir)(?:\/|$)/i.test(request.path) ? 'hooks' : 'app');
    next();
  });
  app.get('/openapi.json', async (_request, response) => {
    response.json((await import('./openapi/document.js')).describeApi(config.publicUrl));
  });
  addAppRoutes(app, dependencies);
  addWorklistRoutes(app, dependencies);

  if (config.clients.length > 0) {
    app.use(clientJwt(dependencies), limitClients(config));
  } else {
    app.use((_request, response: Response<unknown, Locals>, next) => {
      response.locals.caller = { id: '', fhirServers: config.fhirServers };
      next();
    });
  }
  addHookRoutes(app, dependencies);
  app.post(['/fhir/$predict', '/fhir/%24predict'], chartBody, predict(dependencies));

  app.use(() => {
    const routes = 'GET /cds-services, POST /cds-services/{id}, POST /cds-services/{id}/feedback, POST /fhir/$predict';
    throw new ForechartError('not-found', `No such route. There are: ${routes}, and the others in /openapi.json.`);
  });
  app.use(answerWithOutcome(logger));
  return app;
}
