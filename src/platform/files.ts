import { randomUUID } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ForechartError } from './errors.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const MAX_REMOVALS = 15;
const doomed = new Set<string>();

/** Another thread may still be adding to a folder. Node's own retries do not look again for what was added. */
export function removeTree(path: string): void {
  for (let attempt = 1; ; attempt++) {
    try {
      return rmSync(path, { recursive: true, force: true, maxRetries: 1 });
    } catch (error) {
      if (attempt === MAX_REMOVALS) throw error;
    }
  }
}

const removeDoomed = (): void => doomed.forEach(removeTree);

function onSignal(signal: NodeJS.Signals): void {
  // A command that handles the signal itself ends in its own time.
  if (process.listenerCount(signal) > 1) return;
  removeDoomed();
  process.off(signal, onSignal).kill(process.pid, signal);
}

/** Returns a function that removes `path`. An exit or Ctrl-C that comes before that call removes it too. */
export function temporary(path: string): () => void {
  if (doomed.size === 0) {
    process.on('exit', removeDoomed);
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
  }
  doomed.add(path);
  return () => {
    removeTree(path);
    doomed.delete(path);
    if (doomed.size > 0) return;
    process.off('exit', removeDoomed);
    for (const signal of SIGNALS) process.off(signal, onSignal);
  };
}

export interface PrivateFolder {
  readonly path: string;
  remove(): void;
}

/** A new, `temporary` folder that only its owner can enter. Spilled patient data goes nowhere else. */
export function privateFolder(parent = tmpdir()): PrivateFolder {
  const path = join(parent, `forechart-${randomUUID()}`);
  const remove = temporary(path);
  mkdirSync(path, { mode: 0o700 });
  return { path, remove };
}

export function diskFull(folder: string, cause: unknown): ForechartError {
  return new ForechartError('unavailable', `There is no space left on the disk that holds ${folder}.`, { cause });
}

export function cutShort(path: string): ForechartError {
  return new ForechartError(
    'invalid-input',
    `${path} is cut short: its last line is broken and has no line end. Copy or export it again.`,
  );
}

/** The system's own message for a full disk does not say which disk. */
export async function writingIn<T>(folder: string, write: () => Promise<T>): Promise<T> {
  try {
    return await write();
  } catch (error) {
    throw ['ENOSPC', 'EDQUOT'].includes((error as NodeJS.ErrnoException).code ?? '') ? diskFull(folder, error) : error;
  }
}

/** `write` fills another path, which then takes the place of `path`. So the file appears whole, or not at all. */
export async function replaceWhole(path: string, write: (partial: string) => Promise<unknown>): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  const remove = temporary(partial);
  try {
    await writingIn(dirname(path), () => write(partial));
    await rename(partial, path);
  } finally {
    remove();
  }
}

export type Chunks = Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/** The file appears whole, or not at all, and only its owner can read it. */
export function writeWhole(path: string, chunks: Chunks): Promise<void> {
  return replaceWhole(path, (partial) =>
    pipeline(chunks, createWriteStream(partial, { mode: 0o600, highWaterMark: 2 ** 20 })),
  );
}

/** The files under a folder at any depth, in a fixed order. Dot files and dot folders hold no data. */
export function filesUnder(folder: string): string[] {
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return [];
  return readdirSync(folder)
    .filter((name) => !name.startsWith('.'))
    .sort()
    .map((name) => join(folder, name))
    .flatMap((path) => (statSync(path).isDirectory() ? filesUnder(path) : path));
}

/** Throws, before any work is done, if the option names no place for a file with one of these extensions. */
export function checkOutputPath(path: string | undefined, flag: string, extensions: readonly string[]): void {
  if (path === undefined) return;
  if (!extensions.some((extension) => path.toLowerCase().endsWith(extension)))
    throw new ForechartError('invalid-input', `${flag} must name a ${extensions.join(' or ')} file`);
  if (!existsSync(dirname(path)))
    throw new ForechartError('invalid-input', `There is no folder ${dirname(path)} for ${flag}`);
}

export function checkCsvPath(path: string | undefined, flag: string): void {
  checkOutputPath(path, flag, ['.csv']);
}
