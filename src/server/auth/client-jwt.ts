// https://cds-hooks.hl7.org/#trusting-cds-clients

import type { NextFunction, Request, Response } from 'express';
import {
  createLocalJWKSet,
  decodeJwt,
  decodeProtectedHeader,
  type JWTPayload,
  jwtVerify,
  type JWTVerifyGetKey,
} from 'jose';
import type { ClientConfig } from '../../platform/config.js';
import { clientId } from '../../store/user.js';
import type { Dependencies, Locals } from '../dependencies.js';
import { ALGORITHMS, audiencesOf, bearerToken, CLOCK_SKEW_SECONDS, refusalFor, refuse, remoteKeys } from './jwt.js';

/** Bounds how long a used token must be remembered. Epic's live 15 minutes. */
const MAX_AGE_SECONDS = 3600;

function keysOf({ jwks, jwksUri }: ClientConfig, timeoutDuration: number): JWTVerifyGetKey {
  if (jwks) return createLocalJWKSet(jwks);
  return remoteKeys(
    new URL(jwksUri!),
    { timeoutDuration },
    () => "The client's key set could not be fetched from its jwksUri.",
  );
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
      if (config.users.some(({ audience }) => audiencesOf(payload).includes(audience)))
        throw refuse("it is a user's token");
      return [client, payload];
    } catch (error) {
      throw refusalFor(error, "the config's publicUrl followed by the path that was called");
    }
  }

  return async (request, response, next) => {
    const token = bearerToken(request, 'a client JWT');
    const now = clock();
    const audience = [request.path, request.originalUrl].map((path) => `${config.publicUrl}${path}`);
    const [{ issuer, tenants, fhirServers }, { jti, iat, exp, tenant }] = await verify(token, audience, now);

    if (tenant !== undefined && typeof tenant !== 'string') throw refuse('its "tenant" is no string');
    if (tenants && !tenants.includes(tenant ?? '')) throw refuse("its tenant is not one of the client's");
    if (typeof jti !== 'string' || jti === '') throw refuse('its "jti" is no string');
    const usableUntil = (Math.min(exp!, iat! + MAX_AGE_SECONDS) + CLOCK_SKEW_SECONDS + 1) * 1000;
    if (!(await store.useToken(issuer, jti, usableUntil, now))) throw refuse('its "jti" was used before');

    response.locals.caller = { id: clientId(issuer, tenant), issuer, fhirServers };
    next();
  };
}
