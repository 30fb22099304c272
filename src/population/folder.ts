// Making a run's folder, or finding the one that an interrupted run left.

import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, statSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { basename, join, relative, resolve } from 'node:path';
import { ForechartError } from '../platform/errors.js';
import { type PrivateFolder, privateFolder, removeTree, writingIn } from '../platform/files.js';
import { checkSplit, detectFormat, shardInput, type ShardOptions } from '../sources/population/shards.js';
import { type Job, JOB_VERSION, jobPath, modelPath, readOwn, type Settings, shardsPath, writeOwn } from './job.js';

export interface RunFolder extends PrivateFolder {
  readonly job: Job;
  readonly isResumed?: boolean;
}

export interface RunRequest extends ShardOptions {
  readonly input: string;
  readonly modelDir: string;
  readonly settings: Settings;
}

/** A run's folder within the work folder. */
export const RUN_NAME = /^score-[0-9a-f]{16}\/[0-9a-f]{16}-[0-9a-f]{8}$/;

const digest = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);

/** In the temporary folder, or in `parent`. It goes when the process ends. */
export async function newRun(
  { input, modelDir, settings, ...options }: RunRequest,
  parent?: string,
): Promise<RunFolder> {
  const folder = privateFolder(parent);
  try {
    // Every thread and worker scores with this copy, whatever is installed meanwhile or elsewhere.
    for (const path of [modelPath(folder.path), shardsPath(folder.path)]) mkdirSync(path, { mode: 0o700 });
    await writingIn(folder.path, () => copyFiles(modelDir, modelPath(folder.path)));
    const job: Job = {
      version: JOB_VERSION,
      ...settings,
      ...(await shardInput(input, shardsPath(folder.path), options)),
    };
    checkSplit(job.sharded, settings.split);
    await writeOwn(jobPath(folder.path), job);
    return { ...folder, job };
  } catch (error) {
    folder.remove();
    throw error;
  }
}

async function copyFiles(from: string, to: string): Promise<void> {
  for (const name of readdirSync(from))
    if (statSync(join(from, name)).isFile()) await copyFile(join(from, name), join(to, name));
}

/**
 * In a work folder, where it stays until `remove()`. An earlier run for the same `out` is resumed if its input and
 * settings were the same, and is otherwise removed.
 */
export async function lastingRun(request: RunRequest, workDir: string, out: string): Promise<RunFolder> {
  if (!/^\.\.(?:[\\/]|$)|^[A-Za-z]:/.test(relative(request.input, workDir)))
    throw new ForechartError('invalid-input', '--work-dir must not be inside the input');
  const files = detectFormat(request.input).files.map((file) => {
    const { size, mtimeMs, ctimeMs } = statSync(file);
    return [resolve(file), size, mtimeMs, ctimeMs];
  });
  const fingerprint = digest([JOB_VERSION, request.settings, files]);
  const home = join(workDir, `score-${digest(resolve(out))}`);
  const remove = (): void => removeTree(home);
  const earlier = existsSync(home) && readdirSync(home).find((name) => name.startsWith(fingerprint));
  if (earlier)
    return { path: join(home, earlier), remove, job: readOwn(jobPath(join(home, earlier))), isResumed: true };

  remove();
  mkdirSync(home, { recursive: true, mode: 0o700 });
  try {
    const run = await newRun(request, home);
    const path = join(home, `${fingerprint}-${randomBytes(4).toString('hex')}`);
    renameSync(run.path, path);
    run.remove();
    return { path, remove, job: run.job };
  } catch (error) {
    remove();
    throw error;
  }
}

/** As `RUN_NAME` has it. */
export const runName = (path: string): string => `${basename(join(path, '..'))}/${basename(path)}`;
