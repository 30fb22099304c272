// A training run's progress on disk: a line of JSON, the vectors' bytes, and a digest of both with the run's identity.

import { createHash } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { AdamState } from './adamw.js';

const DIGEST_BYTES = 32;

export interface Checkpoint extends AdamState<Float32Array> {
  /** How many steps are done. */
  readonly step: number;
  /** One for each epoch that has been evaluated. */
  readonly tuningLosses: readonly number[];
  /** The weights that had the lowest of them. */
  readonly best: Float32Array;
}

/** Each part's length is hashed too, so moving a boundary changes the digest. */
export function digestOf(parts: Iterable<string | NodeJS.ArrayBufferView>): Buffer {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(`${Buffer.byteLength(part)}:`).update(part);
  return hash.digest();
}

/** A crash while writing leaves the previous checkpoint in place. */
export async function writeCheckpoint(path: string, identity: Buffer, checkpoint: Checkpoint): Promise<void> {
  const { step, tuningLosses, weights, means, squares, best } = checkpoint;
  const vectors = [weights, means, squares, best].map((v) => Buffer.from(v.buffer, v.byteOffset, v.byteLength));
  const content = Buffer.concat([Buffer.from(`${JSON.stringify({ step, tuningLosses })}\n`), ...vectors]);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(`${path}.partial`, [content, digestOf([identity, content])], { flush: true });
  await rename(`${path}.partial`, path);
}

/** Nothing, if the file is missing, damaged, or from a run with another identity. */
export async function readCheckpoint(path: string, identity: Buffer): Promise<Checkpoint | undefined> {
  const file = await readFile(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return Buffer.alloc(0);
    throw error;
  });
  const content = file.subarray(0, -DIGEST_BYTES);
  if (!digestOf([identity, content]).equals(file.subarray(-DIGEST_BYTES))) return undefined;
  const headerEnd = content.indexOf('\n') + 1;
  const header = JSON.parse(content.toString('utf8', 0, headerEnd)) as Pick<Checkpoint, 'step' | 'tuningLosses'>;
  const numbers = new Float32Array(new Uint8Array(content.subarray(headerEnd)).buffer);
  const vector = (i: number): Float32Array => numbers.slice((i * numbers.length) / 4, ((i + 1) * numbers.length) / 4);
  return { ...header, weights: vector(0), means: vector(1), squares: vector(2), best: vector(3) };
}
