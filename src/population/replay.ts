// For a command that reads everyone more than once. To parse and map a record takes about five times as long as to read
// back what came of it, so the first reading leaves its Timelines on disk for the rest.

import { appendFile, open, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { privateFolder, writingIn } from '../platform/files.js';
import { withPopulation } from '../sources/population/open.js';
import type { Timeline } from '../timeline/timeline.js';

type Batches = AsyncIterable<readonly Timeline[]>;

/** As `withPopulation`, with the same people in the same batches. */
export const withReplayedPopulation: typeof withPopulation = (input, options, use) =>
  withPopulation(input, options, async (population) => {
    // Its rows are events already, and take a small part of the room that its Timelines would.
    if (population.format === 'MEDS') return use(population);
    const folder = privateFolder();
    const everyone = replayed(() => population.batches(), folder.path);
    try {
      return await use({
        ...population,
        get totals() {
          return population.totals;
        },
        batches: (split, only) => (split === undefined && !only ? everyone() : population.batches(split, only)),
      });
    } finally {
      folder.remove();
    }
  });

/** Calls `read` until one reading has come to its end. */
function replayed(read: () => Batches, dir: string): () => Batches {
  let readings = 0;
  let next = async function* (): Batches {
    const path = join(dir, String(readings++));
    const sizes: number[] = [];
    await writingIn(dir, () => writeFile(path, '', { mode: 0o600 }));
    for await (const batch of read()) {
      const bytes = serialize(batch);
      sizes.push(bytes.length);
      await writingIn(dir, () => appendFile(path, bytes));
      yield batch;
    }
    next = () => readBack(path, sizes);
  };
  return () => next();
}

async function* readBack(path: string, sizes: readonly number[]): Batches {
  const file = await open(path);
  try {
    for (const size of sizes) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size));
      yield deserialize(buffer.subarray(0, bytesRead)) as Timeline[];
    }
  } finally {
    await file.close();
  }
}
