// One outcome's figures, from its cells of the grid.

import { aurocError, estimate, influenceOf, type Ranked, Ratio } from '../intervals.js';
import { OCCURRED } from '../score-grid.js';
import type { Scored } from '../scored.js';
import { type Group, groupsOf, type Partition } from '../subgroups.js';
import { calibrationOf, levelOf, netBenefitOf } from './calibration.js';
import { type Compared, countOf, type Flagging, isSafe, MIN_CELL, type Outcome, type Subgroup } from './report.js';
import type { Series, Threshold } from './series.js';

const MAX_GROUPS = 12;
/** These are always listed, so that a reader sees when the input lacks them. */
const PROTECTED = ['age', 'sex', 'race'];

export function rankedOf({ people, person, cells, labels }: Scored, items: Uint32Array): Ranked {
  return {
    items,
    people,
    personOf: (cell) => person[(cell / labels) | 0]!,
    isCase: (cell) => (cells[cell]! & OCCURRED) !== 0,
  };
}

export function rateOf({ items, personOf, isCase }: Ranked): Ratio {
  const rate = new Ratio();
  for (let i = 0; i < items.length; i++) rate.add(personOf(items[i]!), Number(isCase(items[i]!)));
  return rate;
}

const hasBothClasses = ({ peopleWith, peopleWithout }: Ratio): boolean =>
  Math.min(peopleWith, peopleWithout) >= MIN_CELL;

function flaggingOf({ grid, isAudit }: Series, { items, personOf, isCase }: Ranked, { flags }: Threshold): Flagging {
  const [precision, missed, cards] = [new Ratio(), new Ratio(), new Ratio()];
  let [rows, lastRow, lastCard] = [0, -1, -1];
  for (let i = 0; i < items.length; i++) {
    const item = items[i]!;
    const row = (item / grid.labels) | 0;
    if (row !== lastRow) rows++;
    lastRow = row;
    if (!flags(item)) {
      if (isCase(item)) missed.add(personOf(item), 1);
      continue;
    }
    precision.add(personOf(item), Number(isCase(item)));
    if (row === lastCard || (isAudit && isCase(item))) continue;
    lastCard = row;
    cards.add(personOf(item), 1);
  }
  const isSplitSafe = isSafe(precision.peopleWith, precision.peopleWithout);
  return {
    ...(isSafe(cards.people) && (isSplitSafe || !isAudit) && { cardsPer100: (100 * cards.bottom) / rows }),
    ...(isSafe(precision.people) && { flaggedPer100: (100 * precision.bottom) / rows }),
    ...(isSplitSafe && precision.people > 0 && { precision: precision.estimate('share') }),
    ...(isSplitSafe &&
      isSafe(missed.people) &&
      precision.top + missed.top > 0 && { recall: precision.top / (precision.top + missed.top) }),
  };
}

/** The groups that have anyone. Those named by chart text are joined where they are small, or too many to read. */
function shownGroups({ grid, items }: Series, partition: Partition): (Group & { rate: Ratio })[] {
  const withRate = (group: Group): Group & { rate: Ratio } => ({
    ...group,
    rate: rateOf(rankedOf(grid, group.members)),
  });
  const groups = groupsOf(items, partition).map(withRate);
  const named = groups.slice(partition.fixed).filter(({ rate }) => rate.people >= MIN_CELL);
  const kept = named.sort((a, b) => b.rate.top - a.rate.top).slice(0, MAX_GROUPS);
  const rest = groups.slice(partition.fixed).filter((group) => !kept.includes(group));
  const members = new Uint32Array(rest.reduce((sum, group) => sum + group.members.length, 0));
  rest.reduce((start, group) => (members.set(group.members, start), start + group.members.length), 0);
  const others = withRate({ by: partition.by, name: 'all others', members: members.sort() });
  return [...groups.filter((group) => !rest.includes(group)), others].filter(({ members }) => members.length > 0);
}

function subgroupsOf(series: Series): Subgroup[] {
  const { grid, partitions = [], thresholds } = series;
  const ofRows = grid.partitions.map((one) => ({
    ...one,
    indexOf: (cell: number) => one.indexOf((cell / grid.labels) | 0),
  }));
  const inUse = thresholds.find((threshold) => threshold.inUse);
  return [...ofRows, ...partitions].flatMap((partition) => {
    const isProtected = PROTECTED.includes(partition.by);
    const groups = isProtected || partition.names.length > 1 ? shownGroups(series, partition) : [];
    if (!isProtected && groups.filter(({ rate }) => hasBothClasses(rate)).length < (partition.fixed > 0 ? 1 : 2))
      return [];
    return groups.map(({ by, name, members, rate }): Subgroup => {
      const counts = {
        by,
        name,
        people: countOf(rate.people),
        cases: rate.people < MIN_CELL ? null : countOf(rate.top, rate.peopleWith),
      };
      if (!hasBothClasses(rate)) return counts;
      const ranked = rankedOf(grid, members);
      const own = influenceOf(ranked, (cell) => grid.scores[cell]!);
      return {
        ...counts,
        auroc: estimate(own.auroc, aurocError(own), 'share'),
        expectedOverObserved: levelOf(ranked, grid.scores).estimate('ratio'),
        ...(inUse && flaggingOf(series, ranked, inUse)),
      };
    });
  });
}

function discriminationOf({ grid, baselines }: Series, ranked: Ranked, rate: number): Compared[] {
  const own = influenceOf(ranked, (cell) => grid.scores[cell]!);
  const others = baselines.map(({ name, scoreOf }) => {
    const other = influenceOf(ranked, scoreOf);
    const lead = estimate(own.auroc - other.auroc, aurocError(own, other), 'plain');
    return { auroc: { name, value: other.auroc, lead }, auprc: { name, value: other.auprc } };
  });
  return [
    {
      measure: 'AUROC',
      model: estimate(own.auroc, aurocError(own), 'share'),
      baselines: others.map(({ auroc }) => auroc),
    },
    {
      measure: 'AUPRC',
      model: estimate(own.auprc, own.auprcError(), 'share'),
      baselines: [...others.map(({ auprc }) => auprc), { name: 'chance', value: rate }],
    },
  ];
}

export function outcomeOf(series: Series): Outcome {
  const { name, grid, items, thresholds } = series;
  const ranked = rankedOf(grid, items);
  const rate = rateOf(ranked);
  const counts = {
    name,
    people: countOf(rate.people),
    predictions: countOf(items.length, rate.people),
    cases: isSafe(rate.people) ? countOf(rate.top, rate.peopleWith) : null,
  };
  if (!hasBothClasses(rate)) return counts;
  const calibration = calibrationOf(ranked, grid.scores);
  const figures = {
    rate: rate.value,
    discrimination: discriminationOf(series, ranked, rate.value),
    calibration,
    netBenefit: netBenefitOf(ranked, grid.scores, Math.max(3 * rate.value, calibration.bands.at(-1)!.observed.value)),
    thresholds: thresholds.map((one) => ({ name: one.name, inUse: one.inUse, ...flaggingOf(series, ranked, one) })),
    subgroups: subgroupsOf(series),
  };
  return { ...counts, figures };
}
