// Who a verified token says that its user is, and which roles the config gives them.

import type { JWTPayload } from 'jose';
import { type Role, ROLES, type UserIssuerConfig } from '../../platform/users-config.js';
import type { User } from '../../store/user.js';
import { refuse } from './jwt.js';

/** OpenID Connect's own limit. */
const MAX_SUBJECT_LENGTH = 255;

export type RoleGrants = Pick<UserIssuerConfig, 'roles' | 'rolesClaim'>;

export interface SignedInUser extends User {
  readonly roles: readonly Role[];
}

export function personOf({ sub: subject, name }: JWTPayload): Pick<User, 'subject' | 'name'> {
  if (typeof subject !== 'string' || subject === '' || subject.length > MAX_SUBJECT_LENGTH) {
    throw refuse(`its "sub" is not a string of 1 to ${MAX_SUBJECT_LENGTH} characters`);
  }
  return { subject, name: typeof name === 'string' ? name : undefined };
}

/** The values of the claim with that name, or else at a path such as `realm_access.roles`. */
export function claimedRoles(payload: JWTPayload, { rolesClaim }: RoleGrants): string[] {
  const nested = (): unknown =>
    rolesClaim
      .split('.')
      .reduce<unknown>((value, key) => (value as Record<string, unknown> | undefined)?.[key], payload);
  return [payload[rolesClaim] ?? nested()].flat().filter((value) => typeof value === 'string');
}

/** `names` are all that the user goes by: the subject, and perhaps a FHIR reference. */
export function rolesOf(names: readonly string[], claimed: readonly string[], { roles }: RoleGrants): Role[] {
  return ROLES.filter((role) => {
    const { subjects = [], values = [] } = roles[role] ?? {};
    return subjects.some((name) => names.includes(name)) || values.some((value) => claimed.includes(value));
  });
}
