// The second reading of inputs that do not fit in memory: each person is kept or let go by a seeded lot.

import { judgedSample, type People, type Sample } from '../../evaluation/sample.js';
import { formatCount } from '../../platform/counts.js';
import { groupBy } from '../../platform/groups.js';
import { lotOf } from '../../tasks/splits.js';
import { compareText, type Timeline } from '../../timeline/timeline.js';
import type { TrainingCohort } from '../splits.js';
import { type Census, type Counted, eachPerson, sourceOf } from './census.js';
import type { Demand } from './demand.js';
import type { Drawn, Extra, Labelled } from './drawn.js';
import { type Rates, ratesWithin } from './rates.js';
import { slim } from './size.js';

/** Of the memory. The scores of the tuning and then the held-out people take it, while the draw is still held. */
const SHARE_FOR_SCORES = 0.2;
const BYTES_SCORED = { row: 600, label: 50 };

export interface Draw {
  readonly cohorts: TrainingCohort[];
  readonly pretraining: TrainingCohort[];
  /** The share of the held-out people whose scores fit. */
  readonly heldOutPercent: number;
  /** Who was drawn, in words. */
  readonly notes: string[];
}

type Held = { readonly timeline: Timeline; readonly part: string };

function splitsOf(held: readonly Held[]): TrainingCohort['splits'] {
  const byId = held.toSorted((a, b) => compareText(a.timeline.patientId, b.timeline.patientId));
  const byPart = groupBy(byId, ({ part }) => part);
  return new Map([...byPart].map(([part, people]) => [part, people.map(({ timeline }) => timeline)]));
}

/** The input's last record is known by now, which saves a reading. */
export const withEnd = (sample: Sample, { endOfData }: Counted): Sample => ({
  ...sample,
  endOfData: () => Math.min(endOfData, sample.until ?? Infinity),
});

const percentOf = (rate: number): string => `${Number((100 * rate).toPrecision(2))}%`;

async function drawCohort(
  input: Counted,
  { demand, rates, lotFor }: { demand: Demand; rates: Rates; lotFor: (timeline: Timeline) => number },
  onApart: (id: string, part: string, rows: number) => void,
): Promise<{ held: Held[]; drawn: Drawn; note: string }> {
  const source = sourceOf(input);
  const endOfData = Math.min(input.endOfData, source.until ?? Infinity);
  const reader = await demand.open(source, endOfData);
  const [held, extras, extraPeople]: [Held[], Extra<Labelled>[], Timeline[]] = [[], [], []];
  const cases = demand.outcomes.map(() => ({ all: 0, kept: 0 }));
  const active = { all: 0, kept: 0 };

  for await (const batch of eachPerson(input)) {
    for (const { known, part } of batch) {
      const rows = reader.examplesOf(known);
      if (part !== 'train') onApart(known.patientId, part, rows.length);
      if (!demand.parts.includes(part)) continue;
      const lot = lotFor(known);
      const isEven = lot < (rows.length > 0 ? rates.active : rates.idle);
      if (isEven) held.push({ timeline: slim(known), part });
      active.all += Math.sign(rows.length);
      active.kept += isEven ? Math.sign(rows.length) : 0;
      if (!demand.casesFrom.includes(part)) continue;

      const isKeptFor = cases.map((count, outcome) => {
        if (!rows.some(({ truth }) => truth[outcome])) return false;
        count.all++;
        count.kept += Number(lot < rates.cases[outcome]!);
        return lot < rates.cases[outcome]!;
      });
      if (isEven || !isKeptFor.includes(true)) continue;
      const timeline = slim(known);
      extraPeople.push(timeline);
      for (const row of rows) {
        const truth = isKeptFor.map((isKept, outcome) => (isKept && row.truth[outcome]) || undefined);
        if (truth.includes(true)) extras.push({ ...row, timeline, truth, split: part, isExtra: true });
      }
    }
  }
  extras.sort((a, b) => compareText(a.timeline.patientId, b.timeline.patientId));
  const attrition = reader.attrition?.([...held.map(({ timeline }) => timeline), ...extraPeople]) ?? {};
  const odds = rates.cases.map((rate) => rate / rates.active);

  const of = ({ kept, all }: typeof active): string => `${formatCount(kept)} of ${formatCount(all)}`;
  const all = demand.parts.reduce((sum, part) => sum + (input.parts.get(part)?.people ?? 0), 0);
  const note = [
    `Of the ${formatCount(all)} people of ${source.name} in ${new Intl.ListFormat('en-GB').format(demand.parts)}, ${formatCount(held.length + extraPeople.length)} were drawn by lot.`,
    active.all > 0 && `An even sample has ${of(active)} who have a row (${percentOf(active.kept / active.all)}).`,
    extraPeople.length > 0 &&
      `${formatCount(extraPeople.length)} more were drawn for their outcomes, and the probabilities are corrected for that. ` +
        `The people kept with each outcome: ${demand.outcomes.map((code, j) => `${code} ${of(cases[j]!)}`).join(', ')}.`,
  ];
  return { held, drawn: { extras, odds, endOfData, attrition }, note: note.filter(Boolean).join(' ') };
}

