import { ForechartError } from '../../platform/errors.js';
import { DAY_MS, parseSpan } from '../../platform/time.js';
import { type Cohort, readLabels } from '../../sources/meds/meds.js';
import type { Timeline } from '../../timeline/timeline.js';
import type { Example } from '../task.js';
import type { Definition, Outcome } from './definition.js';
import { groundsFor, onsetOf, personFault } from './rules.js';

export interface OnsetExample extends Example {
  readonly split: string;
  /** By outcome. Undefined where the person is not predicted for. */
  readonly truth: (boolean | undefined)[];
}

/** How a cohort came down to one outcome's rows. */
export interface Attrition {
  readonly cohort: string;
  readonly outcome: string;
  readonly labels: string;
  readonly people: number;
  /** In order, each rule with the people who had a row before it and none after. */
  readonly removed: { rule: string; people: number }[];
  readonly rows: number;
  readonly onsets: number;
  /** The rows whose label file says otherwise than the task's codes and horizon do. */
  readonly disagreements: number;
}

interface Row {
  readonly at: number;
  readonly occurred: boolean;
}

/** A test that a row must pass. It gives the reason when it fails. */
type Rule = (timeline: Timeline, row: Row, onset: number) => string | false | undefined;

function lastRecordOf({ events, visits }: Timeline): number {
  return Math.max(events.at(-1)?.time ?? -Infinity, visits.at(-1)?.start ?? -Infinity);
}

const notYetDiagnosed: Rule = (_, { at }, onset) => onset <= at && 'already diagnosed';

const FIRST_EXCLUSION_STEP = 2;

function rulesOf(definition: Definition, outcome: Outcome, endOfData: number): Rule[] {
  const { horizonDays, censoring } = definition;
  const mustBeSeenAt = (at: number): number => at + (horizonDays - censoring.graceDays) * DAY_MS;
  return [
    (timeline, { at }) => personFault(definition, timeline, at),
    notYetDiagnosed,
    ...outcome.exclusions.map(
      (exclusion): Rule =>
        (timeline, { at }) =>
          groundsFor(exclusion, timeline, at).length > 0 && exclusion.name,
    ),
    // This one takes onsets too. Were they kept, only they would be left.
    (_, { at }) => endOfData < mustBeSeenAt(at) - DAY_MS && 'the data ends within the horizon',
    (timeline, { at, occurred }) =>
      censoring.method === 'last-record' &&
      !occurred &&
      // Death ends the risk: it is an answer, not a loss to follow-up.
      timeline.death === undefined &&
      lastRecordOf(timeline) < mustBeSeenAt(at) - DAY_MS &&
      'not followed to the horizon',
  ];
}

async function labelledRows(cohort: Cohort, folder: string | undefined): Promise<Map<string, Row[]> | undefined> {
  const rows = new Map<string, Row[]>();
  for (const { patientId, at, value } of folder === undefined ? [] : await readLabels(cohort.dir, folder)) {
    if (!rows.has(patientId)) rows.set(patientId, []);
    rows.get(patientId)!.push({ at, occurred: value });
  }
  return rows.size > 0 ? rows : undefined;
}

/** A cohort's rows, a person's together: from its label files where it has them, and else by the task's rules. */
export async function readOnsetExamples(
  cohort: Cohort,
  definition: Definition,
): Promise<{ examples: OnsetExample[]; attrition: Attrition[] }> {
  const people = [...cohort.splits].flatMap(([split, timelines]) =>
    timelines.map((timeline) => ({ split, timeline, examples: new Map<number, OnsetExample>() })),
  );
  const indexTimes = definition.indexDates.map((date) => parseSpan(date)!.last);
  const endOfData = people.reduce((end, { timeline }) => Math.max(end, lastRecordOf(timeline)), -Infinity);

  const attrition: Attrition[] = [];
  for (const [label, [code, outcome]] of Object.entries(definition.outcomes).entries()) {
    const labelled = await labelledRows(cohort, outcome.labelFolder);
    if (!labelled && indexTimes.length === 0) {
      const folder = outcome.labelFolder
        ? `${cohort.dir} has no labels in tasks/${outcome.labelFolder}`
        : `${code} has no labelFolder`;
      throw new ForechartError('invalid-input', `${folder}, and the task has no indexDates to derive them from`);
    }
    const rules = labelled ? [notYetDiagnosed] : rulesOf(definition, outcome, endOfData);
    const removed = new Map<string, { step: number; people: number }>();
    // An exclusion that removes nobody is listed too, since that may be a mistake.
    if (!labelled)
      outcome.exclusions.forEach(({ name }, index) =>
        removed.set(name, { step: FIRST_EXCLUSION_STEP + index, people: 0 }),
      );
    let [rowCount, onsets, disagreements] = [0, 0, 0];

    for (const { split, timeline, examples } of people) {
      const onset = onsetOf(outcome, timeline);
      const occursAfter = (at: number): boolean => onset <= at + definition.horizonDays * DAY_MS;
      const rows = labelled
        ? (labelled.get(timeline.patientId) ?? [])
        : indexTimes.map((at) => ({ at, occurred: occursAfter(at) }));
      let furthest: { step: number; rule: string } | undefined = { step: -1, rule: 'not in the label files' };
      for (const row of rows) {
        let rule: ReturnType<Rule>;
        const step = rules.findIndex((test) => (rule = test(timeline, row, onset)));
        if (rule) {
          if (furthest && step >= furthest.step) furthest = { step, rule };
          continue;
        }
        furthest = undefined;
        if (!examples.has(row.at)) examples.set(row.at, { timeline, split, at: row.at, truth: [] });
        examples.get(row.at)!.truth[label] = row.occurred;
        rowCount++;
        onsets += Number(row.occurred);
        disagreements += Number(row.occurred !== occursAfter(row.at));
      }
      if (furthest)
        removed.set(furthest.rule, { step: furthest.step, people: (removed.get(furthest.rule)?.people ?? 0) + 1 });
    }
    attrition.push({
      cohort: cohort.name,
      outcome: code,
      labels: labelled
        ? `tasks/${outcome.labelFolder}`
        : `the task's rules${outcome.labelFolder ? ` (it has no tasks/${outcome.labelFolder})` : ''}`,
      people: people.length,
      removed: [...removed].sort(([, a], [, b]) => a.step - b.step).map(([rule, { people }]) => ({ rule, people })),
      rows: rowCount,
      onsets,
      disagreements,
    });
  }
  return { examples: people.flatMap(({ examples }) => [...examples.values()].sort((a, b) => a.at - b.at)), attrition };
}
