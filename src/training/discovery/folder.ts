// A discovery's folder. Its page shows patients' series, so only the owner may read any of it.

import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { LibraryFile } from '../../features/temporal/library.js';
import { ForechartError } from '../../platform/errors.js';
import { writeWhole } from '../../platform/files.js';
import { readJsonFile } from '../../platform/validate.js';
import type { Discovery } from './discover.js';

export const FILES = { page: 'index.html', features: 'features.json', figures: 'discovery.json' } as const;
const KIND = 'forechart-discovery';

const recordSchema = z.object({ kind: z.literal(KIND), featuresSha256: z.string() });

function recordIn(dir: string): z.output<typeof recordSchema> | undefined {
  try {
    return readJsonFile(recordSchema, join(dir, FILES.figures), 'invalid-input');
  } catch {
    return undefined;
  }
}

/** Throws unless `dir` is absent, empty, or an earlier discovery whose drafts nobody has edited. */
export function assertWritable(dir: string): void {
  if (!existsSync(dir) || (statSync(dir).isDirectory() && readdirSync(dir).length === 0)) return;
  const [record, features] = [recordIn(dir), join(dir, FILES.features)];
  if (!record) {
    const message = `${dir} holds something other than a discovery, and is left as it is. Name a new folder`;
    throw new ForechartError('invalid-input', message);
  }
  if (existsSync(features) && hash('sha256', readFileSync(features)) !== record.featuresSha256) {
    const message = `${features} has been edited, and is left as it is. Move it, or name a new folder`;
    throw new ForechartError('invalid-input', message);
  }
}

/** Each file is replaced whole, and any others in the folder stay. The series are only on the page. */
export async function writeDiscovery(
  dir: string,
  discovery: Discovery,
  library: LibraryFile,
  page: string,
): Promise<void> {
  assertWritable(dir);
  const features = `${JSON.stringify(library, null, 2)}\n`;
  const record = { kind: KIND, featuresSha256: hash('sha256', features), ...discovery };
  const figures = JSON.stringify(record, (key, value: unknown) => (key === 'plots' ? undefined : value), 2);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  // The record goes first, since it is what marks the folder as a discovery's.
  await writeWhole(join(dir, FILES.figures), [`${figures}\n`]);
  await writeWhole(join(dir, FILES.features), [features]);
  await writeWhole(join(dir, FILES.page), [page]);
}