export async function draw(census: Census, seed: number): Promise<Draw> {
  const { demand, bytes, inputs } = census;
  const idleWeight = inputs.some(({ isPretraining }) => isPretraining) ? 1 : demand.idleWeight;
  const rates = ratesWithin((1 - SHARE_FOR_SCORES) * bytes, census.sizes, idleWeight);
  const lotFor = ({ patientId }: Timeline): number => lotOf(patientId, `draw ${seed}`);
  const own = inputs.filter(({ isPretraining }) => !isPretraining);
  function percentScored(rowsOf: (input: Counted) => number): number {
    const rows = Math.max(...own.map(rowsOf));
    const rate = (SHARE_FOR_SCORES * bytes) / (rows * (BYTES_SCORED.row + BYTES_SCORED.label * demand.labels()));
    return rate >= 1 ? 100 : parseFloat(percentOf(rate));
  }
  const heldOutPercent = percentScored(({ parts, laterRows }) => laterRows + (parts.get('held_out')?.rows ?? 0));
  const tuningPercent = percentScored(({ parts }) => parts.get('tuning')?.rows ?? 0);

  const others: { input: Counted; held: Map<string, Held> }[] = [];
  for (const input of inputs.filter(({ isPretraining }) => isPretraining)) {
    const held = new Map<string, Held>();
    for await (const batch of eachPerson(input)) {
      for (const { known, part } of batch)
        if (part === 'train' && lotFor(known) < rates.idle) held.set(known.patientId, { timeline: slim(known), part });
    }
    others.push({ input, held });
  }

  const [cohorts, notes]: [TrainingCohort[], string[]] = [[], []];
  for (const input of own) {
    const tuned = new Set<string>();
    const onApart = (id: string, part: string, rows: number): void => {
      // Whoever is tuned or reported on stays out of pretraining, drawn or not.
      for (const { held } of others) held.delete(id);
      if (part === 'tuning' && rows > 0 && 100 * lotOf(id, 'scored') < tuningPercent) tuned.add(id);
    };
    const { held, drawn, note } = await drawCohort(input, { demand, rates, lotFor }, onApart);
    const source = sourceOf(input);
    const people: People = {
      ...source,
      splits: input.people.splits,
      batches: (split) => input.people.batches(split, tuned),
    };
    const choice = { split: 'tuning', rule: input.rule, until: source.until };
    const tuning =
      tuned.size > 0 ? withEnd(judgedSample(people, { exposures: [], untraceable: [] }, choice), input) : undefined;
    cohorts.push({ ...source, splits: splitsOf(held), drawn: { ...drawn, tuning } });
    notes.push(note);
  }
  const pretraining = others.map(({ input, held }) => ({ ...sourceOf(input), splits: splitsOf([...held.values()]) }));
  return { cohorts, pretraining, heldOutPercent, notes };
}
