// Lets a user in by a JWT from an OpenID Connect issuer, or by a session of the app.

import type { NextFunction, Request, Response } from 'express';
import { decodeJwt, type JWTPayload, jwtVerify } from 'jose';
import { ForechartError } from '../../platform/errors.js';
import { isClientAudience, type Role, type UserIssuerConfig } from '../../platform/users-config.js';
import type { Dependencies } from '../dependencies.js';
import { holdsSession, Sessions } from '../smart/sessions.js';
import { claimedRoles, personOf, rolesOf, type SignedInUser } from './claims.js';
import { issuerKeys } from './issuer-keys.js';
import { ALGORITHMS, audiencesOf, bearerToken, CLOCK_SKEW_SECONDS, refusalFor, refuse } from './jwt.js';

export type UserResponse = Response<unknown, { user: SignedInUser }>;
type Middleware = (request: Request<object>, response: UserResponse, next: NextFunction) => void | Promise<void>;

/** Lets through only a user of a configured issuer or EHR, as `response.locals.user`. */
export function signedIn(dependencies: Dependencies): Middleware {
  const { config, clock } = dependencies;
  const sessions = new Sessions(dependencies);
  const issuers = new Map(
    config.users.map((entry) => [entry.issuer, { ...entry, keys: issuerKeys(entry, config.deadlineMs) }]),
  );

  async function verify(token: string): Promise<[UserIssuerConfig, JWTPayload]> {
    try {
      const entry = issuers.get(decodeJwt(token).iss ?? '');
      if (!entry) throw refuse('its issuer is not one of the config\'s "users"');
      const { payload } = await jwtVerify(token, entry.keys, {
        algorithms: ALGORITHMS,
        audience: entry.audience,
        requiredClaims: ['exp', 'sub'],
        clockTolerance: CLOCK_SKEW_SECONDS,
        currentDate: new Date(clock()),
      });
      return [entry, payload];
    } catch (error) {
      throw refusalFor(error, 'the audience that the config gives its issuer');
    }
  }

  return async (request, response, next) => {
    if (issuers.size === 0 && config.smart.length === 0) {
      throw new ForechartError('forbidden', 'The worklist is closed. Add "users" to the config to let people sign in.');
    }
    if (holdsSession(request)) {
      response.locals.user = (await sessions.of(request)).user;
      return next();
    }
    const [entry, payload] = await verify(bearerToken(request, "a user's OpenID Connect token"));
    if (audiencesOf(payload).some((audience) => isClientAudience(audience, config.publicUrl))) {
      throw refuse("it is addressed like an EHR's client JWT");
    }
    const person = personOf(payload);
    response.locals.user = {
      issuer: entry.issuer,
      ...person,
      roles: rolesOf([person.subject], claimedRoles(payload, entry), entry),
      clients: entry.clients ?? [{ issuer: '' }],
    };
    next();
  };
}

/** Lets through a user with any of these roles. */
export function needs(...roles: Role[]): Middleware {
  return (_request, { locals }, next) => {
    if (roles.some((role) => locals.user.roles.includes(role))) return next();
    throw new ForechartError('missing-role', `This needs the role ${roles.join(' or ')}, which the config grants.`);
  };
}
