import type { Outcome, Problem } from '../../views/app/api.js';

/** A failure with a message that is fit to show. */
export class Failure extends Error {
  constructor(
    readonly problem: Problem,
    message: string,
  ) {
    super(message);
  }
}

export type Query = Readonly<Record<string, string | number | undefined>>;

export interface Call {
  readonly query?: Query;
  /** Makes it a POST. A file is sent as it is, and anything else as JSON. */
  readonly body?: object;
  readonly token?: string;
  readonly signal?: AbortSignal;
}

/** `path` is relative to the page, so that it holds behind any prefix. An empty parameter is left out. */
export async function send(path: string, { query = {}, body, token, signal }: Call = {}): Promise<Response> {
  const url = new URL(path, location.href);
  for (const [name, value = ''] of Object.entries(query)) if (value !== '') url.searchParams.set(name, String(value));
  const response = await fetch(url, {
    signal,
    method: body ? 'POST' : 'GET',
    body: body instanceof Blob ? body : JSON.stringify(body),
    headers: {
      ...(body && { 'Content-Type': 'application/json' }),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
  }).catch(() => {
    throw new Failure('unavailable', 'Forechart cannot be reached. Check the connection, and try again.');
  });
  if (response.ok) return response;
  // A proxy's error page is no OperationOutcome.
  const issue = ((await response.json().catch(() => ({}))) as Partial<Outcome>).issue?.[0];
  throw issue
    ? new Failure(issue.details.coding[0].code, issue.diagnostics)
    : new Failure('unavailable', `The server answered ${response.status}.`);
}

export async function request<T>(path: string, call?: Call): Promise<T> {
  return (await (await send(path, call)).json()) as T;
}
