// A training run's progress on disk: the vectors' bytes, some JSON, and a digest of both with the run's identity.

import { createHash } from 'node:crypto';
import { mkdir, open, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type AdamState, STATE_NAMES } from './adamw.js';

const DIGEST_BYTES = 32;
const VECTORS = [...STATE_NAMES, 'best'] as const;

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
  const { step, tuningLosses } = checkpoint;
  const parts = [...VECTORS.map((name) => checkpoint[name]), JSON.stringify({ step, tuningLosses })];
  await mkdir(dirname(path), { recursive: true });
  await writeFile(`${path}.partial`, [...parts, digestOf([identity, ...parts])], { flush: true });
  await rename(`${path}.partial`, path);
}

/** Nothing, if the file is missing, damaged, or from a run with another identity. `size` counts the weights. */
export async function readCheckpoint(path: string, identity: Buffer, size: number): Promise<Checkpoint | undefined> {
  const file = await open(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  if (!file) return undefined;
  try {
    // A large network's file is more than one read can take, so each vector is read by itself.
    const vectors = VECTORS.map(() => new Float32Array(size));
    for (const vector of vectors) await file.read(vector, 0, vector.byteLength);
    const rest = await file.readFile();
    const progress = rest.subarray(0, -DIGEST_BYTES);
    if (!digestOf([identity, ...vectors, progress]).equals(rest.subarray(-DIGEST_BYTES))) return undefined;
    return {
      ...(JSON.parse(progress.toString()) as Pick<Checkpoint, 'step' | 'tuningLosses'>),
      ...(Object.fromEntries(VECTORS.map((name, i) => [name, vectors[i]])) as Pick<
        Checkpoint,
        (typeof VECTORS)[number]
      >),
    };
  } finally {
    await file.close();
  }
}
