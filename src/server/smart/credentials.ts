// How Forechart proves to a token endpoint that it is the registered client.
// https://hl7.org/fhir/smart-app-launch/client-authentication.html

import { createPrivateKey, createPublicKey, type JsonWebKey, type KeyObject, randomUUID } from 'node:crypto';
import { calculateJwkThumbprint, type JWK, SignJWT } from 'jose';
import { ForechartError } from '../../platform/errors.js';
import { type OAuthClientConfig, readSecret } from '../../platform/oauth-config.js';

const ASSERTION_SECONDS = 240;
const MIN_RSA_BITS = 2048;

interface Proof {
  readonly form: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface Credentials {
  readonly publicKey?: JWK;
  /** `methods` are those that the server says it takes. */
  prove(tokenUrl: string, methods: readonly string[], now: number): Proof | Promise<Proof>;
}

function readPrivateKey(text: string, name: string): { key: KeyObject; alg: string; kid?: string } {
  try {
    const jwk = text.trimStart().startsWith('{') ? (JSON.parse(text) as JsonWebKey & { kid?: string }) : undefined;
    const key = createPrivateKey(jwk ? { key: jwk, format: 'jwk' } : text);
    const { namedCurve, modulusLength = 0 } = key.asymmetricKeyDetails ?? {};
    if (namedCurve === 'secp384r1') return { key, alg: 'ES384', kid: jwk?.kid };
    if (key.asymmetricKeyType === 'rsa' && modulusLength >= MIN_RSA_BITS) return { key, alg: 'RS384', kid: jwk?.kid };
  } catch {
    // The parser's message could quote the key.
  }
  const wanted = `a private key, as PEM or a JWK: P-384, or RSA of ${MIN_RSA_BITS} bits or more`;
  throw new ForechartError('invalid-config', `${name}: must be ${wanted}.`);
}

async function signedAssertions(clientId: string, text: string, name: string): Promise<Credentials> {
  const { key, alg, kid: ownKid } = readPrivateKey(text, name);
  const jwk = createPublicKey(key).export({ format: 'jwk' }) as JWK;
  const kid = ownKid ?? (await calculateJwkThumbprint(jwk));
  return {
    publicKey: { ...jwk, kid, alg, use: 'sig' },
    async prove(aud, _methods, now) {
      const iat = Math.floor(now / 1000);
      const claims = { iss: clientId, sub: clientId, aud, jti: randomUUID(), iat, exp: iat + ASSERTION_SECONDS };
      const client_assertion = await new SignJWT(claims).setProtectedHeader({ alg, kid, typ: 'JWT' }).sign(key);
      return {
        form: { client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer', client_assertion },
      };
    },
  };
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
