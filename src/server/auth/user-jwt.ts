// Signs a user in by a JWT from an OpenID Connect issuer.

import type { NextFunction, Request, Response } from 'express';
import { decodeJwt, type JWTPayload, jwtVerify } from 'jose';
import { ForechartError } from '../../platform/errors.js';
import { isClientAudience, type Role, ROLES, type UserIssuerConfig } from '../../platform/users-config.js';
import type { User } from '../../store/user.js';
import type { Dependencies } from '../dependencies.js';
import { issuerKeys } from './issuer-keys.js';
import { ALGORITHMS, audiencesOf, bearerToken, CLOCK_SKEW_SECONDS, refusalFor, refuse } from './jwt.js';

/** OpenID Connect's own limit. */
const MAX_SUBJECT_LENGTH = 255;

export interface SignedInUser extends User {
  readonly roles: readonly Role[];
}

export type UserResponse = Response<unknown, { user: SignedInUser }>;
type Middleware = (request: Request<object>, response: UserResponse, next: NextFunction) => void | Promise<void>;

/** A claim by its name, or else by a path such as `realm_access.roles`. */
function claimValues(payload: JWTPayload, name: string): unknown[] {
  const nested = (): unknown =>
    name.split('.').reduce<unknown>((value, key) => (value as Record<string, unknown> | undefined)?.[key], payload);
  return [payload[name] ?? nested()].flat();
}

function rolesOf(payload: JWTPayload, subject: string, { roles, rolesClaim }: UserIssuerConfig): Role[] {
  const claimed = claimValues(payload, rolesClaim);
  return ROLES.filter((role) => {
    const grant = roles[role];
    return grant && (grant.subjects.includes(subject) || grant.values.some((value) => claimed.includes(value)));
  });
}

/** Lets through only a user of a configured issuer, as `response.locals.user`. */
export function userJwt({ config, clock }: Dependencies): Middleware {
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
    if (issuers.size === 0) {
      throw new ForechartError('forbidden', 'The worklist is closed. Add "users" to the config to let people sign in.');
    }
    const [entry, payload] = await verify(bearerToken(request, "a user's OpenID Connect token"));
    if (audiencesOf(payload).some((audience) => isClientAudience(audience, config.publicUrl))) {
      throw refuse("it is addressed like an EHR's client JWT");
    }
    const { sub: subject, name } = payload;
    if (typeof subject !== 'string' || subject === '' || subject.length > MAX_SUBJECT_LENGTH) {
      throw refuse(`its "sub" is not a string of 1 to ${MAX_SUBJECT_LENGTH} characters`);
    }
    response.locals.user = {
      issuer: entry.issuer,
      subject,
      name: typeof name === 'string' ? name : undefined,
      roles: rolesOf(payload, subject, entry),
      clients: entry.clients ?? [{ issuer: '' }],
    };
    next();
  };
}

/** Lets through a user with any of these roles. */
export function needs(...roles: Role[]): Middleware {
  return (_request, { locals }, next) => {
    if (roles.some((role) => locals.user.roles.includes(role))) return next();
    throw new ForechartError('forbidden', `This needs the role ${roles.join(' or ')}, which the config grants.`);
  };
}
