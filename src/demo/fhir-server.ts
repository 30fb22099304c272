import cors from 'cors';
import express, { type ErrorRequestHandler, type Request, type RequestHandler, type Response, Router } from 'express';
import type { Bundle, CapabilityStatement, FhirResource, OperationOutcomeIssue } from 'fhir/r4.js';
import { type ResourceIndex, search, SEARCH_PARAMETERS, searchset } from './resource-index.js';

export interface FhirServerOptions {
  /** The most resources on a page, whatever `_count` asks for. 200 by default. */
  readonly pageSize?: number;
  /** The origins of browser apps that may read from it. */
  readonly corsOrigins?: readonly string[];
}

const RESOURCE_TYPE = /^[A-Z][A-Za-z]+$/;

/** Read and search under /fhir. `indexFor` gives what a request may see of a type, or throws. */
export function fhirRoutes(
  url: string,
  indexFor: (request: Pick<Request, 'headers'>, type?: string) => ResourceIndex,
  { pageSize = 200, corsOrigins = [] }: FhirServerOptions,
): Router {
  const app = Router();
  app.use(cors({ origin: [...corsOrigins] }));
  app.get('/fhir/metadata', (request, response) => send(response, 200, capabilitiesOf(indexFor(request), url)));
  app.get('/fhir/:type/:id', ({ params, headers }, response) => {
    const resource = indexFor({ headers }, params.type).byReference.get(`${params.type}/${params.id}`);
    if (resource) send(response, 200, resource);
    else refuse(response, 404, 'not-found', 'There is no resource with this type and id.');
  });
  const answerSearch: RequestHandler<{ type: string }> = ({ params, originalUrl, body, headers }, response, next) => {
    if (!RESOURCE_TYPE.test(params.type)) return next();
    const self = new URL(`${url}/${params.type}${new URL(originalUrl, url).search}`);
    for (const [name, value] of new URLSearchParams(body as string | undefined)) self.searchParams.append(name, value);
    const count = Number(self.searchParams.get('_count') ?? pageSize);
    const offset = Number(self.searchParams.get('_offset') ?? 0);
    if (![count, offset].every((number) => Number.isInteger(number) && number >= 0)) {
      return refuse(response, 400, 'invalid', '_count and _offset must be whole numbers.');
    }
    const matches = search(indexFor({ headers }, params.type), params.type, self.searchParams);
    send(response, 200, pageOf(matches, offset, Math.min(count, pageSize), self, url));
  };
  app.get('/fhir/:type', answerSearch);
  app.post('/fhir/:type/_search', express.text({ type: 'urlencoded' }), answerSearch);
  app.use(({ method }, response) => {
    if (method === 'GET') refuse(response, 404, 'not-supported', 'This server offers read, search and /metadata.');
    else refuse(response.set('Allow', 'GET'), 405, 'not-supported', 'This server is read-only.');
  });
  return app.use(refuseUnreadable);
}

function pageOf(matches: readonly FhirResource[], offset: number, count: number, self: URL, baseUrl: string): Bundle {
  const link = [{ relation: 'self', url: self.href }];
  if (count > 0 && offset + count < matches.length) {
    const next = new URL(self);
    next.searchParams.set('_offset', String(offset + count));
    link.push({ relation: 'next', url: next.href });
  }
  return { ...searchset(matches.slice(offset, offset + count), matches.length, baseUrl), link };
}

function capabilitiesOf(index: ResourceIndex, url: string): CapabilityStatement {
  return {
    resourceType: 'CapabilityStatement',
    status: 'active',
    date: new Date().toISOString(),
    kind: 'instance',
    implementation: { description: "Forechart's read-only sample server", url },
    fhirVersion: '4.0.1',
    format: ['json'],
    rest: [
      {
        mode: 'server',
        resource: [...index.byType.keys()].map((type) => ({
          type: type as FhirResource['resourceType'],
          interaction: [{ code: 'read' }, { code: 'search-type' }],
        })),
        searchParam: Object.entries(SEARCH_PARAMETERS).map(([name, { type }]) => ({ name, type })),
      },
    ],
  };
}

const refuseUnreadable: ErrorRequestHandler = (error: { status?: number }, _request, response, next) => {
  if (error.status) refuse(response, error.status, 'invalid', 'The URL or the body cannot be read.');
  else next(error);
};

function refuse(response: Response, status: number, code: OperationOutcomeIssue['code'], diagnostics: string): void {
  send(response, status, { resourceType: 'OperationOutcome', issue: [{ severity: 'error', code, diagnostics }] });
}

function send(response: Response, status: number, resource: FhirResource): void {
  response.status(status).type('application/fhir+json').json(resource);
}
