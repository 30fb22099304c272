// What the JWTs of EHRs and of users have in common.

import type { Request } from 'express';
import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, type RemoteJWKSetOptions } from 'jose';
import { ForechartError } from '../../platform/errors.js';

export const ALGORITHMS = ['ES256', 'ES384', 'ES512', 'RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512'];
export const CLOCK_SKEW_SECONDS = 60;
/** How soon an unknown `kid` may make us fetch the key set again. */
const KEY_REFRESH_COOLDOWN_MS = 2000;

export function bearerToken({ headers }: Request<object>, what: string): string {
  const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  if (!token) throw new ForechartError('unauthorized', `Send ${what} as "Authorization: Bearer <JWT>".`);
  return token;
}

export function refuse(reason: string): ForechartError {
  return new ForechartError('unauthorized', `The JWT was refused: ${reason}.`);
}

/** Why verification failed. `audience` says what the token should have been for. */
export function refusalFor(error: unknown, audience: string): ForechartError {
  if (error instanceof ForechartError) return error;
  if (error instanceof errors.JWTClaimValidationFailed && error.claim === 'aud')
    return refuse(`its "aud" is not ${audience}`);
  // Its message quotes the token's header.
  if (error instanceof errors.JOSENotSupported) return refuse('its header asks for something that is not supported');
  return refuse(error instanceof errors.JOSEError ? error.message : 'it is malformed');
}

export function audiencesOf({ aud }: JWTPayload): string[] {
  return [aud].flat().filter((value) => typeof value === 'string');
}

/** A cached key set. When it cannot be fetched, that is the server's failure and not the token's. */
export function remoteKeys(
  url: URL,
  options: RemoteJWKSetOptions,
  explain: (cause: unknown) => string,
): JWTVerifyGetKey {
  const remote = createRemoteJWKSet(url, { cooldownDuration: KEY_REFRESH_COOLDOWN_MS, ...options });
  return async (header, token) => {
    try {
      return await remote(header, token);
    } catch (cause) {
      if (cause instanceof errors.JWKSNoMatchingKey || cause instanceof errors.JWKSMultipleMatchingKeys) throw cause;
      throw new ForechartError('unavailable', explain(cause), { cause });
    }
  };
}
