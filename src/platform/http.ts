import { setTimeout as sleep } from 'node:timers/promises';
import { isUnder } from './urls.js';

export const MAX_BODY_BYTES = 50 * 1024 * 1024;
export const MAX_REDIRECTS = 5;
const MAX_ATTEMPTS = 5;
const FIRST_BACKOFF_MS = 50;
export const WORTH_RETRYING = new Set([429, 502, 503, 504]);
export const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export const OUT_OF_TIME = 'the server did not answer in time';

/** Why a read failed, as a clause that is fit for a card: it holds no URL, token or body. */
export class ReadFailure extends Error {
  constructor(
    message: string,
    /** The HTTP status, where the server answered with an error. */
    readonly status?: number,
  ) {
    super(message);
  }
}

export interface Remote {
  /** No request, redirected or not, goes anywhere but under this URL. */
  readonly base: URL;
  readonly headers: Readonly<Record<string, string>>;
  /** When to give up, by `performance.now()`. */
  readonly deadline: number;
  /** Aborted at the deadline, or once the answer is no longer wanted. */
  readonly signal: AbortSignal;
}

/** `Retry-After` is a number of seconds or a date. It gives 0 if it is neither. */
export function retryAfterMs(header: string | null | undefined): number {
  if (!header) return 0;
  return (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()) || 0;
}

async function readBytes(response: Response): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    if ((bytes += chunk.length) > MAX_BODY_BYTES) throw new ReadFailure('the server sent a page of more than 50 MB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function parseAnswer(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new ReadFailure('the server did not send JSON');
  }
}

function send(url: URL, { base, headers, signal }: Remote, body?: URLSearchParams): Promise<Response> {
  if (!isUnder(url, base)) throw new ReadFailure('the server pointed to an address outside its base URL');
  return fetch(url, { method: body ? 'POST' : 'GET', body, headers, signal, redirect: 'manual' });
}

async function follow(start: URL, remote: Remote): Promise<Uint8Array> {
  const { deadline, signal } = remote;
  let url = start;
  for (let attempt = 1, redirects = 0; ;) {
    const response = await send(url, remote);
    if (response.ok) return readBytes(response);
    await response.body?.cancel();

    const location = response.headers.get('location');
    if (REDIRECTS.has(response.status) && location && redirects++ < MAX_REDIRECTS) {
      url = new URL(location, url);
      continue;
    }
    const wait = Math.max(retryAfterMs(response.headers.get('retry-after')), FIRST_BACKOFF_MS * 2 ** (attempt - 1));
    if (!WORTH_RETRYING.has(response.status) || attempt++ === MAX_ATTEMPTS || performance.now() + wait > deadline) {
      throw new ReadFailure(`the server answered ${response.status}`, response.status);
    }
    await sleep(wait, undefined, { signal });
  }
}

async function withReadFailures<T>(remote: Remote, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ReadFailure) throw error;
    throw new ReadFailure(remote.signal.aborted ? OUT_OF_TIME : 'the connection failed');
  }
}

/** GETs a document, through redirects and throttling. Every way to fail is a `ReadFailure`. */
export function getBytes(url: URL, remote: Remote): Promise<Uint8Array> {
  return withReadFailures(remote, () => follow(url, remote));
}

export async function getJson(url: URL, remote: Remote): Promise<unknown> {
  return parseAnswer(await getBytes(url, remote));
}

/** POSTs a form, once and through no redirect, since it may hold a secret or a code that works once. */
export function postForm(url: URL, form: URLSearchParams, remote: Remote): Promise<{ status: number; body: unknown }> {
  return withReadFailures(remote, async () => {
    const response = await send(url, remote, form);
    const body = readBytes(response).then(parseAnswer);
    return { status: response.status, body: await (response.ok ? body : body.catch(() => undefined)) };
  });
}
