// From any input to shards on disk, and from a shard to Timelines.

import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, resolve } from 'node:path';
import { ForechartError } from '../../platform/errors.js';
import { writingIn } from '../../platform/files.js';
import type { Timeline } from '../../timeline/timeline.js';
import { fhirFormat } from '../fhir/shards/format.js';
import { medsFormat } from '../meds/format.js';
import { omopFormat } from '../omop/format.js';
import type { Format, ReadWork, Sharding } from './format.js';
import { checkTotals, Tally, type Totals } from './tally.js';

/** The first that knows the input reads it. */
const FORMATS: readonly Format[] = [medsFormat, omopFormat, fhirFormat];

/** With its folder, all that another thread or machine needs. It is plain JSON. */
export interface Sharded extends Sharding {
  readonly format: string;
  readonly name: string;
  /** When the input was read. */
  readonly now: number;
}

export interface ShardOptions {
  readonly threads?: number;
  readonly memoryMb?: number;
  /** The run stops if a larger share of the lines or rows is broken. */
  readonly maxSetAsidePercent?: number;
}

export function detectFormat(input: string): { format: Format; files: readonly string[] } {
  if (!existsSync(input)) throw new ForechartError('invalid-input', `There is no file or folder ${input}`);
  for (const format of FORMATS) {
    const files = format.filesOf(input);
    if (files) return { format, files };
  }
  throw new ForechartError(
    'invalid-input',
    `${input} holds no .ndjson or .json file of FHIR, no OMOP tables, and no MEDS Parquet files under data/`,
  );
}

/** Sorts the input into `dir`, an empty and private folder. */
export async function shardInput(
  input: string,
  dir: string,
  { threads = availableParallelism(), memoryMb, maxSetAsidePercent }: ShardOptions,
): Promise<{ sharded: Sharded; totals: Totals }> {
  const { format } = detectFormat(input);
  const [now, tally] = [Date.now(), new Tally()];
  const sharding = await writingIn(dir, () => format.shard(input, { dir, tally, threads, memoryMb }));
  checkTotals(tally.totals, maxSetAsidePercent);
  const name = sharding.name ?? basename(resolve(input));
  return { sharded: { ...sharding, format: format.name, name, now }, totals: tally.totals };
}

/** Everyone is in `train` where the input lists no splits. */
export function splitOf({ split = 'train' }: Timeline): string {
  return split;
}

export function checkSplit({ name, splits = ['train'] }: Sharded, split: string | undefined): void {
  if (split === undefined || splits.includes(split)) return;
  const others = splits.join(', ') || 'none';
  throw new ForechartError('invalid-input', `${name} has nobody in the split ${split}. Its splits: ${others}`);
}

export async function* readShard(
  { format, layout, now, gaps = [] }: Sharded,
  shard: number,
  work: Omit<ReadWork, 'now'>,
): AsyncGenerator<readonly Timeline[]> {
  const { only, split } = work;
  const isWanted = (timeline: Timeline): boolean =>
    (only?.has(timeline.patientId) ?? true) && (split === undefined || splitOf(timeline) === split);
  for await (const batch of FORMATS.find(({ name }) => name === format)!.read(layout, shard, { ...work, now })) {
    const wanted = batch.filter(isWanted);
    if (wanted.length === 0) continue;
    yield gaps.length === 0 ? wanted : wanted.map((timeline) => ({ ...timeline, gaps: [...gaps, ...timeline.gaps] }));
  }
}
