// The bundles that a site has installed, under `models/TASK/` in its data folder. Each install is a numbered folder that
// arrives by one rename and whose bundle never changes, so any number of processes may read and install with no lock.

import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { ForechartError } from '../platform/errors.js';
import { readJsonFile } from '../platform/validate.js';
import { TASK_NAME } from '../tasks/task.js';
import { isBundleFile } from './format.js';
import { readBundle } from './read.js';

const RECORD = 'install.json';
const ROLLED_BACK = 'rolled-back';
const BUNDLE = 'bundle';

const recordSchema = z.object({
  formatVersion: z.literal(1, 'a newer Forechart wrote it'),
  version: z.string(),
  installedAt: z.string(),
});

export interface Install {
  readonly number: number;
  readonly version: string;
  readonly installedAt: string;
  readonly isRolledBack: boolean;
  /** The bundle. */
  readonly dir: string;
}

const namesIn = (dir: string, pattern: RegExp): string[] =>
  existsSync(dir) ? readdirSync(dir).filter((name) => pattern.test(name)) : [];

const folderOf = (dataDir: string, task: string, number: number): string =>
  join(dataDir, 'models', task, String(number).padStart(4, '0'));

/** Newest first. */
function numbersOf(dataDir: string, task: string): number[] {
  return namesIn(join(dataDir, 'models', task), /^\d{4,9}$/)
    .map(Number)
    .sort((a, b) => b - a);
}

function numberInUse(dataDir: string, task: string): number | undefined {
  return numbersOf(dataDir, task).find((number) => !existsSync(join(folderOf(dataDir, task, number), ROLLED_BACK)));
}

export const installedTasks = (dataDir: string): string[] => namesIn(join(dataDir, 'models'), TASK_NAME).sort();

/** By task, the newest bundle that has not been rolled back. */
export function installedFolders(dataDir: string): Map<string, string> {
  return new Map(
    installedTasks(dataDir).flatMap((task) => {
      const number = numberInUse(dataDir, task);
      return number === undefined ? [] : [[task, join(folderOf(dataDir, task, number), BUNDLE)] as const];
    }),
  );
}

/** Newest first. */
export function installsOf(dataDir: string, task: string): Install[] {
  return numbersOf(dataDir, task).map((number) => {
    const folder = folderOf(dataDir, task, number);
    const { version, installedAt } = readJsonFile(recordSchema, join(folder, RECORD), 'invalid-bundle');
    const isRolledBack = existsSync(join(folder, ROLLED_BACK));
    return { number, version, installedAt, isRolledBack, dir: join(folder, BUNDLE) };
  });
}

/** Copies the bundle in, and puts it in use only if `check` passes the copy. */
export async function installBundle(
  dataDir: string,
  source: string,
  now: number,
  check: (task: string, dir: string) => Promise<void>,
): Promise<{ task: string; version: string }> {
  const { task } = readBundle(source).description;
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const staging = join(dataDir, 'models', `.${randomUUID()}`);
  const copy = join(staging, BUNDLE);
  mkdirSync(copy, { recursive: true });
  try {
    for (const name of readdirSync(source).filter(isBundleFile)) {
      writeFileSync(join(copy, name), readFileSync(join(source, name)), { flush: true });
    }
    const { version } = readBundle(copy);
    await check(task, copy);
    const record = { formatVersion: 1, version, installedAt: new Date(now).toISOString() };
    writeFileSync(join(staging, RECORD), `${JSON.stringify(record)}\n`, { flush: true });
    mkdirSync(join(dataDir, 'models', task), { recursive: true });
    for (let number = (numbersOf(dataDir, task)[0] ?? 0) + 1; ; number++) {
      try {
        renameSync(staging, folderOf(dataDir, task, number));
        return { task, version };
      } catch (error) {
        // Another install may have taken the number meanwhile.
        if (!existsSync(folderOf(dataDir, task, number))) throw error;
      }
    }
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

/** Takes the task's newest install out of use, if `check` passes the one before it: undefined where there is none. */
export async function rollBack(
  dataDir: string,
  task: string,
  check: (dir: string | undefined) => Promise<void>,
): Promise<Install> {
  const [last, earlier] = TASK_NAME.test(task) ? installsOf(dataDir, task).filter((one) => !one.isRolledBack) : [];
  if (!last) {
    const others = [...installedFolders(dataDir).keys()].join(', ') || 'none';
    throw new ForechartError('invalid-input', `${dataDir} has no installed model for ${task}. It has: ${others}`);
  }
  await check(earlier?.dir);
  writeFileSync(join(folderOf(dataDir, task, last.number), ROLLED_BACK), '', { flush: true });
  return last;
}
