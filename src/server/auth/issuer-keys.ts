// https://openid.net/specs/openid-connect-discovery-1_0.html#ProviderConfig

import { createLocalJWKSet, customFetch, type JWTVerifyGetKey } from 'jose';
import { z } from 'zod';
import { getJson, ReadFailure } from '../../platform/http.js';
import { withoutTrailingSlash } from '../../platform/urls.js';
import type { UserIssuerConfig } from '../../platform/users-config.js';
import { remoteKeys } from './jwt.js';

const discoverySchema = z.object({ issuer: z.string(), jwks_uri: z.url() });

/** The keys that an issuer signs users' tokens with. Discovery never leaves the issuer's origin. */
export function issuerKeys(
  { issuer, jwks, jwksUri }: Pick<UserIssuerConfig, 'issuer' | 'jwks' | 'jwksUri'>,
  timeoutMs: number,
): JWTVerifyGetKey {
  if (jwks) return createLocalJWKSet(jwks);
  const start = new URL(jwksUri ?? `${withoutTrailingSlash(issuer)}/.well-known/openid-configuration`);

  async function fetchKeys(_url: string, { signal }: { signal: AbortSignal }): Promise<Response> {
    const base = new URL(start.origin);
    const remote = { base, headers: { Accept: 'application/json' }, deadline: performance.now() + timeoutMs, signal };
    const document = await getJson(start, remote);
    if (jwksUri) return Response.json(document);
    const { data } = discoverySchema.safeParse(document);
    if (data?.issuer !== issuer) throw new ReadFailure('its discovery document names another issuer, or no jwks_uri');
    const keys = new URL(data.jwks_uri);
    if (keys.origin !== base.origin)
      throw new ReadFailure('it is on another host, so the config must give it as jwksUri');
    return Response.json(await getJson(keys, remote));
  }

  return remoteKeys(start, { timeoutDuration: timeoutMs, [customFetch]: fetchKeys }, (cause) => {
    const reason = cause instanceof ReadFailure ? cause.message : 'it is not a key set';
    return `The issuer's key set could not be fetched: ${reason}.`;
  });
}
