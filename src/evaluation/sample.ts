// The people and times that a model is judged or calibrated on, read in batches.

import type { AnyBundle } from '../bundle/read.js';
import { ForechartError } from '../platform/errors.js';
import { once } from '../platform/memo.js';
import type { Cohort } from '../sources/population/cohort.js';
import type { Population } from '../sources/population/open.js';
import { cutOff } from '../tasks/cut-off.js';
import { ANY_TIME, lastRecordAmong, type Source, type Takes } from '../tasks/labels.js';
import {
  describeRule,
  type Exposure,
  HALF_OF_HELD_OUT,
  isIn,
  lotOf,
  type Member,
  partOf,
  PARTS,
  type SplitRule,
  wasFittedOn,
  wasSeen,
} from '../tasks/splits.js';
import type { Timeline } from '../timeline/timeline.js';

export type People = Pick<Population, 'name' | 'dir' | 'splits' | 'batches'>;

export interface Chosen {
  readonly timeline: Timeline;
  readonly takes: Takes;
}

export interface Sample extends Source {
  /** Its short name, such as `held_out`. */
  readonly split: string;
  /** Who they are, in a sentence. */
  readonly design: string;
  batches(): AsyncIterable<readonly Chosen[]> | Iterable<readonly Chosen[]>;
  /** The time of the last record of anyone in the input. */
  endOfData(this: void): Promise<number> | number;
  /** Of the last reading: how many people were passed over, and why its figures may flatter the model. */
  summary(): { readonly passedOver: number; readonly cautions: readonly string[] };
}

export interface Choice {
  /** A part of the rule, or `all`. */
  readonly split?: string;
  readonly rule?: SplitRule;
  /** Only this share of the people, by lot. */
  readonly percent?: number;
  /** Their charts are cut off here. */
  readonly until?: number;
}

export function memberOf({ patientId, split, site }: Timeline, { splits }: Pick<People, 'splits'>): Member {
  return { id: patientId, lot: lotOf(patientId), listed: splits ? split : 'train', site };
}

/** One split of a cohort that is in memory. */
export function sampleOfSplit(cohort: Cohort, split: string): Sample {
  return {
    name: cohort.name,
    dir: cohort.dir,
    split,
    design: `The ${split} split.`,
    batches: () => [(cohort.splits.get(split) ?? []).map((timeline) => ({ timeline, takes: ANY_TIME }))],
    endOfData: () => lastRecordAmong([...cohort.splits.values()].flat()),
    summary: () => ({ passedOver: 0, cautions: [] }),
  };
}

/** Whom a model has learnt from, as far as this input's people can be placed. */
export interface History {
  readonly exposures: readonly Exposure[];
  /** The cohorts that may hold the same people under splits that this input does not list. */
  readonly untraceable: readonly string[];
}

/** What training on a cohort exposes a model to. An early warning's search folds the tuning people in. */
export function trainingExposure(cohort: string, rule: SplitRule, isWarning: boolean): Exposure {
  return { cohort, rule, weights: isWarning ? ['train', 'tuning'] : ['train'], calibration: ['tuning'] };
}

/** A recorded exposure holds for any input, since next month's export has another name. A public cohort's holds by name. */
export function historyOf(
  description: AnyBundle['description'],
  { name, splits }: Pick<People, 'name' | 'splits'>,
): History {
  const { exposures: recorded = [], cohorts } = description;
  const unrecorded = cohorts.filter(
    (cohort) => !recorded.some((one) => one.cohort === cohort && one.weights.length > 0),
  );
  const isPlaced = ({ rule, cohort }: Exposure): boolean =>
    rule.by !== 'listed' || splits !== undefined || cohort === name;
  const byName = unrecorded.includes(name) ? [trainingExposure(name, { by: 'listed' }, 'warning' in description)] : [];
  return {
    exposures: [...byName, ...recorded.filter(isPlaced)],
    untraceable: [
      ...recorded.filter((one) => !isPlaced(one)).map(({ cohort }) => cohort),
      ...unrecorded.filter((cohort) => name.startsWith(`${cohort}-`) && splits === undefined),
    ],
  };
}

export const plainRule = ({ splits }: Pick<People, 'splits'>): SplitRule => ({ by: splits ? 'listed' : 'person' });

/** The split by time or site that the model was last given, if any. */
const ruleOf = ({ exposures }: History): SplitRule | undefined =>
  exposures.findLast(({ rule }) => rule.by === 'time' || rule.by === 'site')?.rule;

interface Selection extends Pick<Sample, 'split' | 'design' | 'until'> {
  readonly rule: SplitRule;
  /** Everyone wanted is in this one of the input's own splits. */
  readonly listed?: string;
  takes(member: Member, at: number): boolean;
}

