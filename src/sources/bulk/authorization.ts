// SMART Backend Services: https://hl7.org/fhir/smart-app-launch/backend-services.html

import { z } from 'zod';
import type { ClientKey } from '../../platform/client-key.js';
import { ForechartError } from '../../platform/errors.js';
import { validate } from '../../platform/validate.js';
import { parseJson } from '../fhir/folder.js';
import { type Network, type Reply, request, type Tokens } from './client.js';
import { fewerTypes } from './outcomes.js';

const RENEW_AHEAD_MS = 30_000;
const SYSTEM_SCOPE = /^system\/(\*|\w+)\.(?:\*|read|c?r\w*)(\?.*)?$/;

export interface Client {
  readonly id: string;
  readonly key: ClientKey;
  readonly tokenUrl?: string;
  /** It replaces the scope for each type. */
  readonly scope?: string;
}

/** Makes the error for a reply that ends the run. */
export type Refuse = (reply: Reply, what: string, advice: string) => ForechartError;

export interface Grant {
  readonly tokens: Tokens;
  /** The types that the token may read. */
  readonly types: readonly string[];
  /** Of those, the ones of which it may read only some, such as one category. */
  readonly narrowed: readonly string[];
}

const configurationSchema = z.object({ token_endpoint: z.string(), capabilities: z.array(z.string()).catch([]) });
const tokenSchema = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  token_type: z.string().regex(/^bearer$/i),
  expires_in: z.coerce.number().positive().catch(300),
  scope: z.string().catch(''),
});

async function discover(network: Network, base: string): Promise<{ tokenUrl: string; access: string }> {
  const url = new URL(`${base}/.well-known/smart-configuration`);
  const { status, text } = await request(network, { what: 'the request for its SMART configuration', url });
  const { data } = configurationSchema.safeParse(parseJson(text));
  if (!data || !URL.canParse(data.token_endpoint, base)) {
    const advice = 'Check the FHIR base URL, or give --token-url.';
    throw new ForechartError('unavailable', `${url.href} names no token endpoint (HTTP ${status}). ${advice}`);
  }
  const { token_endpoint: endpoint, capabilities } = data;
  const isOnlyV2 = capabilities.includes('permission-v2') && !capabilities.includes('permission-v1');
  return {
    tokenUrl: URL.canParse(endpoint) ? endpoint : new URL(endpoint, base).href,
    access: isOnlyV2 ? 'rs' : 'read',
  };
}

function grantedTypes(scope: string, types: readonly string[]): Omit<Grant, 'tokens'> {
  const scopes = scope.split(/[\s,]+/).flatMap((word) => {
    const match = SYSTEM_SCOPE.exec(word);
    return match ? [{ type: match[1], isWhole: !match[2] }] : [];
  });
  // Epic may list its own names for APIs, which say nothing of types.
  if (scopes.length === 0) return { types, narrowed: [] };
  const of = (type: string): typeof scopes => scopes.filter((granted) => granted.type === type || granted.type === '*');
  const readable = types.filter((type) => of(type).length > 0);
  return { types: readable, narrowed: readable.filter((type) => !of(type).some(({ isWhole }) => isWhole)) };
}

/** Asks for a scope a type, since Oracle Health takes no wildcard, and for fewer if the server refuses some. */
export async function signIn(
  network: Network,
  refuse: Refuse,
  base: string,
  client: Client,
  wanted: readonly string[],
): Promise<Grant> {
  const { tokenUrl, access } = client.tokenUrl
    ? { tokenUrl: client.tokenUrl, access: 'read' }
    : await discover(network, base);
  const what = 'the token request';
  let types = wanted;
  const ask = (): Promise<Reply> =>
    request(network, {
      what,
      url: new URL(tokenUrl),
      method: 'POST',
      headers: { 'content-type': 'application/x-www-form-urlencoded' },
      body: async () =>
        new URLSearchParams({
          grant_type: 'client_credentials',
          scope: client.scope ?? types.map((type) => `system/${type}.${access}`).join(' '),
          ...(await client.key.assert(client.id, tokenUrl, Date.now())),
        }).toString(),
    });
  function tokenIn(reply: Reply): { value: string; scope: string; renewAt: number } {
    if (reply.status !== 200) {
      const advice = `Check --client-id, the scopes and this machine's clock, and that the key ${client.key.publicKey.kid} is registered.`;
      throw refuse(reply, what, advice);
    }
    const token = validate(tokenSchema, parseJson(reply.text), 'unavailable', `The answer to ${what}`);
    const lifeMs = token.expires_in * 1000;
    const renewAt = Date.now() + lifeMs - Math.min(RENEW_AHEAD_MS, lifeMs / 2);
    return { value: token.access_token, scope: token.scope, renewAt };
  }

  let reply = await ask();
  while (reply.status !== 200 && !client.scope && /invalid.scope/.test(reply.text)) {
    const fewer = fewerTypes(reply.text, types);
    if (!fewer) break;
    types = fewer;
    reply = await ask();
  }
  let token = tokenIn(reply);
  let renewal: Promise<typeof token> | undefined;
  const granted = grantedTypes(token.scope, types);
  return {
    types: granted.types,
    narrowed: client.scope ? [] : granted.narrowed,
    tokens: {
      async current() {
        if (Date.now() < token.renewAt) return token.value;
        renewal ??= ask()
          .then(tokenIn)
          .finally(() => (renewal = undefined));
        return (token = await renewal).value;
      },
      discard(value) {
        if (value === token.value) token.renewAt = 0;
      },
    },
  };
}
