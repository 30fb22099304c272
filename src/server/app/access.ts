// The user's own way into the EHR.

import { ReadFailure } from '../../platform/http.js';
import type { Session, Sessions } from '../smart/sessions.js';

export interface Access {
  readonly baseUrl: string;
  readonly accessToken: string;
  readonly scope: string;
}

export const isTokenRefused = (error: unknown): boolean => error instanceof ReadFailure && error.status === 401;

/** Runs `read`, and once more with a new token if it failed because the server no longer takes this one. */
export async function withAccess<T>(
  session: Session,
  sessions: Sessions,
  read: (access: Access) => Promise<T>,
): Promise<T> {
  let current = await sessions.withLiveToken(session);
  for (let isRetry = false; ; isRetry = true) {
    const { access, scope } = current.content.tokens!;
    try {
      return await read({ baseUrl: current.provider.iss, accessToken: access, scope });
    } catch (error) {
      if (!isTokenRefused(error)) throw error;
    }
    current = await (isRetry ? sessions.expire(current) : sessions.renew(current));
  }
}
