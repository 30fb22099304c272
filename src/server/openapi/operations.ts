// Every route. A query or a body is the very schema that the route checks it with.

import { z } from 'zod';
import { chartQuery, historyQuery } from '../app/patient-routes.js';
import { codeQuery } from '../app/routes.js';
import { itemSchema, MAX_BATCH } from '../hooks/feedback.js';
import { requestSchema } from '../hooks/request.js';
import { querySchema } from '../predict.js';
import { callbackBody, launchBody } from '../smart/routes.js';
import * as worklist from '../worklist/requests.js';
import type { ANSWERS } from './answers.js';

export interface Details {
  readonly query?: z.ZodObject;
  readonly body?: z.ZodType;
  readonly status?: number;
  /** `application/json` by default. */
  readonly type?: string;
}

/** With no answer named, it is text. */
export type Operation = readonly [summary: string, answer: keyof typeof ANSWERS | undefined, details?: Details];

interface Group {
  readonly tag: string;
  readonly security?: 'client' | 'user' | 'scraper';
  readonly operations: Readonly<Record<string, Operation>>;
}

export const FHIR_JSON = 'application/fhir+json';
const bundle = z.looseObject({ resourceType: z.literal('Bundle') }).describe("One patient's resources");
const feedback = z.object({ feedback: z.array(itemSchema).min(1).max(MAX_BATCH) });

export const GROUPS: readonly Group[] = [
  {
    tag: 'CDS Hooks and scoring',
    security: 'client',
    operations: {
      'GET /cds-services': ['List the services', 'Discovery'],
      'POST /cds-services/{id}': ['Call a service', 'Cards', { body: requestSchema }],
      'POST /cds-services/{id}/feedback': ['Report what became of cards', 'Empty', { body: feedback }],
      'POST /fhir/$predict': ['Score a chart', 'RiskAssessment', { query: querySchema, body: bundle, type: FHIR_JSON }],
    },
  },
  {
    tag: 'Operations',
    operations: {
      'GET /healthz': ['Liveness: the models are loaded', 'Status'],
      'GET /readyz': ['Readiness: the database takes writes, and the server is not stopping', 'Status'],
      'GET /openapi.json': ['This description', 'OpenApi'],
    },
  },
  {
    tag: 'Operations',
    security: 'scraper',
    operations: { 'GET /metrics': ['Prometheus metrics', undefined, { type: 'text/plain' }] },
  },
  {
    tag: 'Signing in',
    operations: {
      'GET /app/jwks.json': ['The public keys with which Forechart proves itself to an EHR', 'KeySet'],
      'GET /app/api/providers': ['Where users may sign in', 'Providers'],
      'POST /app/api/launch': ['Begin a sign-in', 'Launch', { body: launchBody }],
      'POST /app/api/callback': ['Finish a sign-in', 'SignedIn', { body: callbackBody }],
    },
  },
  {
    tag: 'App',
    security: 'user',
    operations: {
      'GET /app/api/session': ['The session', 'Session'],
      'POST /app/api/sign-out': ['End the session', 'Empty'],
      'GET /app/api/patient': [
        "The findings and the timeline of the session's patient",
        'PatientPage',
        { query: chartQuery },
      ],
      'GET /app/api/patient/history': ['Their risks over time', 'RiskHistory', { query: historyQuery }],
      'GET /app/api/patient/resources/{type}/{id}': ['One of their resources', 'Resource', { type: FHIR_JSON }],
      'GET /app/api/icd10cm': ['Search ICD-10-CM', 'CodeSearch', { query: codeQuery }],
      'GET /app/api/models': ['The models in use', 'Models'],
      'GET /app/api/drift': ['Whether they have drifted', 'Drift'],
      'GET /app/api/usage': ['How their cards were received', 'Usage', { query: worklist.periodQuery }],
    },
  },
  {
    tag: 'Worklist',
    security: 'user',
    operations: {
      'GET /worklist/me': ['The user and their roles', 'User'],
      'GET /worklist/filters': ['The values of each filter', 'WorklistFilters'],
      'GET /worklist/findings': ['List findings', 'WorklistPage', { query: worklist.listQuery }],
      'GET /worklist/findings.csv': ['Export findings', undefined, { query: worklist.exportQuery, type: 'text/csv' }],
      'GET /worklist/findings/{id}': ['Read a finding', 'WorklistDetail'],
      'POST /worklist/findings/{id}/decision': ['Decide a finding', 'WorklistDetail', { body: worklist.decisionBody }],
      'GET /worklist/acceptance': [
        'How often findings are accepted',
        'AcceptanceRates',
        { query: worklist.filterQuery },
      ],
      'GET /worklist/access-log': ['Who saw or decided what', 'AccessLog', { query: worklist.accessQuery }],
      'GET /worklist/reviews': ['List blinded reviews', 'Reviews'],
      'POST /worklist/reviews': ['Draw a review', 'Review', { body: worklist.reviewBody, status: 201 }],
      'GET /worklist/reviews/{id}/cases': ["A review's cases", 'BlindCases', { query: worklist.pageQuery }],
      'POST /worklist/reviews/{id}/cases/{caseId}/verdict': ['Judge a case', 'Verdict', { body: worklist.verdictBody }],
      'POST /worklist/reviews/{id}/close': ['Close a review', 'Review'],
      'GET /worklist/reviews/{id}/report': ["A closed review's results", 'ReviewReport'],
    },
  },
];
