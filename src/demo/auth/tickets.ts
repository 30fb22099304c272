import type { Clock } from '../../platform/time.js';
import { randomSecret } from '../../server/smart/seal.js';

const MAX_TICKETS = 5000;

/** Values that are kept for a time under a secret. Beyond the limit, the oldest goes. */
export class Tickets<T> {
  readonly #kept = new Map<string, { value: T; expiresAt: number }>();

  constructor(private readonly clock: Clock) {}

  issue(value: T, seconds: number, secret = randomSecret()): string {
    if (this.#kept.size >= MAX_TICKETS) this.#kept.delete(this.#kept.keys().next().value!);
    this.#kept.set(secret, { value, expiresAt: this.clock() + seconds * 1000 });
    return secret;
  }

  read(secret = ''): T | undefined {
    const kept = this.#kept.get(secret);
    return kept && kept.expiresAt > this.clock() ? kept.value : undefined;
  }

  /** Reads it for the last time. */
  spend(secret = ''): T | undefined {
    const value = this.read(secret);
    this.#kept.delete(secret);
    return value;
  }
}
