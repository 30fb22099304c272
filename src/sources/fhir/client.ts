import { setMaxListeners } from 'node:events';
import { getBytes, ReadFailure, type Remote } from '../../platform/http.js';
import { withoutTrailingSlash } from '../../platform/urls.js';

/**
 * Reads from one FHIR server for one request. The token lives no longer than this object. Its time runs only while it
 * waits for the server, so a busy Forechart never takes a chart for unreadable.
 */
export class FhirClient {
  readonly #remote: Omit<Remote, 'deadline'>;
  readonly #controller = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #deadline = 0;
  #underWay = 0;

  constructor(
    baseUrl: string,
    accessToken: string | undefined,
    private timeLeftMs: number,
  ) {
    const { signal } = this.#controller;
    setMaxListeners(0, signal);
    this.#remote = {
      base: new URL(`${withoutTrailingSlash(baseUrl)}/`),
      headers: { accept: 'application/fhir+json', ...(accessToken && { authorization: `Bearer ${accessToken}` }) },
      signal,
    };
  }

  /** `link` is absolute, or relative to the server's base URL. */
  async get(link: string): Promise<Uint8Array> {
    const url = URL.parse(link, this.#remote.base.href);
    if (!url) throw new ReadFailure('the server gave a link that is no URL');
    if (this.#underWay++ === 0) {
      this.#deadline = performance.now() + this.timeLeftMs;
      if (this.timeLeftMs > 0) this.#timer = setTimeout(() => this.close(), this.timeLeftMs);
      else this.close();
    }
    try {
      return await getBytes(url, { deadline: this.#deadline, ...this.#remote });
    } finally {
      if (--this.#underWay === 0) {
        clearTimeout(this.#timer);
        this.timeLeftMs = this.#deadline - performance.now();
      }
    }
  }

  /** Abandons what is still under way. */
  close(): void {
    clearTimeout(this.#timer);
    this.#controller.abort();
  }
}
