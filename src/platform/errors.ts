/** Stable names for what went wrong. The server turns them into HTTP statuses, and the command line into exit codes. */
export type ErrorCode =
  | 'invalid-input'
  | 'invalid-config'
  | 'invalid-bundle'
  | 'cannot-train'
  | 'unauthorized'
  | 'forbidden'
  | 'not-found'
  | 'conflict'
  | 'too-large'
  | 'unsupported-media-type'
  | 'chart-unavailable'
  | 'unavailable'
  | 'overloaded'
  | 'rate-limited'
  | 'app-closed'
  | 'not-built'
  | 'unknown-issuer'
  | 'wrong-state'
  | 'sign-in-failed'
  | 'session-expired'
  | 'missing-role'
  | 'not-clinician'
  | 'no-patient'
  | 'wrong-patient'
  | 'ehr-unavailable';

/** A failure that the user can act on. The message says what to do next and holds no token or patient data. */
export class ForechartError extends Error {
  override readonly name = 'ForechartError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
