import type { RequestHandler } from 'express';
import { z } from 'zod';
import { ForechartError } from '../platform/errors.js';
import { parseAsOf } from '../platform/time.js';
import { validate } from '../platform/validate.js';
import type { Catalog } from '../services/catalog.js';
import { readPatientBundle } from '../sources/fhir/bundle.js';
import { toTimeline } from '../sources/fhir/to-timeline.js';
import { findVisit, latestVisit } from '../timeline/timeline.js';
import { riskAssessment } from '../views/risk-assessment.js';
import { takeBody } from './body.js';
import type { Dependencies } from './dependencies.js';
import { parseBody, sendJson } from './json.js';

export const querySchema = z.object({
  task: z.string(),
  // The `+` of an offset that was not escaped arrives as a space.
  at: z
    .string()
    .transform((text) => text.replace(/(?<=:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)/, '+'))
    .optional(),
  encounter: z.string().min(1).optional(),
});

export interface PredictJob {
  readonly kind: 'predict';
  readonly query: z.output<typeof querySchema>;
  readonly body: Uint8Array;
  readonly now: number;
}

/** Gives the RiskAssessment's JSON. */
export async function doPredict({ query, body, now }: PredictJob, { models, terminology }: Catalog): Promise<string> {
  const model = models.get(query.task);
  if (!model) throw new ForechartError('invalid-input', `task must be one of: ${[...models.keys()].join(', ')}.`);
  let at = query.at === undefined ? now : parseAsOf(query.at, 'at');
  const { patientId, chart, gaps } = readPatientBundle(parseBody(body));
  const timeline = toTimeline(chart, { patientId, terminology, now, gaps });

  let visit = query.task === 'code-audit' ? latestVisit(timeline, at) : undefined;
  if (query.encounter !== undefined) {
    visit = findVisit(timeline, query.encounter.replace(/^Encounter\//, ''));
    if (!visit)
      throw new ForechartError('invalid-input', 'encounter: the Bundle has no valid, dated Encounter with that id.');
    // A visit that is over is predicted as it began: what came after it would give the answer away.
    if (query.task === 'next-visit' && query.at === undefined && visit.state === 'finished') at = visit.start;
  }
  const occasion = { at, visit };
  return JSON.stringify(await riskAssessment(model, await model.score(timeline, occasion), timeline, occasion));
}

/** `POST /fhir/$predict`: one patient's Bundle in, every outcome's probability out. */
export function predict({ catalog, dispatcher, clock }: Dependencies): RequestHandler {
  return async (request, response) => {
    const query = validate(querySchema, request.query, 'invalid-input', 'Invalid parameter');
    const job: PredictJob = { kind: 'predict', query, body: takeBody(request), now: clock() };
    sendJson(response, 'application/fhir+json', await dispatcher.run(job, catalog()));
  };
}
