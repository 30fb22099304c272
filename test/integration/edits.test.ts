// Runs the coding edits against the publishers' code lists and real coders' stays. docs/coding-edits.md has the reading.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { codingEdits, type Edit } from '../../src/findings/edits/index.js';
import { shippedPath } from '../../src/platform/paths.js';
import { dotted } from '../../src/terminology/icd10cm.js';

const shared = (...path: string[]): string => shippedPath('..', 'shared', ...path);
const YEARS = Array.from({ length: 12 }, (_, index) => 2016 + index);

/** The first and last fiscal year of each code. The reference has U07 from FY2021, though it was added in FY2020. */
const billableYears = new Map(
  gunzipSync(readFileSync(shared('terminology', 'billable-years-2016-2027.tsv.gz')))
    .toString()
    .trimEnd()
    .split('\n')
    .slice(1)
    .map((line) => line.split('\t'))
    .map(([key, first, last]) => [dotted(key), [key.startsWith('U07') ? 2020 : Number(first), Number(last)]]),
);

function wasBillable(code: string, year: number): boolean {
  const [first, last] = billableYears.get(code) ?? [];
  return first <= year && year <= last;
}

const isAboutValidity = ({ rule }: Edit): boolean => rule === 'invalid-code' || rule === 'not-billable';

test.each(YEARS)('no code that was billable at the end of FY%d is called invalid, and many others are', (year) => {
  const doubts = (code: string): Edit[] => codingEdits([code], `${year}-09-30`).filter(isAboutValidity);
  const codes = [...billableYears.keys()];
  const wrong = codes.filter((code) => wasBillable(code, year)).flatMap(doubts);
  expect(wrong.filter(({ certainty }) => certainty !== 'review').map(({ key }) => key)).toEqual([]);

  const others = codes.filter((code) => !wasBillable(code, year));
  expect(others.filter((code) => doubts(code).length > 0).length / others.length).toBeGreaterThan(0.3);
});

describe('the ICD-10-CM stays of the MIMIC-IV demo', () => {
  let stays: string[][];

  beforeAll(async () => {
    const database = await DuckDBInstance.create();
    const connection = await database.connect();
    const rows = await connection.runAndReadAll(
      `SELECT list(substr(code, 9) ORDER BY file_row_number) FROM read_parquet($1, file_row_number = true)
       WHERE code LIKE 'ICD10CM/%' GROUP BY visit_id`,
      [shared('cohorts', 'mimic-iv-demo', 'data', 'train', '0.parquet')],
    );
    stays = rows.getRowsJson().map(([codes]) => codes as string[]);
    connection.closeSync();
    database.closeSync();
  });

  function countByRule(dateOf: (codes: string[]) => string): Record<string, number> {
    const counts: Record<string, number> = {};
    for (const codes of stays) {
      for (const { rule } of codingEdits(codes, dateOf(codes), { ranked: true }))
        counts[rule] = (counts[rule] ?? 0) + 1;
    }
    return counts;
  }

  test('dated in the last year up to FY2022 that had all their codes', () => {
    const hadAll = (codes: string[], year: number): boolean => codes.every((code) => wasBillable(code, year));
    const yearOf = (codes: string[]): number => YEARS.findLast((year) => year <= 2022 && hadAll(codes, year))!;
    expect(stays.filter(yearOf)).toHaveLength(123);
    expect(countByRule((codes) => `${yearOf(codes)}-09-30`)).toEqual({
      excludes1: 3,
      combination: 15,
      'use-additional-code': 2,
    });
  });

  test('dated past the newest release, as their shifted dates are', () => {
    expect(countByRule(() => '2150-01-01')).toEqual({
      'invalid-code': 7,
      'not-billable': 98,
      excludes1: 4,
      combination: 16,
      'use-additional-code': 2,
    });
  });
});
