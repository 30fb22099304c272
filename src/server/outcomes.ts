import type { ErrorRequestHandler } from 'express';
import type { OperationOutcome, OperationOutcomeIssue } from 'fhir/r4.js';
import type { Logger } from 'pino';
import { type ErrorCode, ForechartError } from '../platform/errors.js';
import { framesOf } from '../platform/failure.js';
import { outageOf } from '../store/outage.js';

type Reply = readonly [status: number, issueType: OperationOutcomeIssue['code']];

const REPLIES: Partial<Record<ErrorCode, Reply>> = {
  'invalid-input': [400, 'invalid'],
  unauthorized: [401, 'login'],
  forbidden: [403, 'forbidden'],
  'not-found': [404, 'not-found'],
  conflict: [409, 'conflict'],
  'chart-unavailable': [412, 'incomplete'],
  'too-large': [413, 'too-long'],
  'unsupported-media-type': [415, 'not-supported'],
  unavailable: [503, 'transient'],
  overloaded: [503, 'throttled'],
  'rate-limited': [429, 'throttled'],
  'app-closed': [403, 'forbidden'],
  'not-built': [503, 'not-supported'],
  'unknown-issuer': [400, 'security'],
  'wrong-state': [400, 'security'],
  'sign-in-failed': [401, 'login'],
  'session-expired': [401, 'expired'],
  'missing-role': [403, 'forbidden'],
  'not-clinician': [403, 'forbidden'],
  'no-patient': [403, 'forbidden'],
  'wrong-patient': [403, 'forbidden'],
  'ehr-unavailable': [502, 'transient'],
};

/** A refusal that says when to try again. */
export class TryLater extends ForechartError {
  constructor(
    code: ErrorCode,
    message: string,
    readonly seconds = 1,
  ) {
    super(code, message);
  }
}

export const overloaded = (): TryLater =>
  new TryLater('overloaded', 'Forechart has more work than it can take. Try again in a moment.');

function recognise(thrown: unknown): unknown {
  if (thrown instanceof URIError) return new ForechartError('invalid-input', 'The URL is malformed.');
  const outage = outageOf(thrown);
  return outage ? new TryLater('unavailable', `The database is not available (${outage}).`) : thrown;
}

/** Answers every failure with an OperationOutcome. */
export function answerWithOutcome(logger: Logger): ErrorRequestHandler {
  return (thrown: unknown, _request, response, next) => {
    const error = recognise(thrown);
    const expected = error instanceof ForechartError;
    if (!expected) {
      // An unforeseen error's message may quote a chart. Its code and frames cannot.
      const { name, code } = error as NodeJS.ErrnoException;
      logger.error({ requestId: response.get('X-Request-Id'), name, code, frames: framesOf(error as Error) }, 'failed');
    }
    // Express would print the error that it is handed, message and all.
    if (response.headersSent) return next(new Error('The answer broke off.'));
    const [status, code] = (expected && REPLIES[error.code]) || [500, 'exception'];
    const diagnostics = expected ? error.message : 'Forechart failed unexpectedly. Its log has the details.';
    const problem = expected && status !== 500 ? error.code : 'failed';
    const coding = [{ system: 'urn:forechart:error', code: problem }];
    const outcome: OperationOutcome = {
      resourceType: 'OperationOutcome',
      issue: [{ severity: 'error', code, details: { coding }, diagnostics }],
    };
    Object.assign(response.locals, { problem, log: { error: diagnostics } });
    if (status === 429 || status === 503)
      response.set('Retry-After', `${error instanceof TryLater ? error.seconds : 1}`);
    if (status === 401) response.set('WWW-Authenticate', 'Bearer');
    response.status(status).type('application/fhir+json').json(outcome);
  };
}
