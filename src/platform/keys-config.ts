// The config's ways to name a signer's public keys.

import { createPublicKey } from 'node:crypto';
import { z } from 'zod';
import { isSecureUrl } from './urls.js';

export const secureUrl = z.string().refine(isSecureUrl, 'must be an https URL, or an http URL on loopback');

/** jose verifies with no shorter one. */
const MIN_RSA_BITS = 2048;

function isUsable(key: { kty: string }): boolean {
  try {
    const { modulusLength = Infinity } = createPublicKey({ key, format: 'jwk' }).asymmetricKeyDetails!;
    return modulusLength >= MIN_RSA_BITS;
  } catch {
    return false;
  }
}

const publicKey = z
  .looseObject({ kty: z.enum(['EC', 'RSA', 'OKP']) })
  .refine((key) => !('d' in key), 'is a private key; give only the public one')
  .refine(isUsable, `is not a whole public key, or is RSA of under ${MIN_RSA_BITS} bits`);

export const keySources = {
  jwks: z.looseObject({ keys: z.array(publicKey).min(1) }).optional(),
  jwksUri: secureUrl.optional(),
};

export function hasDistinctIssuers(entries: readonly { issuer: string }[]): boolean {
  return new Set(entries.map(({ issuer }) => issuer)).size === entries.length;
}
