import { createHash, type Hash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import type { Config } from '../platform/config.js';
import { filesUnder } from '../platform/files.js';
import { shippedPath } from '../platform/paths.js';

function addContent(hash: Hash, path: string): void {
  for (const file of statSync(path).isDirectory() ? filesUnder(path) : [path])
    hash.update(`${relative(path, file).replaceAll('\\', '/')}\0`).update(readFileSync(file));
}

/**
 * All that a score depends on besides the chart and the model: the program's version, its tables, and the site's
 * terminology and environment. A path stands for what it holds, since machines may keep that in different places.
 */
export function siteDigest({ terminology, environment }: Config): string {
  const hash = createHash('sha256');
  for (const name of ['package.json', 'mappings']) addContent(hash, shippedPath(name));
  const settings = JSON.stringify([terminology, environment], (_, value: unknown) =>
    typeof value === 'string' && /\w/.test(value) && isAbsolute(value) && existsSync(value)
      ? void addContent(hash, value)
      : value,
  );
  return hash.update(settings).digest('hex').slice(0, 16);
}