function sampleOf(people: People, history: History, selection: Selection, percent = 100): Sample {
  const { split, until, listed } = selection;
  const rules = [selection.rule, ...history.exposures.map(({ rule }) => rule)];
  // What is taken of a person changes only at these times.
  const turns = [-Infinity, ...rules.flatMap((rule) => (rule.by === 'time' ? Date.parse(rule.from) : []))];
  let [passedOver, hasSeen] = [0, false];
  return {
    name: people.name,
    dir: people.dir,
    split,
    until,
    design: `${selection.design}${percent < 100 ? ` Only ${percent}% of them, by lot.` : ''}`,
    async *batches() {
      [passedOver, hasSeen] = [0, false];
      for await (const batch of people.batches(listed)) {
        yield batch.flatMap((timeline) => {
          const member = memberOf(timeline, people);
          const takes: Takes = (at) => selection.takes(member, at);
          if (!turns.some(takes) || (percent < 100 && 100 * lotOf(member.id, 'sample') >= percent)) {
            passedOver++;
            return [];
          }
          hasSeen ||= turns.some((at) => takes(at) && wasSeen(history.exposures, member, at));
          return { timeline: until === undefined ? timeline : cutOff(timeline, until), takes };
        });
      }
    },
    endOfData: once(async () => {
      let end = -Infinity;
      for await (const batch of people.batches()) end = lastRecordAmong(batch, end);
      return Math.min(end, until ?? end);
    }),
    summary: () => ({
      passedOver,
      cautions: [
        ...(hasSeen ? ['The model was fitted or calibrated on some of these people, so the figures flatter it.'] : []),
        ...history.untraceable.map(
          (cohort) =>
            `The model learnt from ${cohort}, whose splits this input does not list. If the two share people, the figures flatter it.`,
        ),
      ],
    }),
  };
}

function assertPart(split: string, rule: SplitRule, { name, splits = [] }: People): void {
  const parts: readonly string[] = rule.by === 'listed' ? splits : PARTS;
  if (split === 'all' || parts.includes(split)) return;
  throw new ForechartError(
    'invalid-input',
    `${name} has nobody in the split ${split}. Its splits: ${parts.join(', ')}, all`,
  );
}

/** By default, everyone whom the model was not fitted or calibrated on; but where the input lists a `held_out`, only of those. */
export function judgedSample(
  people: People,
  history: History,
  { split, percent, until, ...choice }: Choice = {},
): Sample {
  const { exposures } = history;
  const rule = choice.rule ?? ruleOf(history) ?? plainRule(people);
  if (split !== undefined) assertPart(split, rule, people);
  const isHeldOut = rule.by === 'listed' ? people.splits!.includes('held_out') : choice.rule !== undefined;
  const part = split ?? (isHeldOut ? 'held_out' : 'all');
  const isUnseen = (member: Member, at: number): boolean =>
    !wasSeen(exposures, member, at) && (member.site !== undefined || exposures.every(({ rule }) => rule.by !== 'site'));

  const isNarrowed = split === undefined && exposures.length > 0;
  const splitBy = `split ${describeRule(rule)}`;
  const whom = part === 'all' ? 'Everyone in the input' : `The ${part} part, ${splitBy}`;
  const less =
    part === 'all'
      ? `, less whom the model was fitted or calibrated on, split ${describeRule(exposures.at(-1)?.rule ?? rule)}`
      : ', none of which the model has learnt from';
  const selection: Selection = {
    rule,
    until,
    split: isNarrowed ? 'held_out' : part,
    design: `${whom}${isNarrowed ? less : ''}.`,
    listed: rule.by === 'listed' && part !== 'all' ? part : undefined,
    takes: (member, at) =>
      (part === 'all' || partOf(rule, member, at) === part) && (!isNarrowed || isUnseen(member, at)),
  };
  return sampleOf(people, history, selection, percent);
}

/** By default, all but the held-out, less whom the weights were fitted on: the model is too sure of those. */
export function calibrationSample(
  people: People,
  history: History,
  { split, percent, ...choice }: Choice = {},
): { sample: Sample; exposure: Exposure } {
  const { exposures } = history;
  const hasHeldOut = split !== undefined || people.splits?.includes('held_out') === true;
  const rule = choice.rule ?? ruleOf(history) ?? (hasHeldOut ? plainRule(people) : { by: 'person' });
  if (split !== undefined) assertPart(split, rule, people);
  const available = rule.by === 'listed' ? people.splits! : PARTS;
  const fitted = exposures
    .filter((one) => JSON.stringify(one.rule) === JSON.stringify(rule))
    .flatMap(({ weights }) => weights);
  const free = available.filter((part) => (part === 'train' || part === 'tuning') && !fitted.includes(part));
  const parts = split === 'all' ? [...available] : split ? [split] : free.length > 0 ? free : [HALF_OF_HELD_OUT];
  const selection: Selection = {
    rule,
    split: parts.join(' and '),
    design: `${parts.join(' and ')}, split ${describeRule(rule)}.`,
    listed: rule.by === 'listed' && parts.length === 1 && available.includes(parts[0]!) ? parts[0] : undefined,
    until: rule.by === 'time' && !parts.some((part) => part.endsWith('held_out')) ? Date.parse(rule.from) : undefined,
    takes: (member, at) => isIn(parts, rule, member, at) && !wasFittedOn(exposures, member, at),
  };
  const exposure = { cohort: people.name, rule, weights: [], calibration: parts };
  return { sample: sampleOf(people, history, selection, percent), exposure };
}
