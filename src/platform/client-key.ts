// The private key with which Forechart signs in at a token endpoint.
// https://hl7.org/fhir/smart-app-launch/client-confidential-asymmetric.html

import { createPrivateKey, createPublicKey, type JsonWebKey, type KeyObject, randomUUID } from 'node:crypto';
import { calculateJwkThumbprint, type JWK, SignJWT } from 'jose';
import { ForechartError } from './errors.js';

const ASSERTION_SECONDS = 240;
const MIN_RSA_BITS = 2048;

type Key = JsonWebKey & { kid?: string };

export interface ClientKey {
  readonly publicKey: JWK;
  /** The form fields that prove, once, that we are the client. */
  readonly assert: (clientId: string, tokenUrl: string, now: number) => Promise<Record<string, string>>;
}

function readPrivateKey(text: string, name: string): { key: KeyObject; alg: string; kid?: string } {
  try {
    const json = text.trimStart().startsWith('{') ? (JSON.parse(text) as Key & { keys?: Key[] }) : undefined;
    // SMART's own tools keep both halves in one key set.
    const jwk = json?.keys?.find(({ d }) => d) ?? json;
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

/** `name` is what an error calls the key. */
export async function loadClientKey(text: string, name: string): Promise<ClientKey> {
  const { key, alg, kid: ownKid } = readPrivateKey(text, name);
  const jwk = createPublicKey(key).export({ format: 'jwk' }) as JWK;
  const kid = ownKid ?? (await calculateJwkThumbprint(jwk));
  return {
    publicKey: { ...jwk, kid, alg, use: 'sig' },
    async assert(clientId, aud, now) {
      const iat = Math.floor(now / 1000);
      const claims = { iss: clientId, sub: clientId, aud, jti: randomUUID(), iat, exp: iat + ASSERTION_SECONDS };
      const client_assertion = await new SignJWT(claims).setProtectedHeader({ alg, kid, typ: 'JWT' }).sign(key);
      return { client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer', client_assertion };
    },
  };
}
