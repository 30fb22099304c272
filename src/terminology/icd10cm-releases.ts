// What the shipped tables can and cannot say about a date. scripts/mappings/build.js lists the releases behind them.

export const FIRST_DAY_OF_ICD10CM = '2015-10-01';

/** The fiscal year of the shipped release. `until` is the first day of the next. */
export const SHIPPED_YEAR = { name: 'FY2026', from: '2025-10-01', until: '2026-10-01' } as const;

export interface Period {
  readonly from: string;
  readonly until: string;
}

const EXTERNAL_CAUSE = /^[V-Y]/;

/** FY2017, FY2018 and the update of April 2023 have no code list among our sources. */
const GAPS: readonly Period[] = [
  { from: '2016-10-01', until: '2018-10-01' },
  { from: '2023-04-01', until: '2023-10-01' },
];

/** Only the lists of FY2016, FY2024 and FY2026 have the external causes. */
const EXTERNAL_CAUSE_GAPS: readonly Period[] = [
  { from: '2016-10-01', until: '2023-10-01' },
  { from: '2024-10-01', until: '2025-10-01' },
];

/** The period around a date in which a code may have begun or ended unseen, if the date lies in one. */
export function unlistedPeriod(code: string, isoDate: string): Period | undefined {
  const gaps = EXTERNAL_CAUSE.test(code) ? EXTERNAL_CAUSE_GAPS : GAPS;
  return gaps.find(({ from, until }) => from <= isoDate && isoDate < until);
}
