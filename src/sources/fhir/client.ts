import { setMaxListeners } from 'node:events';
import { getBytes, ReadFailure, type Remote } from '../../platform/http.js';
import { withoutTrailingSlash } from '../../platform/urls.js';

/** Reads from one FHIR server for one request. The token lives no longer than this object. */
export class FhirClient {
  readonly #remote: Remote;
  readonly #controller = new AbortController();
  readonly #timer: NodeJS.Timeout;
  /** The HTTP statuses of the reads that failed. */
  readonly failures = new Set<number>();

  constructor(baseUrl: string, accessToken: string | undefined, deadlineMs: number) {
    const { signal } = this.#controller;
    setMaxListeners(0, signal);
    this.#timer = setTimeout(() => this.close(), deadlineMs);
    this.#remote = {
      base: new URL(`${withoutTrailingSlash(baseUrl)}/`),
      headers: { accept: 'application/fhir+json', ...(accessToken && { authorization: `Bearer ${accessToken}` }) },
      deadline: performance.now() + deadlineMs,
      signal,
    };
  }

  /** `link` is absolute, or relative to the server's base URL. */
  async get(link: string): Promise<Uint8Array> {
    const url = URL.parse(link, this.#remote.base.href);
    if (!url) throw new ReadFailure('the server gave a link that is no URL');
    try {
      return await getBytes(url, this.#remote);
    } catch (error) {
      if (error instanceof ReadFailure && error.status) this.failures.add(error.status);
      throw error;
    }
  }

  /** Abandons what is still under way. */
  close(): void {
    clearTimeout(this.#timer);
    this.#controller.abort();
  }
}
