// What the config says of Forechart as an OAuth client, of an EHR or of an OpenID Connect issuer.

import { z } from 'zod';
import { ForechartError } from './errors.js';
import { secureUrl } from './keys-config.js';

const text = z.string().min(1);
export const secret = z.union([text, z.strictObject({ env: text })], 'must be a string, or { "env": "VARIABLE" }');

export const origin = secureUrl.transform((url) => new URL(url).origin);

export const oauthClientSchema = z
  .strictObject({
    /** What the sign-in page calls it. */
    name: text.optional(),
    clientId: text,
    clientSecret: secret.optional(),
    privateKey: secret.optional(),
    /** Where its endpoints may be, besides on its own origin. */
    origins: z.array(origin).default([]),
    /** They replace the usual ones. */
    scopes: z.array(z.string().regex(/^[!#-[\]-~]+$/, 'must be one scope')).optional(),
  })
  .refine(
    ({ clientSecret, privateKey }) => !(clientSecret && privateKey),
    'takes clientSecret or privateKey, not both',
  );

export type OAuthClientConfig = z.output<typeof oauthClientSchema>;

/** Only the server reads the environment, so the commands that share its config need none of its secrets. */
export function readSecret(value: z.output<typeof secret>, key: string): string {
  if (typeof value === 'string') return value;
  const found = process.env[value.env];
  if (!found) throw new ForechartError('invalid-config', `${key}: the environment variable ${value.env} is not set.`);
  return found;
}
