// HTTP for an export, which lasts hours and moves gigabytes. It is built on `node:http`, since `fetch` takes a gzip
// stream that was cut short for a whole one.

import { type IncomingHttpHeaders, type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { pipeline, Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { ForechartError } from '../../platform/errors.js';
import { MAX_BODY_BYTES, MAX_REDIRECTS, REDIRECTS, retryAfterMs, WORTH_RETRYING } from '../../platform/http.js';
import { HOUR_MS } from '../../platform/time.js';
import { isSecureUrl } from '../../platform/urls.js';
import { outlookOf } from './outcomes.js';

const SILENCE_MS = 300_000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 60_000;
const PATIENCE_HOURS = 72;
/** A shorter wait is not worth a line. */
const TELL_FROM_MS = 4000;
const GUNZIP_CHUNK_BYTES = 2 ** 18;
const BROKEN_CONNECTION = /^(?:ECONN\w+|ETIMEDOUT|EPIPE|EAI_AGAIN|E(?:HOST|NET)UNREACH|HPE_\w+)$/;

export const RUN_AGAIN = 'Run the same command again to go on.';

/** A fault that may pass. Its message is a clause. */
export class Transient extends Error {}

export interface Call {
  /** What a message calls it, since a URL may hold a signature: "the status request". */
  readonly what: string;
  readonly url: URL;
  readonly method?: 'GET' | 'POST' | 'DELETE';
  readonly headers?: Readonly<Record<string, string>>;
  /** A function, since a client assertion works once. */
  readonly body?: () => string | Promise<string>;
  /** With `file`, a redirect is taken for a signed URL. */
  readonly token?: 'api' | 'file';
  readonly signal?: AbortSignal;
}

export interface Reply {
  readonly status: number;
  readonly url: URL;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

export interface Tokens {
  current(): Promise<string>;
  /** The server took this one for expired. */
  discard(token: string): void;
}

export interface Network {
  /** No request goes to any other. */
  readonly origins: readonly string[];
  readonly retries: number;
  readonly tell: (line: string) => void;
  readonly tokens?: Tokens;
}

/** The bytes of a body. Object stores serve gzip with and without saying so, so its first bytes decide. */
async function* decoded(response: IncomingMessage): AsyncGenerator<Buffer> {
  const chunks = response[Symbol.asyncIterator]() as AsyncIterableIterator<Buffer>;
  try {
    const first = await chunks.next();
    if (first.done) return;
    const all = (async function* () {
      yield first.value;
      yield* chunks;
    })();
    const isGzip = first.value[0] === 0x1f;
    yield* isGzip ? pipeline(Readable.from(all), createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES }), () => {}) : all;
  } catch {
    throw new Transient('the answer was cut short or damaged');
  }
}

async function textOf(body: AsyncIterable<Buffer>, what: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw new ForechartError('too-large', `The answer to ${what} is over 50 MB.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function checkOrigin({ origins }: Network, url: URL, what: string): void {
  if (!isSecureUrl(url.href) || url.username || url.password) {
    const place = `${url.protocol}//${url.host}`;
    throw new ForechartError('forbidden', `The server sends ${what} to ${place}, which is no plain https address.`);
  }
  if (origins.includes(url.origin)) return;
  const advice = `If you trust it, run the command again with --allow-origin ${url.origin}`;
  throw new ForechartError('forbidden', `The server sends ${what} to another origin, ${url.origin}. ${advice}`);
}

async function send(network: Network, call: Call, url: URL, token: string | undefined): Promise<IncomingMessage> {
  const { what, method, signal } = call;
  checkOrigin(network, url, what);
  const body = await call.body?.();
  const headers = {
    accept: 'application/json',
    'accept-encoding': 'gzip',
    'user-agent': 'forechart',
    ...call.headers,
    ...(token && { authorization: `Bearer ${token}` }),
  };
  return new Promise((resolve, reject) => {
    const open = url.protocol === 'https:' ? httpsRequest : httpRequest;
    const request = open(url, { method, headers, signal, timeout: SILENCE_MS }, resolve);
    request.on('timeout', () => request.destroy(Object.assign(new Error(), { code: 'ETIMEDOUT' })));
    request.on('error', ({ code = 'no code' }: NodeJS.ErrnoException) => {
      const clause = `the connection to ${url.origin} failed (${code})`;
      const advice = /CERT|SIGNATURE/.test(code) ? ' Name your own certificate authority in NODE_EXTRA_CA_CERTS.' : '';
      if (BROKEN_CONNECTION.test(code)) reject(new Transient(clause));
      else reject(new ForechartError('unavailable', `In ${what}, ${clause}.${advice}`));
    });
    request.end(body);
  });
}

/** The token never follows a redirect to another origin, and a body follows none. */
async function follow(network: Network, call: Call, token?: string): Promise<{ response: IncomingMessage; url: URL }> {
  let { url } = call;
  for (let hops = 0; ; hops++) {
    const mayHaveToken = url.origin === call.url.origin;
    const isSigned = hops > 0 && call.token === 'file';
    let response = await send(network, call, url, mayHaveToken && !isSigned ? token : undefined);
    if (response.statusCode === 401 && token && mayHaveToken && isSigned) {
      response.destroy();
      response = await send(network, call, url, token);
    }
    const next = response.headers.location && URL.parse(response.headers.location, url.href);
    if (!REDIRECTS.has(response.statusCode!) || !next || call.body || hops === MAX_REDIRECTS) return { response, url };
    response.destroy();
    url = next;
  }
}

/** Waits longer each time, or as long as the server asks. */
export function pauses(
  { tell }: Network,
  what: string,
): (why: string, reply?: Reply, signal?: AbortSignal) => Promise<void> {
  const deadline = performance.now() + PATIENCE_HOURS * HOUR_MS;
  let backoff = FIRST_PAUSE_MS;
  return async (why, reply, signal) => {
    const asked = retryAfterMs(reply?.headers['retry-after']);
    const wait = asked > 0 ? Math.max(asked, FIRST_PAUSE_MS) : backoff;
    backoff = Math.min(2 * backoff, LONGEST_PAUSE_MS);
    if (performance.now() + wait > deadline) {
      throw new ForechartError('unavailable', `The wait for ${what} would pass ${PATIENCE_HOURS} hours. ${RUN_AGAIN}`);
    }
    if (wait >= TELL_FROM_MS) tell(`Waiting ${Math.round(wait / 1000)} s: ${why}.`);
    await sleep(wait, undefined, { signal });
  };
}

function mayPass({ status, text }: Reply): boolean {
  return status === 408 || WORTH_RETRYING.has(status) || (status === 500 && outlookOf(text) !== 'lasting');
}

/**
 * Makes a call through redirects, throttling, passing faults and an expired token, and gives the last reply.
 * `consume` takes the body of a 200 in place of `text`. It runs again if it throws a `Transient`.
 */
export async function request(
  network: Network,
  call: Call,
  consume?: (body: AsyncIterable<Buffer>) => Promise<void>,
): Promise<Reply> {
  const { what, signal } = call;
  const pause = pauses(network, what);
  let renewed = false;
  for (let failures = 0; ;) {
    const token = call.token && (await network.tokens?.current());
    let response: IncomingMessage | undefined;
    let reply: Reply | undefined;
    let fault: string;
    try {
      let url;
      ({ response, url } = await follow(network, call, token));
      const status = response.statusCode!;
      const isConsumed = consume && status === 200;
      if (isConsumed) await consume(decoded(response));
      reply = { status, url, headers: response.headers, text: isConsumed ? '' : await textOf(decoded(response), what) };
      if (status === 401 && token && !renewed) {
        network.tokens!.discard(token);
        renewed = true;
        continue;
      }
      if (!mayPass(reply)) return reply;
      fault = `the server answered ${status}`;
    } catch (error) {
      if (!(error instanceof Transient)) throw error;
      fault = error.message;
    } finally {
      response?.destroy();
    }
    signal?.throwIfAborted();
    // Throttling is no fault. Oracle Health answers so for as long as the client has another export running.
    if (reply?.status !== 429 && failures++ >= network.retries) {
      // It did not pass, so it is the server's answer. Otherwise every later run would poll the same failed job.
      if (reply?.status === 500 && outlookOf(reply.text) === 'doubtful') return reply;
      throw new ForechartError('unavailable', `Gave up on ${what}: ${fault}. ${RUN_AGAIN}`);
    }
    renewed = false;
    await pause(`in ${what}, ${fault}`, reply, signal);
  }
}
