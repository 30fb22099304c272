import { hkdfSync, randomBytes } from 'node:crypto';
import { compactDecrypt, CompactEncrypt } from 'jose';

/** 256 bits, in 43 characters that are safe in a URL. */
export const randomSecret = (): string => randomBytes(32).toString('base64url');

const keyOf = (secret: string): Uint8Array => new Uint8Array(hkdfSync('sha256', secret, '', 'forechart seal', 32));

/** Encrypts and authenticates JSON with a key that is derived from `secret`. */
export function seal(content: object, secret: string): Promise<string> {
  return new CompactEncrypt(Buffer.from(JSON.stringify(content)))
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
    .encrypt(keyOf(secret));
}

/** Undefined for anything that was not sealed with this secret. */
export async function unseal<T>(sealed: string, secret: string): Promise<T | undefined> {
  try {
    const { plaintext } = await compactDecrypt(sealed, keyOf(secret), { keyManagementAlgorithms: ['dir'] });
    return JSON.parse(Buffer.from(plaintext).toString()) as T;
  } catch {
    return undefined;
  }
}
