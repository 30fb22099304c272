// The sample FHIR server behind its authorization server.

import express, { type Express, type Request } from 'express';
import { pino } from 'pino';
import { ForechartError } from '../platform/errors.js';
import { localOnly } from '../server/auth/local-only.js';
import { answerWithOutcome } from '../server/outcomes.js';
import { Authority, type AuthorityOptions } from './auth/authority.js';
import { authRoutes, type Registration } from './auth/routes.js';
import type { Charts } from './charts.js';
import { fhirRoutes, type FhirServerOptions } from './fhir-server.js';
import type { ResourceIndex } from './resource-index.js';

export interface SampleEhr {
  readonly authority: Authority;
  readonly handler: Express;
}

/** `origin` is where it will be served. */
export function sampleEhr(
  origin: string,
  charts: Charts,
  options: Registration & AuthorityOptions & FhirServerOptions,
): SampleEhr {
  const authority = new Authority(origin, `${origin}/fhir`, options);

  /** A token reaches the types of its scopes in its own patient's chart. No token reaches the synthetic patients. */
  function indexFor({ headers }: Pick<Request, 'headers'>, type?: string): ResourceIndex {
    if (headers.authorization === undefined || type === undefined) return charts.samples;
    const grant = authority.accessTokens.read(headers.authorization.replace(/^Bearer +/i, ''));
    if (!grant) throw new ForechartError('unauthorized', 'The access token is unknown or has expired.');
    const isGranted = grant.scopes.some((scope) => [type, '*'].some((name) => scope.startsWith(`patient/${name}.`)));
    if (!isGranted || grant.patientId === undefined)
      throw new ForechartError('forbidden', 'The token has no scope for this type.');
    return charts.get(grant.patientId).index;
  }

  const handler = express()
    .disable('etag')
    .use(localOnly, authRoutes(authority, charts, options), fhirRoutes(authority.fhirUrl, indexFor, options))
    .use(answerWithOutcome(pino({ enabled: false })));
  return { authority, handler };
}
