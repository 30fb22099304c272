// What an input format implements. It sorts its input by patient into shards on disk, and then any thread or machine
// that sees the folder can read any shard by itself, any number of times.

import type { Terminology } from '../../terminology/terminology.js';
import type { Gap, Timeline } from '../../timeline/timeline.js';
import type { Tally } from './tally.js';

export interface Format<Layout = unknown> {
  /** `FHIR`, `OMOP`, `MEDS`. */
  readonly name: string;
  /**
   * Every file that it would read, or undefined if the input, which exists, is not in this format. A run resumes only
   * while none of them has changed.
   */
  filesOf(input: string): readonly string[] | undefined;
  /** Reads the input once. All of a patient's records go to one shard, and the same input gives the same shards. */
  shard(input: string, work: ShardWork): Promise<Sharding<Layout>>;
  /**
   * One shard's patients, each once, in a fixed order and in bounded memory. It reads nothing but `work.dir`, which may
   * have another path than it had for `shard`, and leaves it as it was.
   */
  read(layout: Layout, shard: number, work: ReadWork): AsyncIterable<readonly Timeline[]>;
}

export interface ShardWork {
  /** An empty folder that only its owner can enter. The caller removes it. */
  readonly dir: string;
  /** Takes the count of all lines and rows, and the broken ones. The caller stops the run if they are too many. */
  readonly tally: Tally;
  readonly threads: number;
  /** For a format that DuckDB sorts. */
  readonly memoryMb?: number;
}

/** Plain JSON, with no patient data and no absolute path. */
export interface Sharding<Layout = unknown> {
  /** They are numbered from 0, and some may be empty. */
  readonly shards: number;
  /** Whatever else `read` must know. */
  readonly layout: Layout;
  /** The data set's own name for itself. */
  readonly name?: string;
  /** The splits that have people, if the input lists any. Each Timeline then has its `split`. */
  readonly splits?: readonly string[];
  /** What anyone's chart may lack, such as a table. The caller adds them to every Timeline. */
  readonly gaps?: readonly Gap[];
}

export interface ReadWork {
  readonly dir: string;
  readonly terminology: Terminology;
  /** When the input was read. */
  readonly now: number;
  /** Takes the lines and rows that show themselves broken only now. */
  readonly tally: Tally;
  /** No one else is wanted. A format may use these to save work; the caller filters in any case. */
  readonly only?: ReadonlySet<string>;
  readonly split?: string;
}

const MAX_SHARDS = 512;

/** How many shards to make of `size` bytes or rows. It never depends on the machine, since it orders the results. */
export function shardCount(size: number, perShard: number): number {
  return Math.max(1, Math.min(MAX_SHARDS, Math.ceil(size / perShard)));
}
