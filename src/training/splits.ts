import type { AnyBundle } from '../bundle/read.js';
import { evaluate, type EvaluateOptions, type Report } from '../evaluation/evaluate.js';
import { memberOf, type People as Input, type Sample, sampleOfSplit } from '../evaluation/sample.js';
import { sample, seededRandom } from '../learners/random.js';
import { groupBy } from '../platform/groups.js';
import type { Cohort } from '../sources/population/cohort.js';
import { cutOff } from '../tasks/cut-off.js';
import type { Source } from '../tasks/labels.js';
import { lotOf, partOf, type SplitRule, untilOf } from '../tasks/splits.js';
import type { Example } from '../tasks/task.js';
import { compareText, type Timeline } from '../timeline/timeline.js';
import type { Drawn, Extra } from './memory/drawn.js';
import type { Progress } from './progress.js';

/** People to fit on, and other people to choose and calibrate on. */
export interface People {
  readonly train: readonly Timeline[];
  readonly tuning: readonly Timeline[];
}

/** Of the training people, when the cohorts have no tuning split. */
const TUNING_SHARE = 1 / 8;

/** Whom to fit on and whom to choose on, with a note if the latter had to be set aside. */
export function splitPeople(cohorts: readonly Cohort[], seed: number): { people: People; notes: string[] } {
  const everyoneIn = (split: string): Timeline[] => cohorts.flatMap(({ splits }) => splits.get(split) ?? []);
  const people = { train: everyoneIn('train'), tuning: everyoneIn('tuning') };
  if (people.tuning.length > 0) return { people, notes: [] };
  const tuning = new Set(sample(people.train, Math.floor(people.train.length * TUNING_SHARE), seededRandom(seed)));
  return {
    people: { train: people.train.filter((person) => !tuning.has(person)), tuning: [...tuning] },
    notes: [`There is no tuning split, so ${tuning.size} training people were set aside as one.`],
  };
}

/** The split of someone drawn for their outcome. Where tuning people are set aside, the same share of these is. */
export function extraSplitter(cohorts: readonly Cohort[], seed: number): (extra: Extra<Example>) => string {
  if (cohorts.some(({ splits }) => splits.has('tuning'))) return ({ split }) => split;
  return ({ timeline }) => (lotOf(timeline.patientId, `tuning ${seed}`) < TUNING_SHARE ? 'tuning' : 'train');
}

/** A cohort to train on. */
export interface TrainingCohort extends Cohort, Source {
  /** Whom to report on, where that is not simply its `held_out`. */
  readonly heldOut?: Sample;
  /** Present where not everyone fitted in memory. */
  readonly drawn?: Drawn;
}

export function heldOutOf(cohort: TrainingCohort): Sample | undefined {
  return cohort.heldOut ?? (cohort.splits.has('held_out') ? sampleOfSplit(cohort, 'held_out') : undefined);
}

/** The report on each cohort that has anyone held out. */
export async function heldOutReports(
  bundle: AnyBundle,
  cohorts: readonly TrainingCohort[],
  { progress, ...options }: EvaluateOptions & { readonly progress: Progress },
): Promise<Report[]> {
  const samples = cohorts.flatMap((cohort) => heldOutOf(cohort) ?? []);
  const reports: Report[] = [];
  for (const [done, sample] of samples.entries()) {
    progress('Scoring held_out', done, samples.length);
    const { report } = await evaluate(bundle, sample, options);
    if (report) reports.push(report());
    progress('Scoring held_out', done + 1, samples.length);
  }
  return reports;
}

/** Shares an input's people out by the rule. Under a split by time, those to learn from have their charts cut off. */
export function splitCohort(
  source: Omit<Input, 'batches'>,
  everyone: readonly Timeline[],
  rule: SplitRule,
): TrainingCohort {
  const until = untilOf(rule);
  const people = everyone.toSorted((a, b) => compareText(a.patientId, b.patientId));
  const known = until === undefined ? people : people.map((timeline) => cutOff(timeline, until));
  const splits = groupBy(known, (timeline) => partOf(rule, memberOf(timeline, source), -Infinity));
  return { name: source.name, dir: source.dir, splits, until };
}
