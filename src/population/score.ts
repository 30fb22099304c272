// The work on one shard, the same in any thread and on any machine.

import { setImmediate } from 'node:timers/promises';
import { strongestDrivers } from '../findings/finding.js';
import { writeWhole } from '../platform/files.js';
import { scoreEach } from '../scoring/batch.js';
import type { Model } from '../scoring/model.js';
import { readShard } from '../sources/population/shards.js';
import { Tally, type Totals } from '../sources/population/tally.js';
import { meets } from '../tasks/onset/rules.js';
import type { Terminology } from '../terminology/terminology.js';
import { ageInYears, type Gap, latestVisit, type Omission, type Timeline } from '../timeline/timeline.js';
import { describeDriver } from '../views/phrases.js';
import type { Ranked } from '../views/risk-assessment.js';
import { type Job, readOwn, resultPath, rowsPath, shardsPath, type Task, wantedPath, writeOwn } from './job.js';
import { type Candidate, Ranking } from './ranking.js';
import { type RankedLine, rowWriter, type Scored } from './rows.js';

export interface Scorer {
  /** The run's folder. */
  readonly dir: string;
  readonly job: Job;
  readonly model: Model;
  readonly terminology: Terminology;
}

export const COUNTS = ['patients', 'rows', 'outOfRange', 'incomplete', 'records'] as const;
export type Counts = Record<(typeof COUNTS)[number], number> & {
  unmapped: Partial<Record<Omission['kind'], number>>;
  /** How many charts are incomplete for each cause. */
  causes: Record<string, number>;
};

export function noCounts(): Counts {
  return { patients: 0, rows: 0, outOfRange: 0, incomplete: 0, records: 0, unmapped: {}, causes: {} };
}

export interface ScoreResult {
  /** Of its rows. */
  readonly bytes: number;
  readonly counts: Counts;
  readonly totals: Totals;
  readonly candidates: readonly Candidate[];
}

export interface ExplainResult {
  readonly bytes: number;
  readonly lines: readonly RankedLine[];
}

export type Wanted = readonly (readonly [
  patientId: string,
  ranks: readonly (readonly [label: number, rank: number])[],
])[];

const REASONS = 3;
const [DIED, UNBORN, OUTSIDE] = ['died', 'not yet born', "outside the model's cohort"];
const [OUT_OF_RANGE, INCOMPLETE] = ["outside the model's range", 'incomplete chart'];

export async function runTask(scorer: Scorer, task: Task): Promise<void> {
  const result = await (task.stage === 'score' ? scoreShard : explainShard)(scorer, task);
  await writeOwn(resultPath(scorer.dir, task), result);
}

async function scoreShard(scorer: Scorer, task: Task): Promise<ScoreResult> {
  const { dir, job, model } = scorer;
  const writer = rowWriter(job.output!, model);
  const [tally, counts, ranking] = [new Tally(), noCounts(), new Ranking(model.labels.length, job.top)];
  let bytes = 0;

  function note({ timeline, scores: { probabilities }, notes }: Scored, start: number): void {
    const { patientId, events, visits, omissions } = timeline;
    counts.patients++;
    counts.outOfRange += Number(notes.includes(OUT_OF_RANGE));
    counts.incomplete += Number(notes.includes(INCOMPLETE));
    if (notes.includes(INCOMPLETE))
      for (const cause of new Set(unreadOf(timeline, model))) counts.causes[cause] = (counts.causes[cause] ?? 0) + 1;
    counts.records += events.length + visits.length + omissions.length;
    for (const { kind } of omissions) counts.unmapped[kind] = (counts.unmapped[kind] ?? 0) + 1;
    const ranked = [DIED, UNBORN, OUTSIDE].some((note) => notes.includes(note)) ? 0 : model.labels.length;
    for (let label = 0; label < probabilities.length; label++) {
      const probability = probabilities[label]!;
      if (!Number.isNaN(probability)) counts.rows++;
      if (label < ranked && ranking.admits(label, probability))
        ranking.add({ label, probability, patientId, shard: task.shard, start, end: bytes });
    }
  }

  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const some of scoredIn(scorer, task.shard, tally)) {
      const buffers = await Promise.all(some.map(async (scored) => writer.rest(scored)));
      for (const [i, { length }] of buffers.entries()) note(some[i]!, (bytes += length) - length);
      yield Buffer.concat(buffers);
    }
  }
  await writeWhole(rowsPath(dir, task), chunks());
  return { bytes, counts, totals: tally.totals, candidates: ranking.lists().flat() };
}

