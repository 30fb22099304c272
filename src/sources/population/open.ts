import { privateFolder } from '../../platform/files.js';
import { loadTerminology, type Terminology } from '../../terminology/terminology.js';
import type { Gap, Timeline } from '../../timeline/timeline.js';
import { checkSplit, readShard, type Sharded, shardInput, type ShardOptions } from './shards.js';
import { checkTotals, Tally, type Totals } from './tally.js';

export interface PopulationOptions extends ShardOptions {
  readonly terminology?: Terminology;
}

/** Everyone in an input, however many. They wait on disk until `close()`. */
export interface Population {
  readonly name: string;
  /** `FHIR`, `OMOP` or `MEDS`. */
  readonly format: string;
  /** The input's path, under which MEDS keeps its label files. */
  readonly dir: string;
  /** The splits that the input lists; undefined if it lists none. A Timeline's `split` is that person's. */
  readonly splits?: readonly string[];
  /** What anyone's chart may lack. Each Timeline has these among its own. */
  readonly gaps: readonly Gap[];
  /** Whole once `batches` has been read to its end, since some lines show themselves broken only then. */
  readonly totals: Totals;
  /**
   * Each person once, in the same order on every call, which reads them from disk again. Throws if nobody is in `split`
   * (see `splitOf`), or if too much has been set aside.
   */
  batches(split?: string, only?: ReadonlySet<string>): AsyncIterable<readonly Timeline[]>;
  /** Removes the spilled data. An exit or Ctrl-C does too. */
  close(): Promise<void>;
}

/** Reads FHIR (Bulk NDJSON or Bundles), OMOP or MEDS, and sorts it by patient in the system's temporary folder. */
export async function openPopulation(input: string, options: PopulationOptions = {}): Promise<Population> {
  const folder = privateFolder();
  try {
    return populationOf(input, await shardInput(input, folder.path, options), folder, options);
  } catch (error) {
    folder.remove();
    throw error;
  }
}

/** Runs `use`, and closes the population whatever happens. */
export async function withPopulation<T>(
  input: string,
  options: PopulationOptions,
  use: (population: Population) => Promise<T>,
): Promise<T> {
  const population = await openPopulation(input, options);
  try {
    return await use(population);
  } finally {
    await population.close();
  }
}

/** The people in a folder that `shardInput` has filled. */
export function populationOf(
  input: string,
  { sharded, totals }: { sharded: Sharded; totals: Totals },
  folder: { path: string; remove(): void },
  { terminology = loadTerminology(), maxSetAsidePercent }: PopulationOptions,
): Population {
  const foundLater = new Map<number, Totals>();
  const allTotals = (): Totals =>
    [totals, ...foundLater.values()].reduce((sum, more) => sum.add(more), new Tally()).totals;
  return {
    name: sharded.name,
    format: sharded.format,
    dir: input,
    splits: sharded.splits,
    gaps: sharded.gaps ?? [],
    get totals() {
      return allTotals();
    },
    async *batches(split, only) {
      checkSplit(sharded, split);
      for (let shard = 0; shard < sharded.shards; shard++) {
        const tally = new Tally();
        yield* readShard(sharded, shard, { dir: folder.path, terminology, tally, split, only });
        if (tally.totals.setAside <= (foundLater.get(shard)?.setAside ?? 0)) continue;
        foundLater.set(shard, tally.totals);
        checkTotals(allTotals(), maxSetAsidePercent);
      }
    },
    close: () => Promise.resolve(folder.remove()),
  };
}
