import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';

/** The file appears whole, or not at all, and only its owner can read it. */
export async function writeWhole(path: string, texts: AsyncIterable<string>): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await pipeline(texts, createWriteStream(partial, { mode: 0o600 }));
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
