// A run from its shards to its output file. It does only the tasks that have no result yet.

import { createReadStream, existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { orFault, sqlPath, sqlText, withDuckDb } from '../platform/duckdb.js';
import { type Chunks, writeWhole } from '../platform/files.js';
import { groupBy } from '../platform/groups.js';
import { checkTotals, Tally, type Totals } from '../sources/population/tally.js';
import type { Omission } from '../timeline/timeline.js';
import type { Progress } from '../training/progress.js';
import { type Job, readOwn, resultPath, rowsPath, type Runner, type Task, wantedPath, writeOwn } from './job.js';
import { type Candidate, Ranking } from './ranking.js';
import { compareKeys, CSV_HEADER, type RankedLine } from './rows.js';
import { type Counts, COUNTS, type ExplainResult, noCounts, type ScoreResult, type Wanted } from './score.js';

export interface RunOptions {
  readonly dir: string;
  readonly job: Job;
  /** How many outcomes the model has. */
  readonly labels: number;
  readonly runner: Runner;
  readonly progress: Progress;
  readonly maxSetAsidePercent?: number;
}

const STAGE_NAMES = { score: 'Scoring shards', explain: 'Explaining the top' };

export async function scoreToFile(out: string, options: RunOptions): Promise<{ counts: Counts; totals: Totals }> {
  const { dir, job, labels, maxSetAsidePercent } = options;
  const [counts, tally, ranking] = [noCounts(), new Tally().add(job.totals), new Ranking(labels, job.top)];
  const shards = Array.from({ length: job.sharded.shards }, (_, shard) => shard);
  await runStage<ScoreResult>('score', shards, options, (result) => {
    checkTotals(tally.add(result.totals).totals, maxSetAsidePercent);
    for (const count of COUNTS) counts[count] += result.counts[count];
    for (const [kind, count] of Object.entries(result.counts.unmapped) as [Omission['kind'], number][])
      counts.unmapped[kind] = (counts.unmapped[kind] ?? 0) + count;
    for (const [cause, count] of Object.entries(result.counts.causes))
      counts.causes[cause] = (counts.causes[cause] ?? 0) + count;
    for (const candidate of result.candidates) ranking.add(candidate);
  });

  const top = ranking.lists().flatMap((list) => list.map((candidate, index) => ({ ...candidate, rank: index + 1 })));
  const byShard = groupBy(top, ({ shard }) => shard);
  for (const [shard, candidates] of byShard) {
    const wanted: Wanted = [...groupBy(candidates, ({ patientId }) => patientId)].map(([patientId, own]) => [
      patientId,
      own.map(({ label, rank }) => [label, rank]),
    ]);
    await writeOwn(wantedPath(dir, shard), wanted);
  }
  const ranked: RankedLine[] = [];
  await runStage<ExplainResult>('explain', [...byShard.keys()], options, ({ lines }) => {
    for (const line of lines) ranked.push(line);
  });

  async function* chunks(): AsyncGenerator<string | Buffer> {
    if (job.output !== 'ndjson') yield CSV_HEADER;
    for (const [, text] of ranked.sort(([a], [b]) => compareKeys(a, b))) yield text;
    for (const shard of shards) {
      const explained = byShard.get(shard);
      if (explained) yield* bytesOf(rowsPath(dir, { stage: 'explain', shard }));
      yield* bytesOf(rowsPath(dir, { stage: 'score', shard }), explained);
    }
  }
  await (job.output === 'parquet' ? writeParquet(out, chunks(), dir) : writeWhole(out, chunks()));
  return { counts, totals: tally.totals };
}

async function runStage<Result extends { bytes: number }>(
  stage: Task['stage'],
  shards: readonly number[],
  { dir, runner, progress }: RunOptions,
  use: (result: Result) => void,
): Promise<void> {
  let done = 0;
  const take = (task: Task): void => {
    use(readOwn<Result>(resultPath(dir, task)));
    if (shards.length > 1) progress(STAGE_NAMES[stage], ++done, shards.length);
  };
  const left = shards.map((shard) => ({ stage, shard })).filter((task) => !isWhole(dir, task) || void take(task));
  if (left.length > 0) await runner(left, take);
}

/** A machine that lost its power may have left files that are cut short. Their task is done again. */
function isWhole(dir: string, task: Task): boolean {
  if (!existsSync(resultPath(dir, task))) return false;
  try {
    if (readOwn<{ bytes: number }>(resultPath(dir, task)).bytes === statSync(rowsPath(dir, task)).size) return true;
  } catch {
    // It is not whole either.
  }
  rmSync(resultPath(dir, task));
  return false;
}

/** A file without these patients' rows. */
async function* bytesOf(path: string, without: readonly Candidate[] = []): AsyncGenerator<Buffer> {
  const holes = without.toSorted((a, b) => b.start - a.start);
  let [offset, from] = [0, 0];
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 }) as AsyncIterable<Buffer>) {
    const end = offset + chunk.length;
    while (from < end) {
      const hole = (holes.at(-1)?.start ?? end) < end ? holes.pop() : undefined;
      const to = hole?.start ?? end;
      if (to > from) yield chunk.subarray(from - offset, to - offset);
      from = hole?.end ?? end;
    }
    offset = end;
  }
}

/** DuckDB makes files that anyone may read, so it works in the run's folder. */
async function writeParquet(out: string, csv: Chunks, dir: string): Promise<void> {
  const [source, parquet] = [join(dir, 'all.csv'), join(dir, 'all.parquet')];
  await writeWhole(source, csv);
  const types = { probability: 'DOUBLE', rank: 'INTEGER' } as Partial<Record<string, string>>;
  const columns = CSV_HEADER.trim().split(',');
  const copy = `COPY (FROM read_csv(${sqlPath(source)}, auto_detect = false, header = true, quote = '"', escape = '"',
      columns = {${columns.map((name) => `'${name}': '${types[name] ?? 'VARCHAR'}'`).join()}}))
    TO ${sqlText(parquet)} (FORMAT parquet, COMPRESSION zstd)`;
  await withDuckDb({ dir, memoryMb: 512 }, (connection) => orFault(`Cannot write ${out}`, connection.run(copy), dir));
  await writeWhole(out, bytesOf(parquet));
}
