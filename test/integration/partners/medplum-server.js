// Medplum's FHIR router and in-memory repository on a free loopback port. Prints its base URL, then each request.
// Usage: node --experimental-websocket medplum-server.js PAGE_SIZE

import console from 'node:console';
import { argv } from 'node:process';
import { URL } from 'node:url';
import { getStatus, indexSearchParameterBundle, indexStructureDefinitionBundle, validateResource } from '@medplum/core';
import { readJson } from '@medplum/definitions';
import { FhirRouter, makeSimpleRequest, MemoryRepository } from '@medplum/fhir-router';
import express from 'express';

// Medplum searches and validates by the R4 definitions, which it leaves to its host to load.
indexStructureDefinitionBundle(readJson('fhir/r4/profiles-types.json'));
indexStructureDefinitionBundle(readJson('fhir/r4/profiles-resources.json'));
indexSearchParameterBundle(readJson('fhir/r4/search-parameters.json'));

const pageSize = Number(argv[2]);
const repository = new MemoryRepository();
const router = new FhirRouter();
router.add('POST', '/$validate', async ({ body }) => [
  { resourceType: 'OperationOutcome', id: 'ok', issue: validateResource(body) },
]);

const app = express().use(express.json({ type: '*/*', limit: '50mb' }));
app.use('/fhir/R4', async (request, response) => {
  console.log(request.method, request.url);
  const url = new URL(request.originalUrl, `http://${request.headers.host}`);
  const count = Math.min(Number(url.searchParams.get('_count') ?? pageSize), pageSize);
  url.searchParams.set('_count', count);
  const [outcome, resource = outcome] = await router.handleRequest(
    makeSimpleRequest(request.method, request.path.slice(1) + url.search, request.body),
    repository,
  );
  // The router cuts pages by _count and _offset, and leaves the links between them to its host.
  const nextOffset = Number(url.searchParams.get('_offset')) + count;
  if (resource.type === 'searchset' && nextOffset < resource.total) {
    url.searchParams.set('_offset', nextOffset);
    resource.link = [{ relation: 'next', url: url.href }];
  }
  response.status(getStatus(outcome)).type('application/fhir+json').json(resource);
});

const server = app.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}/fhir/R4`));
