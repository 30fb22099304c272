// The groups of categories and of visits by which a next-visit report is broken down, after TransformEHR (Yang 2023).

import type { NextVisitExample } from '../tasks/next-visit.js';
import { icd10cm } from '../terminology/icd10cm.js';
import { ageInYears, compareText } from '../timeline/timeline.js';

export interface Group {
  readonly by: string;
  readonly name: string;
  /** Indexes of labels, or of examples. */
  readonly members: readonly number[];
}

export interface Category {
  readonly code: string;
  /** The share of training visits that had it. */
  readonly prevalence: number;
}

interface Grouping<T> {
  readonly by: string;
  /** These come first and in this order, even if empty. */
  readonly names: readonly string[];
  nameOf(this: void, item: T): string | undefined;
}

const NOT_RECORDED = 'not recorded';

/** Each band is a name and the least value in it. */
function banded<T>(
  by: string,
  bands: readonly (readonly [string, number])[],
  valueOf: (item: T) => number | undefined,
): Grouping<T> {
  return {
    by,
    names: bands.map(([name]) => name),
    nameOf(item) {
      const value = valueOf(item);
      return value === undefined ? undefined : bands.findLast(([, least]) => value >= least)?.[0];
    },
  };
}

const OF_CATEGORIES: readonly Grouping<Category>[] = [
  banded(
    'frequency',
    [
      ['uncommon (under 0.1% of visits)', 0],
      ['in between', 0.001],
      ['common (2% or more)', 0.02],
    ],
    ({ prevalence }) => prevalence,
  ),
  {
    by: 'course',
    names: ['chronic', 'acute'],
    nameOf({ code }) {
      const chronic = icd10cm.isChronic(code);
      return chronic === undefined ? 'mixed or undetermined' : chronic ? 'chronic' : 'acute';
    },
  },
];

const OF_VISITS: readonly Grouping<NextVisitExample>[] = [
  banded(
    'earlier coded days',
    [
      ['1', 1],
      ['2 to 5', 2],
      ['6 to 10', 6],
      ['11 or more', 11],
    ],
    (example) => example.earlier().length,
  ),
  banded(
    'age',
    [
      ['under 18', 0],
      ['18 to 44', 18],
      ['45 to 64', 45],
      ['65 to 79', 65],
      ['80 or more', 80],
    ],
    ({ timeline, at }) => ageInYears(timeline, at),
  ),
  { by: 'sex', names: ['female', 'male'], nameOf: ({ timeline }) => timeline.sex },
  { by: 'race', names: [], nameOf: ({ timeline }) => timeline.race },
  { by: 'ethnicity', names: [], nameOf: ({ timeline }) => timeline.ethnicity },
];

function groupsOf<T>(items: readonly T[], { by, names, nameOf }: Grouping<T>): Group[] {
  const groups = new Map<string, number[]>(names.map((name) => [name, []]));
  items.forEach((item, index) => {
    const name = nameOf(item) ?? NOT_RECORDED;
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name)!.push(index);
  });
  const others = [...groups.keys()]
    .slice(names.length)
    .sort((a, b) => Number(a === NOT_RECORDED) - Number(b === NOT_RECORDED) || compareText(a, b));
  return [...names, ...others].map((name) => ({ by, name, members: groups.get(name)! }));
}

export function categoryGroups(categories: readonly Category[]): Group[] {
  return OF_CATEGORIES.flatMap((grouping) => groupsOf(categories, grouping));
}

export function visitGroups(examples: readonly NextVisitExample[]): Group[] {
  return OF_VISITS.flatMap((grouping) => groupsOf(examples, grouping));
}
