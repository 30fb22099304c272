// Medplum's CDS Hooks client: discovers the services, fills one's prefetch from a FHIR server, calls it and prints the
// answer. Usage: node --experimental-websocket medplum-client.js FHIR_URL DISCOVERY_URL SERVICE HOOK CONTEXT_JSON

import console from 'node:console';
import { argv } from 'node:process';
import { URL } from 'node:url';
import { buildCdsRequest, MedplumClient } from '@medplum/core';

const [fhirUrl, cdsServicesUrl, id, hook, context] = argv.slice(2);
const medplum = new MedplumClient({ baseUrl: new URL(fhirUrl).origin, fhirUrlPath: fhirUrl, cdsServicesUrl });
const { services } = await medplum.getCdsServices();
const service = services.find((candidate) => candidate.id === id && candidate.hook === hook);
const user = { resourceType: 'Practitioner', id: 'demo' };
const request = await buildCdsRequest(medplum, user, service, JSON.parse(context));
console.log(JSON.stringify(await medplum.callCdsService(id, { ...request, fhirServer: fhirUrl })));
