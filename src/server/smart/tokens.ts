// The token endpoint: https://hl7.org/fhir/smart-app-launch/app-launch.html#obtain-access-token

import { type JWTPayload, jwtVerify } from 'jose';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { postForm, ReadFailure } from '../../platform/http.js';
import { FHIR_ID } from '../../sources/fhir/elements.js';
import { personOf } from '../auth/claims.js';
import { ALGORITHMS, audiencesOf, CLOCK_SKEW_SECONDS, refusalFor, refuse } from '../auth/jwt.js';
import { remoteAt } from './discovery.js';
import type { Provider } from './providers.js';

/** A token is replaced this long before it expires, so that it lasts through the reading of a chart. */
const RENEW_AHEAD_MS = 30_000;
const REFUSALS = [400, 401, 403];

const optional = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional()).optional();

const replySchema = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  token_type: z.string().regex(/^bearer$/i),
  expires_in: optional(z.coerce.number().min(0)),
  scope: z.string().nullish(),
  refresh_token: optional(z.string()),
  id_token: optional(z.string()),
  patient: optional(z.string().regex(FHIR_ID)),
  encounter: optional(z.string().regex(FHIR_ID)),
  appContext: z.string().optional().catch(undefined),
  need_patient_banner: z.union([z.boolean(), z.stringbool()]).catch(true),
});

export type TokenReply = z.output<typeof replySchema>;

export interface Tokens {
  readonly access: string;
  readonly refresh?: string;
  readonly scope: string;
  /** Both are missing when the server did not say how long the access token lasts. */
  readonly renewAt?: number;
  readonly expiresAt?: number;
}

/** A reply that leaves out the scope or the refresh token leaves them as they were. */
export function tokensOf(reply: TokenReply, before: Pick<Tokens, 'scope' | 'refresh'>, now: number): Tokens {
  const lifeMs = reply.expires_in === undefined ? undefined : reply.expires_in * 1000;
  return {
    access: reply.access_token,
    refresh: reply.refresh_token ?? before.refresh,
    scope: reply.scope ?? before.scope,
    ...(lifeMs !== undefined && {
      expiresAt: now + lifeMs,
      renewAt: now + lifeMs - Math.min(RENEW_AHEAD_MS, lifeMs / 2),
    }),
  };
}

/** OAuth's error code, if it is one that it defines. Anything else is a stranger's text, and is not repeated. */
export function errorCodeOf(error: unknown): string {
  const known =
    /^(?:invalid_(?:request|client|grant|scope)|unauthorized_client|unsupported_(?:grant|response)_type|access_denied|server_error|temporarily_unavailable|(?:login|consent|interaction)_required)$/;
  return typeof error === 'string' && known.test(error) ? ` (${error})` : '';
}

/** @throws `sign-in-failed` if the server refuses the grant, and `ehr-unavailable` if it gives no verdict. */
export async function requestTokens(
  provider: Provider,
  grant: Record<string, string>,
  now: number,
): Promise<TokenReply> {
  const { token, authMethods } = await provider.endpoints();
  const { form, headers } = await provider.credentials.prove(token, authMethods, now);
  const url = new URL(token);
  try {
    const remote = remoteAt(url, provider.timeoutMs, headers);
    const { status, body } = await postForm(url, new URLSearchParams({ ...grant, ...form }), remote);
    if (REFUSALS.includes(status)) {
      const code = errorCodeOf((body as { error?: unknown } | undefined)?.error);
      throw new ForechartError('sign-in-failed', `The sign-in server refused to give a token${code}.`);
    }
    if (status !== 200) throw new ReadFailure(`the server answered ${status}`);
    const { data, error } = replySchema.safeParse(body);
    if (!data) throw new ReadFailure(`its answer has no valid "${String(error.issues[0]?.path[0] ?? 'access_token')}"`);
    return data;
  } catch (error) {
    if (!(error instanceof ReadFailure)) throw error;
    throw new ForechartError('ehr-unavailable', `The sign-in server gave no token: ${error.message}.`);
  }
}

/** https://openid.net/specs/openid-connect-core-1_0.html#IDTokenValidation */
export async function verifyIdToken(
  provider: Provider,
  idToken: string | undefined,
  nonce: string,
  now: number,
): Promise<JWTPayload> {
  if (idToken === undefined) {
    const advice = 'Let the app have the scope "openid", and at an EHR also "fhirUser"';
    throw new ForechartError('sign-in-failed', `The sign-in server sent no id_token. ${advice}.`);
  }
  const { issuer, keys } = await provider.endpoints();
  const { clientId } = provider;
  try {
    const { payload } = await jwtVerify(idToken, keys, {
      algorithms: ALGORITHMS,
      issuer,
      audience: clientId,
      requiredClaims: ['exp', 'iat', 'sub'],
      clockTolerance: CLOCK_SKEW_SECONDS,
      currentDate: new Date(now),
    });
    const party = payload.azp ?? (audiencesOf(payload).length === 1 ? clientId : undefined);
    if (party !== clientId) throw refuse('it was issued to another client');
    // SMART does not oblige an EHR to return the nonce. PKCE binds the code to this launch all the same.
    const mayLackNonce = provider.kind === 'smart' && payload.nonce === undefined;
    if (!mayLackNonce && payload.nonce !== nonce) throw refuse('its "nonce" is not that of this launch');
    personOf(payload);
    return payload;
  } catch (error) {
    const { code, message } = refusalFor(error, 'the clientId');
    throw new ForechartError(
      code === 'unavailable' ? 'ehr-unavailable' : 'sign-in-failed',
      message.replace('JWT', 'id_token'),
    );
  }
}
