// The config's `smart` and `app`: the EHRs that may launch the browser app, and the limits of its sessions.

import { z } from 'zod';
import { secureUrl } from './keys-config.js';
import { oauthClientSchema, origin } from './oauth-config.js';
import { canonicalUrl } from './urls.js';
import { checkDataOwner, roleGrants, type UserIssuerConfig } from './users-config.js';

const text = z.string().min(1);

const smartServerSchema = oauthClientSchema.safeExtend({
  /** The launch's `iss`. */
  fhirServer: secureUrl,
  /** The `iss` of its id_tokens, where discovery does not give it. */
  issuer: secureUrl.optional(),
  /** The CDS client that this EHR is. */
  client: text.optional(),
  tenant: text.optional(),
  frameAncestors: z.array(origin).default([]),
  rolesClaim: roleGrants.rolesClaim,
  roles: roleGrants.roles.default({}),
});

export type SmartConfig = z.output<typeof smartServerSchema>;

export const smartSchema = z.array(smartServerSchema).default([]);

export const appSchema = z
  .strictObject({
    idleMinutes: z.number().positive().max(1440).default(30),
    maxHours: z.number().positive().max(168).default(12),
    deadlineMs: z.int().min(50).max(120_000).default(15_000),
  })
  .prefault({});

/** Whose cards, findings and usage the users of this EHR may see. */
export function clientsOf({ client = '', tenant }: SmartConfig): [{ issuer: string; tenants?: string[] }] {
  return [tenant === undefined ? { issuer: client } : { issuer: client, tenants: [tenant] }];
}

/** The name under which its users are logged and own reviews. It is the config's, so no EHR can claim another's users. */
export function userIssuerOf({ issuer, fhirServer }: SmartConfig): string {
  return issuer ?? fhirServer;
}

interface Parts {
  readonly clients: readonly { readonly issuer: string; readonly tenants?: readonly string[] }[];
  readonly users: readonly UserIssuerConfig[];
  readonly smart: readonly SmartConfig[];
}

/** Checks `smart` against the rest of the config. */
export function checkSmart({ clients, users, smart }: Parts, context: z.RefinementCtx): void {
  const seenBy = new Map(users.map(({ issuer, clients }) => [issuer, JSON.stringify(clients ?? [{ issuer: '' }])]));
  const servers = new Set<string>();
  smart.forEach((entry, index) => {
    const fault = (key: string, message: string): void =>
      context.addIssue({ code: 'custom', message, path: ['smart', index, key] });
    const { fhirServer, client, tenant } = entry;
    if (servers.has(canonicalUrl(fhirServer))) fault('fhirServer', 'is named twice');
    servers.add(canonicalUrl(fhirServer));

    if (client !== undefined) checkDataOwner(client, clients, (message) => fault('client', message));
    else if (clients.length > 0) fault('client', 'must name the client that this EHR is');
    else if (tenant !== undefined) fault('tenant', 'needs a client');
    const tenants = clients.find(({ issuer }) => issuer === client)?.tenants;
    if (tenants && !tenants.includes(tenant ?? '')) fault('tenant', "must be one of the client's tenants");

    // An issuer's users share their reviews.
    const [issuer, seen] = [userIssuerOf(entry), JSON.stringify(clientsOf(entry))];
    if ((seenBy.get(issuer) ?? seen) !== seen) fault('issuer', "is also that of users who see another client's data");
    seenBy.set(issuer, seen);
  });
}
