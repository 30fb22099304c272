// A signed-in browser holds one secret. The store has its hash, and a session that only that secret opens.

import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Request } from 'express';
import { ForechartError } from '../../platform/errors.js';
import { HOUR_MS } from '../../platform/time.js';
import type * as Api from '../../views/app/api.js';
import { rolesOf, type SignedInUser } from '../auth/claims.js';
import type { Dependencies } from '../dependencies.js';
import { findProvider, type Provider, publicPartOf } from './providers.js';
import { randomSecret, seal, unseal } from './seal.js';
import { requestTokens, type Tokens, tokensOf } from './tokens.js';

const PREFIX = 'fcs_';
const BEARER = /^Bearer +(fcs_\S*)$/i;
/** A request moves the idle limit only by this share of it or more, which spares most of them a write. */
const LEAST_EXTENSION = 0.02;
const POLL_MS = 25;

/** What is sealed. */
export interface Content extends Pick<Api.Session, 'fhirUser' | 'patientId' | 'encounterId' | 'focus' | 'needsBanner'> {
  readonly provider: Pick<Provider, 'kind' | 'iss'>;
  readonly subject: string;
  readonly name?: string;
  /** The values of the roles claim. Roles follow from the config as it is at each request. */
  readonly claimed: readonly string[];
  /** Only a launch with a patient keeps any. */
  readonly tokens?: Tokens;
  readonly endsAt: number;
}

export interface Session {
  readonly secret: string;
  readonly version: number;
  readonly content: Content;
  readonly provider: Provider;
  readonly user: SignedInUser;
}

const idOf = (secret: string): string => hash('sha256', secret, 'base64url');
const secretIn = ({ headers }: Pick<Request, 'headers'>): string | undefined =>
  BEARER.exec(headers.authorization ?? '')?.[1];
const expired = (): ForechartError =>
  new ForechartError('session-expired', 'The session has ended. Open the app from the EHR again, or sign in.');

export const holdsSession = (request: Pick<Request, 'headers'>): boolean => secretIn(request) !== undefined;

export class Sessions {
  constructor(private readonly dependencies: Pick<Dependencies, 'config' | 'store' | 'providers' | 'clock'>) {}

  async start(signedIn: Omit<Content, 'endsAt'>): Promise<Session> {
    const { config, store, clock } = this.dependencies;
    const secret = `${PREFIX}${randomSecret()}`;
    const content = { ...signedIn, endsAt: clock() + config.app.maxHours * HOUR_MS };
    await store.sessions.create(idOf(secret), await seal(content, secret), this.expiryOf(content));
    return this.open(secret);
  }

  /** The session of the request's bearer. */
  of(request: Pick<Request, 'headers'>): Promise<Session> {
    const secret = secretIn(request);
    if (secret !== undefined) return this.open(secret);
    throw new ForechartError('unauthorized', 'Sign in, and send the token as "Authorization: Bearer <token>".');
  }

  end({ secret }: Session): Promise<void> {
    return this.dependencies.store.sessions.remove(idOf(secret));
  }

  describe({ content, provider, user }: Session): Api.Session {
    const { fhirUser, patientId, encounterId, focus, needsBanner, endsAt } = content;
    const { idleMinutes } = this.dependencies.config.app;
    return {
      provider: publicPartOf(provider),
      user,
      fhirUser,
      patientId,
      encounterId,
      focus,
      needsBanner,
      endsAt,
      idleMinutes,
    };
  }

  /** The session, with an access token that has not expired. */
  async withLiveToken(session: Session): Promise<Session> {
    const { refresh, renewAt = Infinity, expiresAt = Infinity } = session.content.tokens!;
    const { clock } = this.dependencies;
    if (clock() < (refresh === undefined ? expiresAt : renewAt)) return session;
    try {
      return await this.renew(session);
    } catch (error) {
      if (error instanceof ForechartError && error.code === 'ehr-unavailable' && clock() < expiresAt) return session;
      throw error;
    }
  }

  /**
   * Replaces the tokens, or ends the session if the EHR will not. A refresh token may work only once, so of the calls
   * that race, in whichever process, one asks and the others wait for what it gets.
   */
  async renew(session: Session): Promise<Session> {
    const { store, clock } = this.dependencies;
    const { secret, version, provider } = session;
    if (session.content.tokens?.refresh === undefined) return this.expire(session);
    // Discovery and the token request each have the timeout.
    const leaseMs = 3 * provider.timeoutMs;
    for (const giveUp = performance.now() + leaseMs; performance.now() < giveUp; await sleep(POLL_MS)) {
      if (await store.sessions.lease(idOf(secret), version, clock(), clock() + leaseMs)) return this.refresh(session);
      const latest = await this.open(secret);
      if (latest.version !== version) return latest;
    }
    throw new ForechartError('ehr-unavailable', 'The sign-in server did not renew the token in time.');
  }

  async expire(session: Session): Promise<never> {
    await this.end(session);
    throw expired();
  }

  private async refresh(session: Session): Promise<Session> {
    const { store, clock } = this.dependencies;
    const { secret, version, provider, content } = session;
    const [before, now] = [content.tokens!, clock()];
    let sealed: string | undefined;
    try {
      const reply = await requestTokens(provider, { grant_type: 'refresh_token', refresh_token: before.refresh! }, now);
      sealed = await seal({ ...content, tokens: tokensOf(reply, before, now) }, secret);
    } catch (error) {
      if (error instanceof ForechartError && error.code === 'sign-in-failed') await this.expire(session);
      throw error;
    } finally {
      await store.sessions.release(idOf(secret), version, sealed);
    }
    return this.open(secret);
  }

  private expiryOf({ endsAt }: Content): number {
    const { config, clock } = this.dependencies;
    return Math.min(endsAt, clock() + config.app.idleMinutes * 60_000);
  }

  private async open(secret: string): Promise<Session> {
    const { config, store, providers, clock } = this.dependencies;
    const row = await store.sessions.find(idOf(secret), clock());
    const content = row && (await unseal<Content>(row.sealed, secret));
    const provider = content && findProvider(providers, content.provider);
    if (!row || !content || !provider || content.endsAt <= clock()) throw expired();

    const expiresAt = this.expiryOf(content);
    if (Math.abs(expiresAt - Date.parse(row.expires_at)) >= LEAST_EXTENSION * config.app.idleMinutes * 60_000) {
      await store.sessions.extend(row.id, expiresAt);
    }
    const { subject, name, fhirUser = subject, claimed } = content;
    const roles = rolesOf([subject, fhirUser], claimed, provider.grants);
    const user = { issuer: provider.userIssuer, subject, name, roles, clients: provider.clients };
    return { secret, version: row.version, content, provider, user };
  }
}
