import { ForechartError } from '../../platform/errors.js';
import { DAY_MS, YEAR_MS } from '../../platform/time.js';
import type { Environment } from '../../sources/environment/environment.js';
import type { Cohort } from '../../sources/population/cohort.js';
import { firstRecordOf, type Timeline, type Visit } from '../../timeline/timeline.js';
import {
  ANY_TIME,
  labelledRows,
  lastRecordAmong,
  OUT_OF_PERIOD,
  type Row,
  type Source,
  type Takes,
} from '../labels.js';
import type { Example } from '../task.js';
import { type CohortTest, cohortTests } from './cohort.js';
import type { Definition } from './definition.js';
import { usesOf } from './visits.js';

export interface WarningExample extends Example, Row {
  readonly split: string;
}

/** How a cohort came down to its rows. */
export interface Attrition {
  readonly cohort: string;
  readonly labels: string;
  readonly people: number;
  /** In order, each rule with the people who had a row before it and none after. */
  readonly removed: readonly { rule: string; people: number }[];
  readonly rows: number;
  readonly outcomes: number;
  /** The rows left out because a visit's primary diagnosis could not be told. */
  readonly unranked: number;
}

const UNRANKED = 'with a visit whose primary diagnosis is not marked';

/** Those of the visits that began after `at` and within the horizon. */
export function inHorizon(visits: readonly Visit[], { horizonDays }: Definition, at: number): Visit[] {
  return visits.filter(({ start }) => start > at && start <= at + horizonDays * DAY_MS);
}

/** The task's month ends that follow a record of the person's by less than a year. */
export function indexTimesOf({ indexEveryMonths }: Definition, timeline: Timeline): number[] {
  const records = [...timeline.events.map(({ known }) => known), ...timeline.visits.map(({ start }) => start)];
  records.sort((a, b) => a - b);
  const year = new Date(firstRecordOf(timeline)).getUTCFullYear();
  const times: number[] = [];
  for (let months = indexEveryMonths, seen = 0; records.length > 0; months += indexEveryMonths) {
    const at = Date.UTC(year, months) - 1;
    while (seen < records.length && records[seen]! <= at) seen++;
    if (seen > 0 && at - records[seen - 1]! < YEAR_MS) times.push(at);
    else if (seen === records.length) break;
  }
  return times;
}

/**
 * The tests that a row passes if its label can be had from the person's visits. None of them favours either label: were the
 * outcome itself to count as follow-up, a model would learn that those who are seldom seen are at high risk.
 */
function followUpTests(definition: Definition, endOfData: number): CohortTest[] {
  const { horizonDays, graceDays } = definition;
  const mustBeSeenAt = (at: number): number => at + (horizonDays - (graceDays ?? 0) - 1) * DAY_MS;
  const has = (which: 'sure' | 'unsure', timeline: Timeline, at: number): boolean =>
    inHorizon(usesOf(definition, timeline)[which], definition, at).length > 0;

  function isFollowed(timeline: Timeline, at: number): boolean {
    if (graceDays === null || timeline.death !== undefined) return true;
    const uses = new Set<string | undefined>(
      inHorizon(usesOf(definition, timeline).sure, definition, at).map(({ id }) => id),
    );
    const event = timeline.events.findLast(({ visit }) => !uses.has(visit));
    const visit = timeline.visits.findLast(({ id, state }) => !uses.has(id) && state !== 'planned');
    return Math.max(event?.time ?? -Infinity, visit?.start ?? -Infinity) >= mustBeSeenAt(at);
  }
  return [
    { name: 'the data ends within the horizon', passes: (_, at) => endOfData >= mustBeSeenAt(at) },
    { name: 'not followed to the horizon', passes: isFollowed },
    { name: UNRANKED, passes: (timeline, at) => !has('unsure', timeline, at) || has('sure', timeline, at) },
  ];
}

function derivedRows(definition: Definition, timeline: Timeline): Row[] {
  const { sure } = usesOf(definition, timeline);
  return indexTimesOf(definition, timeline).map((at) => ({ at, occurred: inHorizon(sure, definition, at).length > 0 }));
}

