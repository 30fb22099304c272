// The sample EHR's authorization server: SMART App Launch and OpenID Connect, for one public client.

import express, { type Request, type Response, Router } from 'express';
import { ForechartError } from '../../platform/errors.js';
import { canonicalUrl } from '../../platform/urls.js';
import { pageHeaders } from '../../server/app/pages.js';
import { personName } from '../../views/app/banner.js';
import type { Charts } from '../charts.js';
import { narrativeOf } from '../fixtures.js';
import { type Authority, CLIENT_ID, type LaunchContext, SIGNING } from './authority.js';
import { type Option, PICKER_STYLE, pickerPage } from './picker.js';
import { DEFAULT_USER, findUser, SAMPLE_USERS } from './users.js';

export interface Registration {
  readonly redirectUris: readonly string[];
  /** The origins whose frames may show its pages. */
  readonly frameAncestors: readonly string[];
}

type Fields = Partial<Record<string, string>>;

const CAPABILITIES = [
  ...['launch-ehr', 'launch-standalone', 'client-public', 'sso-openid-connect', 'context-ehr-patient'],
  ...['context-ehr-encounter', 'context-standalone-patient', 'permission-patient', 'permission-online'],
  ...['permission-offline', 'permission-v1', 'permission-v2'],
];
const GRANT_TYPES = ['authorization_code', 'refresh_token'];
const PLAIN_SCOPES = ['openid', 'profile', 'fhirUser', 'launch', 'launch/patient', 'online_access', 'offline_access'];

function grantable(scope: string, { patientId, withhold = [] }: LaunchContext): boolean {
  const type = /^patient\/(\*|[A-Za-z]+)\.(?:rs|read)$/.exec(scope)?.[1];
  return type === undefined ? PLAIN_SCOPES.includes(scope) : patientId !== undefined && !withhold.includes(type);
}

export function authRoutes(
  authority: Authority,
  charts: Charts,
  { redirectUris, frameAncestors }: Registration,
): Router {
  const { issuer, fhirUrl } = authority;
  const metadata = {
    issuer,
    authorization_endpoint: `${issuer}/auth/authorize`,
    token_endpoint: `${issuer}/auth/token`,
    jwks_uri: `${issuer}/auth/jwks`,
    grant_types_supported: GRANT_TYPES,
    response_types_supported: ['code'],
    subject_types_supported: ['public'],
    id_token_signing_alg_values_supported: [SIGNING.alg],
    token_endpoint_auth_methods_supported: ['none'],
    code_challenge_methods_supported: ['S256'],
  };

  function authorize({ originalUrl }: Request, response: Response): void {
    const url = new URL(originalUrl, issuer);
    const query: Fields = Object.fromEntries(url.searchParams);
    const { redirect_uri: redirectUri = '', code_challenge: challenge, state, nonce, launch } = query;
    if (query.client_id !== CLIENT_ID || !redirectUris.includes(redirectUri)) {
      throw new ForechartError('invalid-input', 'The client_id and redirect_uri are not those of a registered app.');
    }
    const answer = (fields: Record<string, string>): void =>
      response.redirect(`${redirectUri}?${new URLSearchParams({ ...fields, ...(state && { state }) }).toString()}`);
    const ask = (heading: string, field: string, options: (Omit<Option, 'href'> & { id: string })[]): void => {
      const links = options.map(({ id, ...option }) => {
        url.searchParams.set(field, id);
        return { ...option, href: url.search };
      });
      response.set(pageHeaders({ frameAncestors })).send(pickerPage(heading, links));
    };

    const scopes = query.scope?.split(' ') ?? [];
    const [isStandalone, isFromEhr] = [scopes.includes('launch/patient'), scopes.includes('launch')];
    if (query.response_type !== 'code') return answer({ error: 'unsupported_response_type' });
    const isAddressed = !(isStandalone || isFromEhr) || canonicalUrl(query.aud ?? '') === fhirUrl;
    if (!state || !challenge || query.code_challenge_method !== 'S256' || !isAddressed)
      return answer({ error: 'invalid_request' });

    let context: LaunchContext | undefined;
    if (isFromEhr) {
      context = authority.launches.spend(launch);
      if (!context) return answer({ error: 'invalid_request' });
    } else {
      const user = findUser(query.login_hint) ?? (isStandalone ? DEFAULT_USER : undefined);
      if (!user)
        return ask(
          'Sign in as',
          'login_hint',
          SAMPLE_USERS.map(({ id, name, about }) => ({ id, title: name, about })),
        );
      const patients = charts.all().map(({ patient, dropped }) => ({
        id: patient.id!,
        title: personName(patient.name) ?? 'No name',
        about: dropped ? 'Your own Bundle' : narrativeOf(patient),
      }));
      if (isStandalone && !patients.some(({ id }) => id === query.patient))
        return ask('Choose a patient', 'patient', patients);
      context = { user, patientId: isStandalone ? query.patient : undefined };
    }
    const grant = { ...context, scopes: scopes.filter((scope) => grantable(scope, context)) };
    answer({ code: authority.authorize({ grant, redirectUri, challenge, nonce }) });
  }

  async function token({ body = {} }: Request<object, unknown, object | undefined>, response: Response): Promise<void> {
    const form: Fields = Object.fromEntries(Object.entries(body).filter(([, value]) => typeof value === 'string'));
    const refuse = (status: number, error: string): void => void response.status(status).json({ error });
    response.set({ 'Cache-Control': 'no-store', Pragma: 'no-cache' });
    if (form.client_id !== CLIENT_ID) return refuse(401, 'invalid_client');
    if (!GRANT_TYPES.includes(form.grant_type ?? '')) return refuse(400, 'unsupported_grant_type');
    const tokens = await authority.redeem(form);
    if (tokens) response.json(tokens);
    else refuse(400, 'invalid_grant');
  }

  const keys = [{ ...authority.keys.publicKey.export({ format: 'jwk' }), ...SIGNING, use: 'sig' }];
  return Router()
    .get('/.well-known/openid-configuration', (_, response) => void response.json(metadata))
    .get(
      '/fhir/.well-known/smart-configuration',
      (_, response) => void response.json({ ...metadata, capabilities: CAPABILITIES }),
    )
    .get('/auth/jwks', (_, response) => void response.json({ keys }))
    .get('/auth/style.css', (_, response) => void response.type('css').send(PICKER_STYLE))
    .get('/auth/authorize', authorize)
    .post('/auth/token', express.urlencoded(), token);
}
