// https://hl7.org/fhir/smart-app-launch/conformance.html and https://openid.net/specs/openid-connect-discovery-1_0.html

import type { JWTVerifyGetKey } from 'jose';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { getJson, ReadFailure, type Remote } from '../../platform/http.js';
import type { Clock } from '../../platform/time.js';
import { withoutTrailingSlash } from '../../platform/urls.js';
import type { UserIssuerConfig } from '../../platform/users-config.js';
import { issuerKeys } from '../auth/issuer-keys.js';

const KEEP_MS = 10 * 60_000;
/** Anyone can start a launch, so a server that is down is not asked again for each. */
const KEEP_FAILURE_MS = 2000;

export interface Endpoints {
  readonly authorize: string;
  readonly token: string;
  /** Of its id_tokens. */
  readonly issuer: string;
  readonly keys: JWTVerifyGetKey;
  readonly capabilities: readonly string[];
  readonly authMethods: readonly string[];
  /** It names itself in each callback (RFC 9207). */
  readonly namesItself: boolean;
}

/** What the config knows of a server. */
export interface Known extends Partial<Pick<UserIssuerConfig, 'issuer' | 'jwks' | 'jwksUri'>> {
  readonly kind: 'smart' | 'oidc';
  readonly iss: string;
  readonly origins: readonly string[];
}

const words = z.array(z.string()).catch([]);
const documentSchema = z.object({
  authorization_endpoint: z.string(),
  token_endpoint: z.string(),
  issuer: z.string().nullish(),
  jwks_uri: z.string().nullish(),
  capabilities: words,
  token_endpoint_auth_methods_supported: words,
  code_challenge_methods_supported: z.array(z.string()).nullish(),
  authorization_response_iss_parameter_supported: z.boolean().catch(false),
});

/** Keeps a request, and its redirects, to the origin of `url`. */
export function remoteAt(url: URL, timeoutMs: number, headers: Remote['headers'] = {}): Remote {
  return {
    base: new URL(url.origin),
    headers: { accept: 'application/json', ...headers },
    deadline: performance.now() + timeoutMs,
    signal: AbortSignal.timeout(timeoutMs),
  };
}

async function discover(known: Known, timeoutMs: number): Promise<Endpoints> {
  const { kind, iss, jwks } = known;
  const name = kind === 'smart' ? 'smart-configuration' : 'openid-configuration';
  const url = new URL(`${withoutTrailingSlash(iss)}/.well-known/${name}`);
  const { data } = documentSchema.safeParse(await getJson(url, remoteAt(url, timeoutMs)));
  if (!data) throw new ReadFailure(`its ${name} lacks the endpoints`);
  if (kind === 'oidc' && data.issuer !== iss) throw new ReadFailure(`its ${name} names another issuer`);
  if (data.code_challenge_methods_supported?.includes('S256') === false)
    throw new ReadFailure('it lacks PKCE with S256');

  function allowed(key: string, link: string): string {
    const target = URL.parse(link, iss);
    if (target && [url.origin, ...known.origins].includes(target.origin)) return target.href;
    throw new ReadFailure(`its ${key} is on an origin that the config's "origins" does not name`);
  }
  const issuer = known.issuer ?? data.issuer ?? iss;
  const jwksUri = known.jwksUri ?? (!jwks && data.jwks_uri ? allowed('jwks_uri', data.jwks_uri) : undefined);
  // With no keys named, they are looked up at the issuer.
  if (!jwks && !jwksUri && !known.issuer) allowed('issuer', issuer);
  return {
    authorize: allowed('authorization_endpoint', data.authorization_endpoint),
    token: allowed('token_endpoint', data.token_endpoint),
    issuer,
    keys: issuerKeys({ issuer, jwks, jwksUri }, timeoutMs),
    capabilities: data.capabilities,
    authMethods: data.token_endpoint_auth_methods_supported,
    namesItself: data.authorization_response_iss_parameter_supported,
  };
}

/** Finds a server's endpoints when they are first needed, and keeps them for a while. */
export function discovery(known: Known, timeoutMs: number, clock: Clock): () => Promise<Endpoints> {
  let kept: Promise<Endpoints> | undefined;
  let until = 0;
  return () => {
    if (kept && clock() < until) return kept;
    until = clock() + KEEP_MS;
    return (kept = discover(known, timeoutMs).catch((error: unknown) => {
      until = clock() + KEEP_FAILURE_MS;
      if (!(error instanceof ReadFailure)) throw error;
      throw new ForechartError('ehr-unavailable', `The sign-in server cannot be used: ${error.message}.`);
    }));
  };
}
