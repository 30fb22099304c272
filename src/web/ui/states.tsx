// What stands in for content that is loading, missing or refused.

import type { ComponentChildren, VNode } from 'preact';
import type { Problem } from '../../views/app/api.js';
import type { Loaded } from './hooks.js';
import { Failure } from './http.js';

/** Trying again does not help with these. */
const FINAL: Partial<Record<Problem, string>> = {
  'missing-role': 'You do not have access to this page',
  forbidden: 'You do not have access to this',
  'no-patient': 'No patient is open',
  'wrong-patient': 'This belongs to another patient',
  'not-clinician': 'Forechart is for clinicians and staff',
  'not-found': 'Not found',
  'invalid-input': 'That did not work',
  'unknown-issuer': 'Forechart does not know this EHR',
  'wrong-state': 'The sign-in could not be verified',
  'sign-in-failed': 'The sign-in failed',
  'session-expired': 'Your session has ended',
};

export function Loading({ what }: { what: string }): VNode {
  return (
    <div class="state" role="status">
      <span class="spinner" aria-hidden="true" />
      <p>{what}…</p>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="state">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failed({ error, retry }: { error: Error; retry?: () => void }): VNode {
  const final = error instanceof Failure ? FINAL[error.problem] : undefined;
  return (
    <div class="state failed" role="alert">
      <strong>{final ?? 'This could not be loaded'}</strong>
      <p>{error.message}</p>
      {retry && !final && <button onClick={retry}>Try again</button>}
    </div>
  );
}

/** Why the last action failed, if it did. */
export function Refusal({ error }: { error?: Error }): VNode | null {
  return error ? (
    <p class="notice bad" role="alert">
      {error.message}
    </p>
  ) : null;
}

interface AwaitProps<T> {
  readonly loaded: Loaded<T>;
  readonly what: string;
  readonly children: (data: T) => ComponentChildren;
}

export function Await<T>({ loaded: { data, error, reload }, what, children }: AwaitProps<T>): VNode {
  if (error) return <Failed error={error} retry={reload} />;
  return data === undefined ? <Loading what={what} /> : <>{children(data)}</>;
}
