// The config's `users`: who may sign in to the worklist, as what, and to see whose data.

import { z } from 'zod';
import { hasDistinctIssuers, keySources } from './keys-config.js';
import { oauthClientSchema } from './oauth-config.js';
import { isSecureUrl } from './urls.js';

export const ROLES = ['coder', 'manager', 'reviewer', 'privacy-officer', 'analyst'] as const;
export type Role = (typeof ROLES)[number];

const text = z.string().min(1);
const grant = z.strictObject({ values: z.array(text).default([]), subjects: z.array(text).default([]) });

export const roleGrants = { rolesClaim: text.default('roles'), roles: z.partialRecord(z.enum(ROLES), grant) };

const userIssuerSchema = z
  .strictObject({
    issuer: text,
    audience: text,
    ...keySources,
    ...roleGrants,
    /** Lets these users sign in to the browser app. */
    signIn: oauthClientSchema.optional(),
    clients: z
      .array(z.strictObject({ issuer: text, tenants: z.array(text).min(1).optional() }))
      .min(1)
      .optional(),
  })
  .refine(({ jwks, jwksUri }) => !(jwks && jwksUri), 'takes jwks or jwksUri, not both')
  .refine(({ issuer, jwks, jwksUri }) => jwks ?? jwksUri ?? isSecureUrl(issuer), {
    path: ['issuer'],
    message: 'must be an https URL, or an http URL on loopback, for its keys to be discovered',
  })
  .refine(({ issuer, signIn }) => !signIn || isSecureUrl(issuer), {
    path: ['issuer'],
    message: 'must be an https URL, or an http URL on loopback, for signIn',
  });

export const usersSchema = z.array(userIssuerSchema).refine(hasDistinctIssuers, 'names an issuer twice').default([]);

export type UserIssuerConfig = z.output<typeof userIssuerSchema>;

/** Whether an EHR could address its JWT so. The audience is all that tells the two kinds of token apart. */
export function isClientAudience(audience: string, publicUrl: string | undefined): boolean {
  return publicUrl !== undefined && `${audience}/`.startsWith(`${publicUrl}/`);
}

interface Parts {
  readonly publicUrl?: string;
  readonly clients: readonly { readonly issuer: string }[];
  readonly users: readonly UserIssuerConfig[];
}

/** Checks the issuer of a client whose data someone is to see. */
export function checkDataOwner(issuer: string, clients: Parts['clients'], fault: (message: string) => void): void {
  const issuers = clients.map((client) => client.issuer);
  if (!issuers.includes(issuer)) fault('is not a configured client');
  // Data is stored under the issuer, a space and the tenant.
  if (issuers.some((other) => other.startsWith(`${issuer} `) || issuer.startsWith(`${other} `))) {
    fault("cannot be told from another client's tenant");
  }
}

/** Checks `users` against the rest of the config. */
export function checkUsers({ publicUrl, clients, users }: Parts, context: z.RefinementCtx): void {
  users.forEach(({ audience, clients: granted }, index) => {
    const fault = (message: string, ...path: (string | number)[]): void =>
      context.addIssue({ code: 'custom', message, path: ['users', index, ...path] });
    if (isClientAudience(audience, publicUrl)) {
      fault("must not be publicUrl or lie under it, as an EHR's JWT is addressed there", 'audience');
    }
    if (!granted && clients.length > 0) fault('must name the clients whose data these users may see', 'clients');
    granted?.forEach(({ issuer }, position) =>
      checkDataOwner(issuer, clients, (message) => fault(message, 'clients', position, 'issuer')),
    );
  });
}
