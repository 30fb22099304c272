// FHIR files of any size: Bulk NDJSON in any order, and Bundles.

import { createReadStream, existsSync, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { ForechartError } from '../../../platform/errors.js';
import { orThrow } from '../../../platform/failure.js';
import { writeWhole } from '../../../platform/files.js';
import { shippedPath } from '../../../platform/paths.js';
import { type Format, shardCount, type Sharding, type ShardWork } from '../../population/format.js';
import { checkTotals } from '../../population/tally.js';
import { withAbsentKinds } from '../absent.js';
import { exportGaps, fhirFilesIn, gapsFile, LINE_FILE } from '../folder.js';
import sortLane, { type LaneResult, type LaneTask, MEDICATIONS, type Piece, spillPath } from './lane.js';
import { isGzipped } from './lines.js';
import { indexMedications } from './medications.js';
import { DELETIONS_FILE, type Layout, NAMES_FILE, readFhirShard } from './read.js';

const BYTES_A_SHARD = 16 * 2 ** 20;
/** Less than this does not repay the start of a thread. */
const BYTES_A_LANE = 32 * 2 ** 20;
/** More only wait for the disk. */
const MAX_LANES = 8;
const USUAL_COMPRESSION = 12;
/** Every thread holds them all. */
const MAX_DELETIONS = 2_000_000;

export const fhirFormat: Format<Layout> = {
  name: 'FHIR',
  filesOf(input) {
    const files = fhirFilesIn(input);
    return files.length > 0 ? files.concat([gapsFile(input)].filter(existsSync)) : undefined;
  },
  shard,
  read: readFhirShard,
};

async function shard(input: string, { dir, tally, threads }: ShardWork): Promise<Sharding<Layout>> {
  const gaps = exportGaps(input);
  const files = fhirFilesIn(input).map((path, file) => ({
    path,
    file,
    name: relative(input, path) || basename(path),
    bytes: statSync(path).size * (isGzipped(path) ? USUAL_COMPRESSION : 1),
  }));
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const shards = shardCount(total, BYTES_A_SHARD);
  const parts = await divide(files, total / Math.min(threads, MAX_LANES, shardCount(total, BYTES_A_LANE)));
  const results = await runLanes(parts.map((pieces, lane) => ({ dir, lane, shards, pieces })));

  const lanes: Layout['lanes'][number][] = [];
  let linesBefore = 0;
  for (const [lane, { totals, linesOfLastPiece }] of results.entries()) {
    const [first, second] = parts[lane]! as [Piece, Piece?];
    if (!first.start) linesBefore = 0;
    lanes.push({ file: first.file, linesBefore });
    const broken = totals.broken.map((each) =>
      each.file === first.name && each.number ? { ...each, number: each.number + linesBefore } : each,
    );
    tally.add({ ...totals, broken });
    linesBefore = linesOfLastPiece + (second ? 0 : linesBefore);
  }
  if (!results.some(({ seen }) => seen.types.has('Patient'))) {
    checkTotals(tally.totals);
    throw new ForechartError('invalid-input', `${input} holds no Patient resource in UTF-8 JSON.`);
  }
  const deletions = results.flatMap((result) => result.deletions);
  if (deletions.length > MAX_DELETIONS)
    throw new ForechartError('too-large', `${input} deletes over 2,000,000 resources. Make a fresh export.`);

  // A file's name may be a patient's, so neither of these is part of the layout.
  await writeWhole(join(dir, NAMES_FILE), [JSON.stringify(files.map(({ name }) => name))]);
  if (deletions.length > 0) await writeWhole(join(dir, DELETIONS_FILE), [JSON.stringify(deletions)]);
  await indexMedications(dir, lanes.map((_, lane) => spillPath(dir, MEDICATIONS, lane)).filter(existsSync));
  const bytes = Array.from({ length: shards }, (_, i) => results.reduce((sum, result) => sum + result.bytes[i]!, 0));
  const found = new Map(results.flatMap((result) => result.gaps.map((gap) => [gap.description, gap] as const)));
  const seen = results.map((result) => result.seen);
  return { shards, layout: { lanes, bytes }, gaps: [...withAbsentKinds(gaps, seen), ...found.values()] };
}

/** Runs of the input of about `share` bytes each, in its order. Only plain NDJSON can be cut. */
async function divide(files: readonly (Piece & { bytes: number })[], share: number): Promise<Piece[][]> {
  const parts: Piece[][] = [];
  let room = 0;
  for (const { bytes, ...file } of files) {
    const canCut = LINE_FILE.test(file.path) && !isGzipped(file.path);
    for (let start = 0, end = -1; end < bytes; start = end) {
      if (parts.length === 0 || (bytes > 0 && room <= (canCut ? 0 : Math.min(bytes, share) / 2))) {
        parts.push([]);
        room = Math.ceil(share);
      }
      end = canCut && bytes - start > room ? await endOfLine(file.path, start + room) : bytes;
      parts.at(-1)!.push({ ...file, start, end: end < bytes ? end : undefined });
      room -= end - start;
    }
  }
  return parts;
}

async function endOfLine(path: string, start: number): Promise<number> {
  let position = start;
  for await (const chunk of createReadStream(path, { start }) as AsyncIterable<Buffer>) {
    if (chunk.includes('\n')) return position + chunk.indexOf('\n') + 1;
    position += chunk.length;
  }
  return position;
}

/** This thread takes the first. */
async function runLanes([first, ...others]: readonly LaneTask[]): Promise<LaneResult[]> {
  if (others.length === 0) return [orThrow(await sortLane(first!))];
  const { Piscina } = await import('piscina');
  const pool = new Piscina<LaneTask, Awaited<ReturnType<typeof sortLane>>>({
    filename: shippedPath('dist', 'sources', 'fhir', 'shards', 'lane.js'),
    minThreads: 0,
    maxThreads: Math.min(others.length, MAX_LANES - 1),
    execArgv: [],
  });
  try {
    const elsewhere = others.map((task) => pool.run(task));
    return (await Promise.all([sortLane(first!), ...elsewhere])).map(orThrow);
  } finally {
    await pool.destroy();
  }
}
