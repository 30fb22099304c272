import type { Config } from '../../platform/config.js';
import type { OAuthClientConfig } from '../../platform/oauth-config.js';
import { clientsOf, userIssuerOf } from '../../platform/smart-config.js';
import type { Clock } from '../../platform/time.js';
import { canonicalUrl } from '../../platform/urls.js';
import { type ClientScope, clientId } from '../../store/user.js';
import type * as Api from '../../views/app/api.js';
import type { RoleGrants } from '../auth/claims.js';
import { type Credentials, loadCredentials } from './credentials.js';
import { discovery, type Endpoints, type Known } from './discovery.js';

/** An EHR or an OpenID Connect issuer that the app's users may sign in at. */
export interface Provider extends Api.Provider, Pick<OAuthClientConfig, 'clientId' | 'scopes'> {
  readonly credentials: Credentials;
  readonly timeoutMs: number;
  endpoints(): Promise<Endpoints>;
  readonly userIssuer: string;
  readonly grants: RoleGrants;
  /** Whose data its users may see. */
  readonly clients: readonly ClientScope[];
  /** For an EHR: the client under which the views of its patients are logged. */
  readonly owner?: string;
}

type Client = Omit<Provider, 'userIssuer' | 'grants' | 'clients' | 'owner'>;

export function loadProviders({ smart, users, app }: Config, clock: Clock): Promise<Provider[]> {
  async function connect(known: Omit<Known, 'origins'>, client: OAuthClientConfig, path: string): Promise<Client> {
    const { name = new URL(known.iss).host, clientId, scopes, origins } = client;
    return {
      kind: known.kind,
      iss: known.iss,
      name,
      clientId,
      scopes,
      timeoutMs: app.deadlineMs,
      credentials: await loadCredentials(client, path),
      endpoints: discovery({ ...known, origins }, app.deadlineMs, clock),
    };
  }
  const ehrs = smart.map(async (entry, index) => ({
    ...(await connect({ kind: 'smart', iss: entry.fhirServer, issuer: entry.issuer }, entry, `smart.${index}`)),
    userIssuer: userIssuerOf(entry),
    grants: entry,
    clients: clientsOf(entry),
    owner: clientId(entry.client ?? '', entry.tenant),
  }));
  const issuers = users.flatMap(
    ({ issuer, jwks, jwksUri, signIn, clients = [{ issuer: '' }], roles, rolesClaim }, index) => {
      if (!signIn) return [];
      const connected = connect({ kind: 'oidc', iss: issuer, issuer, jwks, jwksUri }, signIn, `users.${index}.signIn`);
      return connected.then((client) => ({ ...client, userIssuer: issuer, grants: { roles, rolesClaim }, clients }));
    },
  );
  return Promise.all<Provider>([...ehrs, ...issuers]);
}

/** What a page may know of it. */
export const publicPartOf = ({ kind, iss, name }: Provider): Api.Provider => ({ kind, iss, name });

export function findProvider(
  providers: readonly Provider[],
  { kind, iss }: Pick<Provider, 'kind' | 'iss'>,
): Provider | undefined {
  return providers.find((provider) => provider.kind === kind && canonicalUrl(provider.iss) === canonicalUrl(iss));
}
