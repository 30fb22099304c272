import { ForechartError } from '../../platform/errors.js';
import { DAY_MS } from '../../platform/time.js';
import type { Cohort } from '../../sources/meds/meds.js';
import { lastRecordOf, type Timeline } from '../../timeline/timeline.js';
import { labelledRows, type Row } from '../labels.js';
import type { Example } from '../task.js';
import type { Definition, Outcome } from './definition.js';
import { indexTimesOf } from './index-times.js';
import { meets, onsetOf, personFault, presentationOf } from './rules.js';
import { shortfallOf } from './shortfall.js';
import { describeDays, windowOf } from './window.js';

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
  /** The rows left out for an onset within the gap. Their people may have other rows. */
  readonly rowsInGap: number;
  /** Why there are too few onsets to learn from, if there are. */
  readonly shortfall?: string;
}

/** A test that a row must pass. */
interface Rule {
  /** The reason, when the row fails. */
  fault(this: void, timeline: Timeline, row: Row, onset: number): string | false | undefined;
  /** The task file's own rules are listed even if they remove nobody, since that may be a mistake. */
  readonly listedAs?: string;
}

function listed(name: string, fails: (...row: Parameters<Rule['fault']>) => boolean): Rule {
  return { listedAs: name, fault: (...row) => fails(...row) && name };
}

const notYetDiagnosed: Rule = { fault: (_, { at }, onset) => onset <= at && 'already diagnosed' };

const gapName = ({ gapDays }: Definition): string => `onset within the gap of ${describeDays(gapDays)}`;

/** These say what the model's probability means, so they hold for label files too. */
function cohortRules({ requires }: Definition): Rule[] {
  return requires.map((criterion) =>
    listed(`without ${criterion.name}`, (timeline, { at }) => !meets(criterion, timeline, at)),
  );
}

function gapRules(definition: Definition): Rule[] {
  if (definition.gapDays === 0) return [];
  return [listed(gapName(definition), (_, { at }, onset) => onset <= windowOf(definition, at).start)];
}

function rulesOf(definition: Definition, outcome: Outcome, endOfData: number): Rule[] {
  const { censoring, indexDates } = definition;
  const mustBeSeenAt = (at: number): number => windowOf(definition, at).end - (censoring.graceDays + 1) * DAY_MS;
  return [
    { fault: (timeline, { at }) => personFault(definition, timeline, at) },
    ...cohortRules(definition),
    notYetDiagnosed,
    {
      // The visit that the outcome brought about would otherwise be an index time, whenever its codes come late.
      fault: (timeline, { at }, onset) =>
        indexDates.length === 0 &&
        onset < Infinity &&
        presentationOf(outcome, timeline) <= at &&
        'already seen for it, and coded later',
    },
    ...outcome.exclusions.map((exclusion) =>
      listed(exclusion.name, (timeline, { at }) => meets(exclusion, timeline, at)),
    ),
    ...gapRules(definition),
    // This one takes onsets too. Were they kept, only they would be left.
    { fault: (_, { at }) => endOfData < mustBeSeenAt(at) && 'the data ends within the horizon' },
    {
      fault: (timeline, { at, occurred }) =>
        censoring.method === 'last-record' &&
        !occurred &&
        // Death ends the risk: it is an answer, not a loss to follow-up.
        timeline.death === undefined &&
        lastRecordOf(timeline) < mustBeSeenAt(at) &&
        'not followed to the horizon',
    },
  ];
}

/** A cohort's rows, a person's together: from its label files where it has them, and else by the task's rules. */
export async function readOnsetExamples(
  cohort: Cohort,
  definition: Definition,
): Promise<{ examples: OnsetExample[]; attrition: Attrition[] }> {
  const people = [...cohort.splits].flatMap(([split, timelines]) =>
    timelines.map((timeline) => ({ split, timeline, examples: new Map<number, OnsetExample>() })),
  );
  const endOfData = people.reduce((end, { timeline }) => Math.max(end, lastRecordOf(timeline)), -Infinity);

  const attrition: Attrition[] = [];
  for (const [label, [code, outcome]] of Object.entries(definition.outcomes).entries()) {
    const labelled = await labelledRows(cohort, outcome.labelFolder);
    if (!labelled && outcome.labelFolder && definition.indexDates.length === 0) {
      throw new ForechartError(
        'invalid-input',
        `${cohort.dir} has no labels in tasks/${outcome.labelFolder}, and the task has no indexDates to derive them from. Without a labelFolder, each person's visits are used`,
      );
    }
    const rules = labelled
      ? [...cohortRules(definition), notYetDiagnosed, ...gapRules(definition)]
      : rulesOf(definition, outcome, endOfData);
    const removed = new Map<string, { step: number; people: number }>();
    rules.forEach(({ listedAs }, step) => listedAs && removed.set(listedAs, { step, people: 0 }));
    const inGap = gapName(definition);
    const cases = new Set<Timeline>();
    let [rowCount, onsets, disagreements, rowsInGap] = [0, 0, 0, 0];

    for (const { split, timeline, examples } of people) {
      const onset = onsetOf(outcome, timeline);
      const occursAfter = (at: number): boolean => onset <= windowOf(definition, at).end;
      const rows = labelled
        ? (labelled.get(timeline.patientId) ?? [])
        : indexTimesOf(definition, timeline).map((at) => ({ at, occurred: occursAfter(at) }));
      let furthest: { step: number; rule: string } | undefined = {
        step: -1,
        rule: labelled ? 'not in the label files' : 'no visit',
      };
      for (const row of rows) {
        let rule: ReturnType<Rule['fault']>;
        const step = rules.findIndex(({ fault }) => (rule = fault(timeline, row, onset)));
        if (rule) {
          rowsInGap += Number(rule === inGap);
          if (furthest && step >= furthest.step) furthest = { step, rule };
          continue;
        }
        furthest = undefined;
        if (!examples.has(row.at)) examples.set(row.at, { timeline, split, at: row.at, truth: [] });
        examples.get(row.at)!.truth[label] = row.occurred;
        rowCount++;
        onsets += Number(row.occurred);
        if (row.occurred) cases.add(timeline);
        disagreements += Number(row.occurred !== occursAfter(row.at));
      }
      if (furthest)
        removed.set(furthest.rule, { step: furthest.step, people: (removed.get(furthest.rule)?.people ?? 0) + 1 });
    }
    const steps = [...removed].sort(([, a], [, b]) => a.step - b.step).map(([rule, { people }]) => ({ rule, people }));
    attrition.push({
      cohort: cohort.name,
      outcome: code,
      labels: labelled
        ? `tasks/${outcome.labelFolder}`
        : `the task's rules${outcome.labelFolder ? ` (it has no tasks/${outcome.labelFolder})` : ''}`,
      people: people.length,
      removed: steps,
      rows: rowCount,
      onsets,
      disagreements,
      rowsInGap,
      shortfall: shortfallOf(
        definition,
        outcome,
        people.map(({ timeline }) => timeline),
        { cases: cases.size, rows: rowCount, removed: steps },
      ),
    });
  }
  return { examples: people.flatMap(({ examples }) => [...examples.values()].sort((a, b) => a.at - b.at)), attrition };
}