async function explainShard(scorer: Scorer, task: Task): Promise<ExplainResult> {
  const { dir, job, model, terminology } = scorer;
  const writer = rowWriter(job.output!, model);
  const wanted = new Map(readOwn<Wanted>(wantedPath(dir, task.shard)));
  const lines: RankedLine[] = [];
  let bytes = 0;

  async function reasonsFor({ timeline, scores }: Scored, label: number): Promise<string[]> {
    const person = { age: ageInYears(timeline, job.at), sex: timeline.sex };
    return strongestDrivers(await scores.explain(label), REASONS).map(
      (driver) => driver.name ?? describeDriver(driver, undefined, person, terminology),
    );
  }

  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const some of scoredIn(scorer, task.shard, new Tally(), new Set(wanted.keys()))) {
      for (const scored of some) {
        const ranks = new Map<number, Ranked>();
        for (const [label, rank] of wanted.get(scored.timeline.patientId)!)
          ranks.set(label, { rank, reasons: await reasonsFor(scored, label) });
        lines.push(...(await writer.ranked(scored, ranks)));
        const rest = await writer.rest(scored, ranks);
        bytes += rest.length;
        yield rest;
      }
    }
  }
  await writeWhole(rowsPath(dir, task), chunks());
  return { bytes, lines };
}

async function* scoredIn(
  { dir, job: { sharded, at, split }, model, terminology }: Scorer,
  shard: number,
  tally: Tally,
  only?: ReadonlySet<string>,
): AsyncGenerator<Scored[]> {
  const score = async (timeline: Timeline): Promise<Scored> => {
    const occasion = { at, visit: model.task === 'code-audit' ? latestVisit(timeline, at) : undefined };
    const scores = await model.score(timeline, occasion);
    const notes: string[] = [];
    if ((timeline.death ?? Infinity) <= at) notes.push(DIED);
    else if ((timeline.birth ?? -Infinity) > at) notes.push(UNBORN);
    else if (isOutsideCohort(model, timeline, at)) notes.push(OUTSIDE);
    if (scores.outOfRange.length > 0) notes.push(OUT_OF_RANGE);
    if (unreadOf(timeline, model).length > 0) notes.push(INCOMPLETE);
    return { timeline, occasion, scores, notes };
  };
  for await (const batch of readShard(sharded, shard, { dir: shardsPath(dir), terminology, tally, split, only })) {
    for await (const some of scoreEach(batch, score)) yield some.map(([, scored]) => scored);
    // This thread may also have Ctrl-C, a queue's locks and other threads to attend to.
    await setImmediate();
  }
}

/** What could not be read of the kinds that the model goes by, in our own words. */
function unreadOf({ gaps, omissions }: Timeline, { lookbackDays }: Model): string[] {
  const isRead = ({ kind }: Pick<Gap, 'kind'>): boolean => !kind || kind === 'visit' || kind in lookbackDays;
  return [
    ...gaps.filter(isRead).map(({ description }) => description),
    ...omissions.filter((each) => each.reason === 'unreadable' && isRead(each)).map(({ label }) => label),
  ];
}

/** Such a patient gets a number, as everyone does, and no rank. */
function isOutsideCohort({ onset, warning }: Model, timeline: Timeline, at: number): boolean {
  if (!onset) return warning?.cohortFault(timeline, at) !== undefined;
  const { minimumAge, requires } = onset.onset;
  return (ageInYears(timeline, at) ?? Infinity) < minimumAge || !requires.every((each) => meets(each, timeline, at));
}
