// The authorization code flow with PKCE, for SMART launches and OpenID Connect alike. A launch under way is sealed
// into the secret that the page keeps, so starting one stores nothing, and the page never learns the PKCE verifier.

import { hash } from 'node:crypto';
import type { JWTPayload } from 'jose';
import { ForechartError } from '../../platform/errors.js';
import { chartQueries } from '../../services/services.js';
import { targetOf } from '../../sources/fhir/elements.js';
import type * as Api from '../../views/app/api.js';
import { claimedRoles, personOf } from '../auth/claims.js';
import type { Dependencies } from '../dependencies.js';
import { isClinician } from '../hooks/request.js';
import { followLink } from './card-links.js';
import { findProvider, type Provider } from './providers.js';
import { chartScopes } from './scopes.js';
import { randomSecret, seal, unseal } from './seal.js';
import type { Content } from './sessions.js';
import { errorCodeOf, requestTokens, tokensOf, verifyIdToken } from './tokens.js';

const LAUNCH_MS = 10 * 60_000;

interface Pending {
  readonly provider: Content['provider'];
  readonly state: string;
  readonly verifier: string;
  readonly nonce: string;
  readonly redirectUri: string;
  readonly scope: string;
  readonly expiresAt: number;
}

async function scopesFor(
  provider: Provider,
  { launch, withPatient }: Api.LaunchRequest,
  { catalog }: Dependencies,
): Promise<string[]> {
  if (provider.kind === 'oidc') return ['openid', ...(provider.scopes ?? ['profile'])];
  if (launch === undefined && withPatient === false) return ['openid', 'fhirUser'];
  const { capabilities } = await provider.endpoints();
  const isStandalone = launch === undefined;
  const chart = provider.scopes ?? chartScopes(chartQueries(catalog().services.values()), capabilities, isStandalone);
  return ['openid', 'fhirUser', isStandalone ? 'launch/patient' : 'launch', ...chart];
}

export async function startLaunch(
  request: Api.LaunchRequest,
  redirectUri: string,
  dependencies: Dependencies,
): Promise<Api.Launch> {
  const { providers, store, clock } = dependencies;
  const { kind = 'smart', iss, launch, loginHint } = request;
  const provider = findProvider(providers, { kind, iss });
  if (!provider) {
    const key =
      kind === 'smart' ? 'an EHR in the config\'s "smart"' : 'an issuer with "signIn" in the config\'s "users"';
    throw new ForechartError('unknown-issuer', `The launch is not from ${key}.`);
  }
  const pending: Pending = {
    provider: { kind, iss: provider.iss },
    state: randomSecret(),
    verifier: randomSecret(),
    nonce: randomSecret(),
    redirectUri,
    scope: [...new Set(await scopesFor(provider, request, dependencies))].join(' '),
    expiresAt: clock() + LAUNCH_MS,
  };
  const url = new URL((await provider.endpoints()).authorize);
  const parameters = {
    response_type: 'code',
    client_id: provider.clientId,
    redirect_uri: redirectUri,
    scope: pending.scope,
    state: pending.state,
    nonce: pending.nonce,
    code_challenge: hash('sha256', pending.verifier, 'base64url'),
    code_challenge_method: 'S256',
    login_hint: loginHint,
    ...(kind === 'smart' && { aud: provider.iss, launch }),
  };
  for (const [name, value] of Object.entries(parameters)) if (value !== undefined) url.searchParams.set(name, value);
  return { authorizeUrl: url.href, secret: await seal(pending, await store.sessions.launchKey()) };
}

/** As `Type/id`. The cards are for clinicians, and so is the page behind them. */
function clinicianOf({ fhirUser, profile }: JWTPayload): string {
  // SMART's first drafts called the claim `profile`.
  const claim = fhirUser ?? profile;
  const target = typeof claim === 'string' ? targetOf({ reference: claim }) : undefined;
  if (!target?.type)
    throw new ForechartError('sign-in-failed', 'The id_token has no "fhirUser". Let the app have that scope.');
  const reference = `${target.type}/${target.id}`;
  if (isClinician(reference)) return reference;
  throw new ForechartError(
    'not-clinician',
    'Forechart is for clinicians and staff, and the EHR signed in someone else.',
  );
}

async function redeem(
  { code, error, iss }: Api.CallbackRequest,
  pending: Pending,
  provider: Provider,
  { store, clock }: Dependencies,
): Promise<Omit<Content, 'endsAt'>> {
  if (error !== undefined || code === undefined) {
    throw new ForechartError('sign-in-failed', `The sign-in server did not let the app in${errorCodeOf(error)}.`);
  }
  // RFC 9207: a code must not go to another server than the one that gave it.
  const { issuer, namesItself } = await provider.endpoints();
  if (iss === undefined ? namesItself : iss !== issuer && iss !== provider.iss) {
    throw new ForechartError('sign-in-failed', 'The callback is not from the server at which this launch began.');
  }
  const now = clock();
  const grant = {
    grant_type: 'authorization_code',
    code,
    redirect_uri: pending.redirectUri,
    code_verifier: pending.verifier,
  };
  const reply = await requestTokens(provider, grant, now);
  const claims = await verifyIdToken(provider, reply.id_token, pending.nonce, clock());
  const person = {
    provider: pending.provider,
    ...personOf(claims),
    claimed: claimedRoles(claims, provider.grants),
    needsBanner: reply.need_patient_banner,
    fhirUser: provider.kind === 'smart' ? clinicianOf(claims) : undefined,
  };
  const patientId = reply.patient;
  if (provider.kind !== 'smart' || patientId === undefined) return person;

  const link = await followLink(store, reply.appContext, patientId, provider.clients);
  // A card's numbers are those of its own encounter, or of none.
  const encounterId = link ? link.encounterId : reply.encounter;
  return { ...person, patientId, encounterId, focus: link?.focus, tokens: tokensOf(reply, pending, now) };
}

/** Who has signed in, and for which patient. */
export async function finishLaunch(
  request: Api.CallbackRequest,
  dependencies: Dependencies,
): Promise<Omit<Content, 'endsAt'>> {
  const { providers, store, clock } = dependencies;
  const pending = await unseal<Pending>(request.secret, await store.sessions.launchKey());
  const provider = pending && findProvider(providers, pending.provider);
  const wrongState = (why: string): ForechartError =>
    new ForechartError('wrong-state', `This sign-in ${why}. Start again.`);
  if (!pending || !provider || pending.state !== request.state) throw wrongState('did not begin in this window');
  if (pending.expiresAt <= clock()) throw wrongState('took too long');
  // Kept a while longer, for a replica whose clock is behind.
  if (!(await store.sessions.spendState(pending.state, pending.expiresAt + LAUNCH_MS, clock())))
    throw wrongState('was used before');
  try {
    return await redeem(request, pending, provider, dependencies);
  } catch (error) {
    await store.sessions.forgetStateIfCrowded(pending.state);
    throw error;
  }
}
