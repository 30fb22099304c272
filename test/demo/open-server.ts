import express from 'express';
import type { FhirResource } from 'fhir/r4.js';
import { fhirRoutes, type FhirServerOptions } from '../../src/demo/fhir-server.js';
import { indexResources } from '../../src/demo/resource-index.js';
import { closeNow, listen } from '../../src/server/listen.js';

export type FhirServer = Awaited<ReturnType<typeof startFhirServer>>;

/** The sample FHIR server with these resources and no authorization, on a free loopback port. */
export async function startFhirServer(resources: readonly FhirResource[], options: FhirServerOptions = {}) {
  const index = indexResources(resources);
  const { url: origin, server } = await listen(0, '127.0.0.1');
  const url = `${origin}/fhir`;
  const app = express().disable('etag');
  server.on('request', app.use(fhirRoutes(url, () => index, options)));
  return { url, close: () => closeNow(server) };
}
