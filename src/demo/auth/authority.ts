// What the sample EHR has granted: launches, codes and tokens.

import { generateKeyPairSync, hash, type KeyObject } from 'node:crypto';
import { SignJWT } from 'jose';
import type { Clock } from '../../platform/time.js';
import type { DemoLaunchRequest } from '../../views/app/api.js';
import { Tickets } from './tickets.js';
import type { SampleUser } from './users.js';

export const CLIENT_ID = 'forechart';
export const SIGNING = { alg: 'RS256', kid: 'sample' } as const;

const LAUNCH_SECONDS = 300;
const CODE_SECONDS = 60;
const REFRESH_SECONDS = 12 * 3600;
const ID_TOKEN_SECONDS = 300;

/** Who is launching an app, and for whom. */
export interface LaunchContext extends Partial<Omit<DemoLaunchRequest, 'user' | 'crossSite'>> {
  readonly user: SampleUser;
}

export interface Grant extends LaunchContext {
  readonly scopes: readonly string[];
}

/** What a code's redemption must match. */
interface Authorization {
  readonly grant: Grant;
  readonly redirectUri: string;
  readonly challenge: string;
  readonly nonce?: string;
}

export interface AuthorityOptions {
  /** How long an access token lasts. An hour by default. */
  readonly tokenSeconds?: number;
  readonly clock?: Clock;
}

export class Authority {
  readonly keys: { privateKey: KeyObject; publicKey: KeyObject } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  readonly launches: Tickets<LaunchContext>;
  readonly accessTokens: Tickets<Grant>;
  readonly #codes: Tickets<Authorization>;
  readonly #refreshTokens: Tickets<Grant>;
  readonly #clock: Clock;
  readonly #tokenSeconds: number;

  constructor(
    readonly issuer: string,
    readonly fhirUrl: string,
    { tokenSeconds = 3600, clock = Date.now }: AuthorityOptions,
  ) {
    this.#clock = clock;
    this.#tokenSeconds = tokenSeconds;
    this.launches = new Tickets(clock);
    this.accessTokens = new Tickets(clock);
    this.#codes = new Tickets(clock);
    this.#refreshTokens = new Tickets(clock);
  }

  /** Gives the `launch` parameter. */
  launch(context: LaunchContext): string {
    return this.launches.issue(context, LAUNCH_SECONDS);
  }

  /** Gives the code. */
  authorize(authorization: Authorization): string {
    return this.#codes.issue(authorization, CODE_SECONDS);
  }

  /** The token response, or nothing if the grant is not valid. Codes and refresh tokens work once. */
  async redeem(form: Readonly<Partial<Record<string, string>>>): Promise<object | undefined> {
    if (form.grant_type === 'refresh_token') {
      const grant = this.#refreshTokens.spend(form.refresh_token);
      return grant && this.tokensFor(grant);
    }
    const given = this.#codes.spend(form.code);
    const challenge = hash('sha256', form.code_verifier ?? '', 'base64url');
    if (!given || given.redirectUri !== form.redirect_uri || given.challenge !== challenge) return undefined;
    const { grant } = given;
    return {
      ...this.tokensFor(grant),
      id_token: grant.scopes.includes('openid') ? await this.#idToken(given) : undefined,
      encounter: grant.encounterId,
      appContext: grant.appContext,
    };
  }

  tokensFor(grant: Grant): object {
    const { scopes, patientId, tokenSeconds = this.#tokenSeconds, refresh = true } = grant;
    const renews = refresh && scopes.some((scope) => /^(?:on|off)line_access$/.test(scope));
    return {
      access_token: this.accessTokens.issue(grant, tokenSeconds),
      token_type: 'Bearer',
      expires_in: tokenSeconds,
      scope: scopes.join(' '),
      refresh_token: renews ? this.#refreshTokens.issue(grant, REFRESH_SECONDS) : undefined,
      patient: patientId,
    };
  }

  #idToken({ grant: { user, scopes }, nonce }: Authorization): Promise<string> {
    const iat = Math.floor(this.#clock() / 1000);
    const fhirUser = scopes.includes('fhirUser') ? `${this.fhirUrl}/Practitioner/${user.id}` : undefined;
    const claims = { iss: this.issuer, aud: CLIENT_ID, sub: user.id, iat, exp: iat + ID_TOKEN_SECONDS, nonce };
    return new SignJWT({ ...claims, name: user.name, roles: user.roles, fhirUser })
      .setProtectedHeader(SIGNING)
      .sign(this.keys.privateKey);
  }
}
