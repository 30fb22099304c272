import { randomUUID } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ForechartError } from './errors.js';

/** The file appears whole, or not at all, and only its owner can read it. */
export async function writeWhole(path: string, texts: Iterable<string> | AsyncIterable<string>): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await pipeline(texts, createWriteStream(partial, { mode: 0o600 }));
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

/** Throws, before any work is done, if the option names no place for a CSV file. */
export function checkCsvPath(path: string | undefined, flag: string): void {
  if (path === undefined) return;
  if (!/\.csv$/i.test(path)) throw new ForechartError('invalid-input', `${flag} must name a .csv file`);
  if (!existsSync(dirname(path)))
    throw new ForechartError('invalid-input', `There is no folder ${dirname(path)} for ${flag}`);
}
