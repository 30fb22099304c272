// https://cds-hooks.hl7.org/#trusting-cds-clients

import type { NextFunction, Request, Response } from 'express';
import {
  createLocalJWKSet,
  createRemoteJWKSet,
  decodeJwt,
  decodeProtectedHeader,
  errors,
  type JWTPayload,
  jwtVerify,
  type JWTVerifyGetKey,
} from 'jose';
import type { ClientConfig } from '../../platform/config.js';
import { ForechartError } from '../../platform/errors.js';
import type { Dependencies, Locals } from '../dependencies.js';

const ALGORITHMS = ['ES256', 'ES384', 'ES512', 'RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512'];
const CLOCK_SKEW_SECONDS = 60;
/** Bounds how long a used token must be remembered. Epic's live 15 minutes. */
const MAX_AGE_SECONDS = 3600;
/** How soon an unknown `kid` may make us fetch the key set again. */
const KEY_REFRESH_COOLDOWN_MS = 2000;

const refuse = (reason: string): ForechartError =>
  new ForechartError('unauthorized', `The JWT was refused: ${reason}.`);

function keysOf({ jwks, jwksUri }: ClientConfig, timeoutDuration: number): JWTVerifyGetKey {
  if (jwks) return createLocalJWKSet(jwks);
  const remote = createRemoteJWKSet(new URL(jwksUri!), { cooldownDuration: KEY_REFRESH_COOLDOWN_MS, timeoutDuration });
  return async (header, token) => {
    try {
      return await remote(header, token);
    } catch (cause) {
      if (cause instanceof errors.JWKSNoMatchingKey || cause instanceof errors.JWKSMultipleMatchingKeys) throw cause;
      throw new ForechartError('unavailable', "The client's key set could not be fetched from its jwksUri.", { cause });
    }
  };
}

/** Lets through only a fresh JWT that a configured client signed for the very URL that it calls. */
export function clientJwt({
  config,
  store,
  clock,
}: Dependencies): (request: Request, response: Response<unknown, Locals>, next: NextFunction) => Promise<void> {
  const clients = new Map(
    config.clients.map((client) => [client.issuer, { ...client, keys: keysOf(client, config.deadlineMs) }]),
  );

  async function verify(token: string, audience: string[], now: number): Promise<[ClientConfig, JWTPayload]> {
    try {
      // Both allowlists come before any key is fetched.
      const client = clients.get(decodeJwt(token).iss ?? '');
      if (!client) throw refuse('its issuer is not a configured client');
      const { jku } = decodeProtectedHeader(token);
      if (jku !== undefined && client.jwksUri !== undefined && jku !== client.jwksUri) {
        throw refuse("its jku is not the client's jwksUri");
      }
      const { payload } = await jwtVerify(token, client.keys, {
        algorithms: ALGORITHMS,
        audience,
        requiredClaims: ['exp', 'iat', 'jti'],
        maxTokenAge: MAX_AGE_SECONDS,
        clockTolerance: CLOCK_SKEW_SECONDS,
        currentDate: new Date(now),
      });
      return [client, payload];
    } catch (error) {
      if (error instanceof ForechartError) throw error;
      if (error instanceof errors.JWTClaimValidationFailed && error.claim === 'aud') {
        throw refuse('its "aud" is not the config\'s publicUrl followed by the path that was called');
      }
      throw refuse(error instanceof errors.JOSEError ? error.message : 'it is malformed');
    }
  }

  return async (request, response, next) => {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
    if (!token) throw new ForechartError('unauthorized', 'Send a client JWT as "Authorization: Bearer <JWT>".');
    const now = clock();
    const audience = [request.path, request.originalUrl].map((path) => `${config.publicUrl}${path}`);
    const [{ issuer, tenants, fhirServers }, { jti, iat, exp, tenant }] = await verify(token, audience, now);

    if (tenant !== undefined && typeof tenant !== 'string') throw refuse('its "tenant" is no string');
    if (tenants && !tenants.includes(tenant ?? '')) throw refuse("its tenant is not one of the client's");
    if (typeof jti !== 'string' || jti === '') throw refuse('its "jti" is no string');
    const usableUntil = (Math.min(exp!, iat! + MAX_AGE_SECONDS) + CLOCK_SKEW_SECONDS + 1) * 1000;
    if (!(await store.useToken(issuer, jti, usableUntil, now))) throw refuse('its "jti" was used before');

    response.locals.caller = { id: tenant === undefined ? issuer : `${issuer} ${tenant}`, fhirServers };
    next();
  };
}