export interface WarningReader {
  /** A person's rows: from the label files where there are any, and else by the task's rules. */
  examplesOf(timeline: Timeline, takes?: Takes): (Example & Row)[];
  /** Of those read so far. Throws if most outcomes could not be told. */
  attrition(): Attrition;
}

export async function warningReader(
  source: Source,
  definition: Definition,
  environment: Environment,
  endOfData: () => number | Promise<number>,
): Promise<WarningReader> {
  const { labelFolder, settings } = definition.outcome;
  const labelled = await labelledRows(source, labelFolder, definition.horizonDays);
  if (!labelled && settings.length === 0) {
    throw new ForechartError('invalid-input', `${source.dir} has no labels in tasks/${labelFolder}`);
  }
  const { person, disease, site } = cohortTests(definition, environment);
  const tests = [...person, ...disease, ...site, ...(labelled ? [] : followUpTests(definition, await endOfData()))];
  const steps = [
    labelled ? 'not in the label files' : 'with no record',
    OUT_OF_PERIOD,
    ...tests.map(({ name }) => name),
  ];
  const removed = steps.map((rule) => ({ rule, people: 0 }));
  const counts = { people: 0, rows: 0, outcomes: 0, unranked: 0 };

  return {
    examplesOf(timeline, takes = ANY_TIME) {
      const all = labelled ? (labelled.get(timeline.patientId) ?? []) : derivedRows(definition, timeline);
      let furthest = Math.sign(all.length);
      const kept = all.filter(({ at }) => {
        if (!takes(at)) return false;
        const failed = tests.findIndex(({ passes }) => !passes(timeline, at));
        counts.unranked += Number(tests[failed]?.name === UNRANKED);
        furthest = Math.max(furthest, failed + 2);
        return failed < 0;
      });
      counts.people++;
      counts.rows += kept.length;
      counts.outcomes += kept.filter(({ occurred }) => occurred).length;
      if (kept.length === 0) removed[furthest]!.people++;
      return kept.map((row) => ({ ...row, timeline }));
    },
    attrition() {
      if (counts.unranked > counts.outcomes) {
        throw new ForechartError(
          'invalid-input',
          `In ${source.name}, ${counts.unranked} rows may have the outcome and only ${counts.outcomes} surely do, since its visits' diagnoses have no ranks. ` +
            'Add a rank column, or if each diagnosis of a visit is a reason for it, set "unranked": "primary" in the task file',
        );
      }
      const labels = labelled ? `tasks/${labelFolder}` : "the task's rules";
      return { cohort: source.name, labels, ...counts, removed: removed.filter((step) => step.people > 0) };
    },
  };
}

/** A cohort's rows, a person's together. If it is a sample, `whole` tells of all that it was drawn from. */
export async function readWarningExamples(
  cohort: Cohort,
  definition: Definition,
  environment: Environment,
  whole?: { readonly endOfData: number; readonly attrition: { readonly warning?: Attrition } },
): Promise<{ examples: WarningExample[]; attrition: Attrition }> {
  const endOfData = (): number => whole?.endOfData ?? lastRecordAmong([...cohort.splits.values()].flat());
  const reader = await warningReader(cohort, definition, environment, endOfData);
  const examples = [...cohort.splits].flatMap(([split, people]) =>
    people.flatMap((timeline) => reader.examplesOf(timeline).map((example) => ({ ...example, split }))),
  );
  return { examples, attrition: whole?.attrition.warning ?? reader.attrition() };
}

/** Rows, by the task's rules, of people who are not in its cohort but could be: they lack only the disease. */
export function outsiderExamples(
  people: readonly Timeline[],
  definition: Definition,
  environment: Environment,
): (Example & Row)[] {
  const { person, site } = cohortTests(definition, environment);
  const tests = [...person, ...site, ...followUpTests(definition, lastRecordAmong(people))];
  return people.flatMap((timeline) =>
    derivedRows(definition, timeline)
      .filter(({ at }) => tests.every(({ passes }) => passes(timeline, at)))
      .map((row) => ({ ...row, timeline })),
  );
}
