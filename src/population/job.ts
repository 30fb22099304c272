// A run's folder. Its files are the only record of what is done, so a run survives the loss of any process or queue.
//
//   job.json  model/  shards/          written before any task starts
//   score-N.rows  score-N.json         shard N's rows, then their summary
//   wanted-N.json                      its patients who rank among the top
//   explain-N.rows  explain-N.json     their other rows, then the ranked ones

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeWhole } from '../platform/files.js';
import type { Sharded } from '../sources/population/shards.js';
import type { Totals } from '../sources/population/tally.js';
import type { OutputKind } from './rows.js';

export const JOB_VERSION = 2;

/** All that decides a run's result, apart from its input. */
export interface Settings {
  /** The model's version. */
  readonly model: string;
  /** A digest of the program's version, the terminology and the environment's data. Only with a work folder. */
  readonly site?: string;
  readonly at: number;
  readonly split?: string;
  readonly output?: OutputKind;
  /** How many patients are ranked and explained for each outcome. */
  readonly top: number;
}

export interface Job extends Settings {
  readonly version: typeof JOB_VERSION;
  readonly sharded: Sharded;
  /** Of the sort. */
  readonly totals: Totals;
}

export const STAGES = ['score', 'explain'] as const;

/** A piece of work that may be done any number of times, anywhere, with the same result. */
export interface Task {
  readonly stage: (typeof STAGES)[number];
  readonly shard: number;
}

/** Resolves when every task has its result in the folder. If `onDone` throws, it starts no more and throws that. */
export type Runner = (tasks: readonly Task[], onDone: (task: Task) => void) => Promise<void>;

export const jobPath = (dir: string): string => join(dir, 'job.json');
export const modelPath = (dir: string): string => join(dir, 'model');
export const shardsPath = (dir: string): string => join(dir, 'shards');
export const wantedPath = (dir: string, shard: number): string => join(dir, `wanted-${shard}.json`);
export const rowsPath = (dir: string, { stage, shard }: Task): string => join(dir, `${stage}-${shard}.rows`);
/** It is written last: the task is done when this exists. */
export const resultPath = (dir: string, { stage, shard }: Task): string => join(dir, `${stage}-${shard}.json`);

export const readOwn = <T>(path: string): T => JSON.parse(readFileSync(path, 'utf8')) as T;
export const writeOwn = (path: string, value: unknown): Promise<void> => writeWhole(path, [JSON.stringify(value)]);
