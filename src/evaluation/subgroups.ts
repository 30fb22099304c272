// The groups by which reports are broken down. Those of categories and of histories are TransformEHR's (Yang 2023).

import type { NextVisitExample } from '../tasks/next-visit.js';
import type { Example } from '../tasks/task.js';
import { icd10cm } from '../terminology/icd10cm.js';
import { ageInYears, compareText } from '../timeline/timeline.js';

export interface Group {
  readonly by: string;
  readonly name: string;
  /** Labels, rows or cells. */
  readonly members: Uint32Array;
}

export interface Category {
  readonly code: string;
  /** The share of training visits that had it. */
  readonly prevalence: number;
}

export interface Grouping<T> {
  readonly by: string;
  /** These come first and in this order, even if empty. */
  readonly names: readonly string[];
  nameOf(this: void, item: T): string | undefined;
}

/** A grouping that has been applied. */
export interface Partition {
  readonly by: string;
  readonly names: readonly (string | undefined)[];
  /** How many of the names are the grouping's own. The rest are chart text. */
  readonly fixed: number;
  indexOf(this: void, member: number): number;
}

export const NOT_RECORDED = 'not recorded';

/** Each band is a name and the least value in it. */
export type Bands = readonly (readonly [string, number])[];

export const AGE_BANDS: Bands = Object.entries({
  'under 18': 0,
  '18 to 44': 18,
  '45 to 64': 45,
  '65 to 79': 65,
  '80 or more': 80,
});

export function bandOf(bands: Bands, value: number | undefined): string | undefined {
  return value === undefined ? undefined : bands.findLast(([, least]) => value >= least)?.[0];
}

function banded<T>(by: string, bands: Bands, valueOf: (item: T) => number | undefined): Grouping<T> {
  return { by, names: bands.map(([name]) => name), nameOf: (item) => bandOf(bands, valueOf(item)) };
}

const FREQUENCIES = { 'uncommon (under 0.1% of visits)': 0, 'in between': 0.001, 'common (2% or more)': 0.02 };

const OF_CATEGORIES: readonly Grouping<Category>[] = [
  banded('frequency', Object.entries(FREQUENCIES), ({ prevalence }) => prevalence),
  {
    by: 'course',
    names: ['chronic', 'acute'],
    nameOf({ code }) {
      const chronic = icd10cm.isChronic(code);
      return chronic === undefined ? 'mixed or undetermined' : chronic ? 'chronic' : 'acute';
    },
  },
];

export const BY_HISTORY = banded<NextVisitExample>(
  'earlier coded days',
  Object.entries({ '1': 1, '2 to 5': 2, '6 to 10': 6, '11 or more': 11 }),
  (example) => example.earlier().length,
);

export const OF_PEOPLE: readonly Grouping<Example>[] = [
  banded('age', AGE_BANDS, ({ timeline, at }) => ageInYears(timeline, at)),
  { by: 'sex', names: ['female', 'male'], nameOf: ({ timeline }) => timeline.sex },
  { by: 'race', names: [], nameOf: ({ timeline }) => timeline.race },
  { by: 'ethnicity', names: [], nameOf: ({ timeline }) => timeline.ethnicity },
  { by: 'site', names: [], nameOf: ({ timeline }) => timeline.site },
  { by: 'year', names: [], nameOf: ({ at }) => String(new Date(at).getUTCFullYear()) },
];

/** Each group's members keep their order. */
export function groupsOf(members: Uint32Array, { by, names, fixed, indexOf }: Partition): Group[] {
  const sizes = new Uint32Array(names.length);
  for (let i = 0; i < members.length; i++) sizes[indexOf(members[i]!)]!++;
  const groups = names.map((name = NOT_RECORDED, index) => ({ by, name, members: new Uint32Array(sizes[index]!) }));
  sizes.fill(0);
  for (let i = 0; i < members.length; i++) {
    const index = indexOf(members[i]!);
    groups[index]!.members[sizes[index]!++] = members[i]!;
  }
  const isUnnamed = ({ name }: Group): number => Number(name === NOT_RECORDED);
  const others = groups.slice(fixed).sort((a, b) => isUnnamed(a) - isUnnamed(b) || compareText(a.name, b.name));
  return [...groups.slice(0, fixed), ...others];
}

export function categoryGroups(categories: readonly Category[]): Group[] {
  return OF_CATEGORIES.flatMap(({ by, names: own, nameOf }) => {
    const named = categories.map(nameOf);
    const names = [...new Set([...own, ...named])];
    const indexOf = (label: number): number => names.indexOf(named[label]);
    return groupsOf(Uint32Array.from(categories.keys()), { by, names, fixed: own.length, indexOf });
  });
}
