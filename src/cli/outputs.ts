// An output never takes the place of a file that the user brought.

import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import { filesUnder } from '../platform/files.js';

export interface Brought {
  readonly input: string;
  readonly configPath?: string;
  readonly config: Config;
}

/** Whether it is a file that begins with this text. */
export function beginsWith(path: string, text: string): boolean {
  if (!statSync(path).isFile()) return false;
  const [file, start] = [openSync(path, 'r'), Buffer.alloc(Buffer.byteLength(text))];
  readSync(file, start);
  closeSync(file);
  return start.toString() === text;
}

/** The same under any link or letter case. */
function identityOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

export function overwrites(flag: string, path: string, what: string): ForechartError {
  return new ForechartError('invalid-input', `${flag} would overwrite ${path}, which is ${what}. Name another file`);
}

/** Throws if `path` is the config, a file that it names, or in the input. An earlier output there begins with `own`. */
export function assertNotBrought(
  path: string | undefined,
  flag: string,
  { input, configPath, config: { terminology, rules } }: Brought,
  own: readonly string[],
): void {
  if (path === undefined || !existsSync(path)) return;
  const identity = identityOf(path);
  const isAmong = (files: readonly string[]): boolean => files.some((file) => identityOf(file) === identity);
  if (configPath !== undefined && isAmong([configPath])) throw overwrites(flag, path, 'the config');
  if (isAmong([...terminology.mapFiles, ...terminology.conceptMaps, ...Object.values(rules)]))
    throw overwrites(flag, path, 'named in the config');
  if (!own.some((text) => beginsWith(path, text)) && isAmong([input, ...filesUnder(input)]))
    throw overwrites(flag, path, "one of the input's files");
}
