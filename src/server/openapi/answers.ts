// The shapes of the answers. Those that an EHR gets are whole. Those for the browser app give their top level, and
// views/app/api/ has the rest.

import { z } from 'zod';

const text = z.string();
const some = z.looseObject({});
const list = z.array(some);
const coding = z.object({ system: text.optional(), code: text, display: text.optional() });

const card = z.object({
  uuid: z.uuid(),
  summary: text.max(139),
  detail: text.describe('Markdown'),
  indicator: z.enum(['info', 'warning']),
  source: z.object({ label: text, topic: coding }),
  selectionBehavior: z.literal('any'),
  suggestions: z
    .array(
      z.object({
        label: text,
        uuid: z.uuid(),
        actions: z.array(
          z.object({ type: z.literal('create'), description: text, resource: z.looseObject({ resourceType: text }) }),
        ),
      }),
    )
    .optional(),
  overrideReasons: z.array(coding),
  links: z.array(z.object({ label: text, url: text, type: z.literal('smart'), appContext: text })).optional(),
});

const user = z.looseObject({ issuer: text, subject: text, name: text.optional(), roles: z.array(text), clients: list });
const session = z.looseObject({ provider: some, user, patientId: text.optional(), endsAt: z.number() });
const finding = z.looseObject({
  ...{ id: text, version: z.int(), state: text, client: text, patientId: text, encounterId: text },
  ...{ kind: text, rule: text, code: text, summary: text, priority: z.number(), modelVersion: text },
});
const review = z.looseObject({ id: text, title: text, createdAt: text, cases: z.int(), judged: z.int() });

export const ANSWERS = {
  Empty: z.object({}),
  Status: z.object({ status: z.literal('ok') }),
  OpenApi: z.looseObject({ openapi: text }),
  OperationOutcome: z.object({
    resourceType: z.literal('OperationOutcome'),
    issue: z.array(
      z.object({
        severity: z.literal('error'),
        code: text,
        details: z.object({ coding: z.array(coding) }),
        diagnostics: text,
      }),
    ),
  }),
  Discovery: z.object({
    services: z.array(
      z.object({ id: text, hook: text, title: text, description: text, version: text, prefetch: z.record(text, text) }),
    ),
  }),
  Cards: z.object({ cards: z.array(card) }),
  RiskAssessment: z.looseObject({
    resourceType: z.literal('RiskAssessment'),
    subject: z.looseObject({ reference: text }),
    prediction: z
      .array(
        z.looseObject({
          outcome: z.looseObject({ coding: z.array(coding) }),
          probabilityDecimal: z.number().min(0).max(1),
        }),
      )
      .optional(),
  }),
  Resource: z.looseObject({ resourceType: text, id: text }),
  KeySet: z.looseObject({ keys: list }),
  Providers: z.looseObject({
    providers: z.array(z.looseObject({ kind: z.enum(['smart', 'oidc']), iss: text, name: text })),
  }),
  Launch: z.looseObject({ authorizeUrl: text, secret: text }),
  SignedIn: z.looseObject({ token: text, session }),
  Session: session,
  User: user,
  PatientPage: z.looseObject({ at: z.number(), patient: some, sections: list, timeline: some, unread: list }),
  RiskHistory: z.looseObject({ series: z.array(z.looseObject({ key: text, points: list })) }),
  CodeSearch: z.looseObject({
    release: text,
    total: z.int(),
    codes: z.array(z.looseObject({ code: text, title: text })),
  }),
  Models: z.looseObject({ models: list }),
  Drift: z.looseObject({ limits: some, models: list }),
  Usage: z.looseObject({ services: list, models: list }),
  WorklistFilters: z.record(text, z.array(z.looseObject({ value: text, title: text }))),
  WorklistPage: z.looseObject({ total: z.int(), findings: z.array(finding) }),
  WorklistDetail: finding.extend({ evidence: list, history: list, query: text.optional() }),
  AcceptanceRates: z.looseObject({ byCode: list, byRule: list }),
  AccessLog: z.looseObject({ entries: z.array(z.looseObject({ id: z.int(), at: text, user: some, action: text })) }),
  Reviews: z.looseObject({ reviews: z.array(review) }),
  Review: review,
  BlindCases: z.looseObject({ cases: z.array(z.looseObject({ id: text, condition: text, facts: list })) }),
  Verdict: z.looseObject({ present: z.boolean(), confidence: z.enum(['high', 'low']) }),
  ReviewReport: z.looseObject({
    design: some,
    populations: list,
    cases: list,
    allVerdicts: some,
    highConfidence: some,
  }),
};
