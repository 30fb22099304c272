// How Forechart proves to a token endpoint that it is the registered client.
// https://hl7.org/fhir/smart-app-launch/client-authentication.html

import type { JWK } from 'jose';
import { loadClientKey } from '../../platform/client-key.js';
import { type OAuthClientConfig, readSecret } from '../../platform/oauth-config.js';

interface Proof {
  readonly form: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface Credentials {
  readonly publicKey?: JWK;
  /** `methods` are those that the server says it takes. */
  prove(tokenUrl: string, methods: readonly string[], now: number): Proof | Promise<Proof>;
}

async function signedAssertions(clientId: string, text: string, name: string): Promise<Credentials> {
  const { publicKey, assert } = await loadClientKey(text, name);
  return { publicKey, prove: async (tokenUrl, _methods, now) => ({ form: await assert(clientId, tokenUrl, now) }) };
}

function sharedSecret(clientId: string, secret: string): Credentials {
  // RFC 6749, section 2.3.1: each part is form-encoded first.
  const basic = Buffer.from([clientId, secret].map(encodeURIComponent).join(':')).toString('base64');
  return {
    prove: (_url, methods): Proof =>
      methods.includes('client_secret_post') && !methods.includes('client_secret_basic')
        ? { form: { client_id: clientId, client_secret: secret } }
        : { form: {}, headers: { authorization: `Basic ${basic}` } },
  };
}

/** `path` is where the client is in the config. */
export async function loadCredentials(
  { clientId, clientSecret, privateKey }: OAuthClientConfig,
  path: string,
): Promise<Credentials> {
  if (privateKey) return signedAssertions(clientId, readSecret(privateKey, `${path}.privateKey`), `${path}.privateKey`);
  if (clientSecret) return sharedSecret(clientId, readSecret(clientSecret, `${path}.clientSecret`));
  return { prove: () => ({ form: { client_id: clientId } }) };
}
