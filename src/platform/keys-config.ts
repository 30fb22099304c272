// The config's ways to name a signer's public keys.

import { z } from 'zod';
import { isSecureUrl } from './urls.js';

export const secureUrl = z.string().refine(isSecureUrl, 'must be an https URL, or an http URL on loopback');

const publicKey = z
  .looseObject({ kty: z.enum(['EC', 'RSA', 'OKP']) })
  .refine((key) => !('d' in key), 'is a private key; give only the public one');

export const keySources = {
  jwks: z.looseObject({ keys: z.array(publicKey).min(1) }).optional(),
  jwksUri: secureUrl.optional(),
};

export function hasDistinctIssuers(entries: readonly { issuer: string }[]): boolean {
  return new Set(entries.map(({ issuer }) => issuer)).size === entries.length;
}
