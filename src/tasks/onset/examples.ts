import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ForechartError } from '../../platform/errors.js';
import { DAY_MS } from '../../platform/time.js';
import type { Cohort } from '../../sources/population/cohort.js';
import { lastRecordOf, type Timeline } from '../../timeline/timeline.js';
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

type EndOfData = () => number | Promise<number>;

/** One outcome's rows of each person in turn, and the count of who was left with none. */
async function outcomeReader(
  source: Source,
  definition: Definition,
  [code, outcome]: [string, Outcome],
  endOfData: EndOfData,
): Promise<{ rowsOf(timeline: Timeline, takes: Takes): Row[]; attrition(everyone?: readonly Timeline[]): Attrition }> {
  const labelled = await labelledRows(source, outcome.labelFolder, definition.horizonDays);
  if (!labelled && outcome.labelFolder && definition.indexDates.length === 0) {
    throw new ForechartError(
      'invalid-input',
      `${source.dir} has no labels in tasks/${outcome.labelFolder}, and the task has no indexDates to derive them from. Without a labelFolder, each person's visits are used`,
    );
  }
  const rules = labelled
    ? [...cohortRules(definition), notYetDiagnosed, ...gapRules(definition)]
    : rulesOf(definition, outcome, await endOfData());
  const removed = new Map<string, { step: number; people: number }>();
  rules.forEach(({ listedAs }, step) => listedAs && removed.set(listedAs, { step, people: 0 }));
  const inGap = gapName(definition);
  const counts = { people: 0, rows: 0, onsets: 0, disagreements: 0, rowsInGap: 0 };
  let cases = 0;

  return {
    rowsOf(timeline, takes) {
      const onset = onsetOf(outcome, timeline);
      const occursAfter = (at: number): boolean => onset <= windowOf(definition, at).end;
      const all = labelled
        ? (labelled.get(timeline.patientId) ?? [])
        : indexTimesOf(definition, timeline).map((at) => ({ at, occurred: occursAfter(at) }));
      let furthest =
        all.length > 0
          ? { step: -1, rule: OUT_OF_PERIOD }
          : { step: -2, rule: labelled ? 'not in the label files' : 'no visit' };
      const kept = all.filter((row) => {
        if (!takes(row.at)) return false;
        let rule: ReturnType<Rule['fault']>;
        const step = rules.findIndex(({ fault }) => (rule = fault(timeline, row, onset)));
        counts.rowsInGap += Number(rule === inGap);
        if (rule && step >= furthest.step) furthest = { step, rule };
        return !rule;
      });
      counts.people++;
      counts.rows += kept.length;
      counts.onsets += kept.filter(({ occurred }) => occurred).length;
      counts.disagreements += kept.filter(({ at, occurred }) => occurred !== occursAfter(at)).length;
      cases += Number(kept.some(({ occurred }) => occurred));
      if (kept.length === 0)
        removed.set(furthest.rule, { step: furthest.step, people: (removed.get(furthest.rule)?.people ?? 0) + 1 });
      return kept;
    },
    attrition(everyone) {
      const steps = [...removed]
        .sort(([, a], [, b]) => a.step - b.step)
        .map(([rule, { people }]) => ({ rule, people }));
      return {
        cohort: source.name,
        outcome: code,
        labels: labelled
          ? `tasks/${outcome.labelFolder}`
          : `the task's rules${outcome.labelFolder ? ` (it has no tasks/${outcome.labelFolder})` : ''}`,
        ...counts,
        removed: steps,
        shortfall: everyone && shortfallOf(definition, outcome, everyone, { cases, rows: counts.rows, removed: steps }),
      };
    },
  };
}

export interface OnsetReader {
  /** A person's rows, by time: from the label files where there are any, and else by the task's rules. */
  examplesOf(timeline: Timeline, takes?: Takes): Omit<OnsetExample, 'split'>[];
  /** By outcome, of those read so far. Given their charts, it also says why there are too few onsets. */
  attrition(everyone?: readonly Timeline[]): Attrition[];
}

export async function onsetReader(source: Source, definition: Definition, endOfData: EndOfData): Promise<OnsetReader> {
  const readers: Awaited<ReturnType<typeof outcomeReader>>[] = [];
  for (const entry of Object.entries(definition.outcomes))
    readers.push(await outcomeReader(source, definition, entry, endOfData));
  return {
    examplesOf(timeline, takes = ANY_TIME) {
      const examples = new Map<number, Omit<OnsetExample, 'split'>>();
      readers.forEach((reader, label) => {
        for (const { at, occurred } of reader.rowsOf(timeline, takes)) {
          if (!examples.has(at)) examples.set(at, { timeline, at, truth: [] });
          examples.get(at)!.truth[label] = occurred;
        }
      });
      return [...examples.values()].sort((a, b) => a.at - b.at);
    },
    attrition: (everyone) => readers.map((reader) => reader.attrition(everyone)),
  };
}

/** A cohort's rows, a person's together. If it is a sample, `whole` tells of all that it was drawn from. */
export async function readOnsetExamples(
  cohort: Cohort,
  definition: Definition,
  whole?: { readonly endOfData: number; readonly attrition: { readonly onset?: Attrition[] } },
): Promise<{ examples: OnsetExample[]; attrition: Attrition[] }> {
  const everyone = [...cohort.splits.values()].flat();
  const reader = await onsetReader(cohort, definition, () => whole?.endOfData ?? lastRecordAmong(everyone));
  const examples = [...cohort.splits].flatMap(([split, people]) =>
    people.flatMap((timeline) => reader.examplesOf(timeline).map((example) => ({ ...example, split }))),
  );
  return { examples, attrition: whole?.attrition.onset ?? reader.attrition(everyone) };
}

/** A starter's index dates are its public cohort's. Where none of its label files are, each person's visits stand in. */
export function forSite(definition: Definition, inputs: readonly Pick<Source, 'dir'>[]): Definition {
  const outcomes = Object.entries(definition.outcomes);
  const isThere = (folder: string): boolean => inputs.some(({ dir }) => existsSync(join(dir, 'tasks', folder)));
  if (outcomes.some(([, { labelFolder }]) => labelFolder && isThere(labelFolder))) return definition;
  const unlabelled = outcomes.map(([code, outcome]) => [code, { ...outcome, labelFolder: undefined }] as const);
  return { ...definition, indexDates: [], outcomes: Object.fromEntries(unlabelled) };
}
