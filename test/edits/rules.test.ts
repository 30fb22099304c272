import { codingEdits, releaseCaveat, withCombinations, type EditOptions } from '../../src/findings/edits/index.js';

const FY2026 = '2026-06-01';
const FY2027 = '2027-01-02';

const split = (codes: string): string[] => codes.split(' ').filter(Boolean);
const raised = (codes: string, date = FY2026, options?: EditOptions): string =>
  codingEdits(split(codes), date, options)
    .map(({ key, certainty }) => `${key} ${certainty}`)
    .join('; ');

test.each([
  ['E11.9', FY2026, ''],
  ['E11', FY2026, 'not-billable:E11 certain'],
  ['S72.001', FY2027, 'not-billable:S72.001 certain'],
  ['N18.3', '2020-09-30T23:00:00Z', ''],
  ['N18.3', '2020-10-01', 'not-billable:N18.3 certain'],
  ['N18.30', '2020-09-30', 'not-billable:N18.30 certain'],
  ['U07.1', '2020-03-31', 'not-billable:U07.1 certain'],
  ['I42.0', '2026-09-30', ''],
  ['I42.0', FY2027, 'not-billable:I42.0 certain'],
  ['I42.00', FY2027, ''],
  ['I27.2', '2017-06-01', ''],
  ['I27.20', '2018-06-01', ''],
  ['E11.77', FY2026, 'invalid-code:E11.77 certain'],
  ['E11.77', '2019-06-01', 'invalid-code:E11.77 likely'],
  ['J4B', FY2027, 'invalid-code:J4B review'],
  ['T81.4XXA', '2017-06-01', ''],
  ['T81.4XXA', FY2027, 'invalid-code:T81.4XXA likely'],
  ['250.00', FY2027, 'invalid-code:250.00 certain'],
  ['E11 I10 N18.4', '2015-09-30', ''],
])('validity of %s on %s', (codes, date, expected) => {
  expect(raised(codes, date)).toBe(expected);
});

describe('Excludes1', () => {
  test.each([
    ['both ways, once', 'E10.9 E11.65 E11.40', FY2026, 'excludes1:E10.9+E11.40 certain'],
    ['past the release', 'E10.9 E11.9', FY2027, 'excludes1:E10.9+E11.9 likely'],
    ['one way, from an ancestor', 'R73.9 E11.9', FY2026, 'excludes1:E11.9+R73.9 likely'],
    ['from a chapter', 'E03.9 P70.2', FY2026, 'excludes1:E03.9+P70.2 review'],
    ['narrower than its code', 'D64.9 D46.9', FY2026, 'excludes1:D46.9+D64.9 review'],
    ['a category narrowed in words', 'R40.20 E11.40', FY2026, ''],
    ['the same side', 'G81.94 I69.354', FY2026, 'excludes1:G81.94+I69.354 likely'],
    ['opposite sides', 'G81.91 I69.354', FY2026, ''],
    ['a pair that the guidelines ask for', 'I11.9 I51.89', FY2026, ''],
    ['one way, a few years earlier', 'R73.9 E11.9', '2021-01-01', 'excludes1:E11.9+R73.9 review'],
    ['one way, much earlier', 'R73.9 E11.9', '2018-01-01', ''],
    ['both ways, much earlier', 'E10.9 E11.9', '2018-01-01', 'excludes1:E10.9+E11.9 review'],
  ])('%s', (_, codes, date, expected) => {
    expect(raised(codes, date)).toBe(expected);
  });

  test('quotes the note and its exception, and leaves the choice to the coder', () => {
    const [edit] = codingEdits(['E11.9', 'R73.9'], FY2026);
    expect(edit).toMatchObject({ codes: ['R73.9', 'E11.9'], add: [], remove: [] });
    expect(edit.explanation).toMatch(/Excludes1 at R73: "diabetes mellitus \(E08-E13\)".*unrelated.*I\.A\.12\.a/);
  });
});

describe('required codes', () => {
  test.each([
    ['I11.0', 'use-additional-code:I11.0:I50 certain'],
    ['I13.0', 'use-additional-code:I13.0:I50 certain; use-additional-code:I13.0:N18 certain'],
    ['I12.0 N18.9', 'use-additional-code:I12.0:N18 certain'],
    ['E11.22', 'use-additional-code:E11.22:N18 certain'],
    ['N17.9 R65.20', 'code-first:R65.20:A00 certain'],
    ['A41.9 R65.20 N17.9', ''],
    ['R65.21 A41.9', 'code-first:R65.21:order certain'],
    ['I10 F02.80', 'code-first:F02.80:A50 likely'],
    ['F02.80 G30.9', 'code-first:F02.80:order certain'],
    ['J18.9 F02.80 G30.9', 'code-first:F02.80:order review'],
    ['G30.9 F02.80', ''],
    ['Z79.4 D63.8', 'code-first:D63.8:cause certain'],
    ['M06.9 D63.8', ''],
    ['K70.30 D63.8 E03.9', ''],
    ['J18.9 I43 E85.4', 'code-first:I43:order review'],
    ['I50.23 I11.0', 'code-first:I50.23:order likely'],
    ['N18.6 I12.0', 'code-first:N18.6:order likely'],
    ['J18.9 I50.23 I11.0', ''],
    ['I50.23', ''],
    ['E11.9 J44.9 I25.10', ''],
  ])('%s, ranked', (codes, expected) => {
    expect(raised(codes, FY2026, { ranked: true })).toBe(expected);
  });

  test('order counts only when the codes are ranked', () => {
    expect(raised('F02.80 G30.9')).toBe('');
  });

  test('mapped codes satisfy a note, and raise nothing', () => {
    expect(raised('I11.0', FY2026, { ranked: true, others: ['I50'] })).toBe('');
    expect(raised('I12.0', FY2026, { ranked: true, others: ['N18'] })).toBe('');
    expect(raised('I10 E11.9', FY2026, { ranked: true, others: ['N18.4', 'E10.9', 'I11.0', 'E11'] })).toBe('');
  });

  test('adds a code only where the note settles it', () => {
    expect(codingEdits(['J12.82'], FY2026)[0].add).toEqual(['U07.1']);
    expect(codingEdits(['I11.0'], FY2026)[0].add).toEqual([]);
  });
});

describe('combinations', () => {
  test.each([
    ['I10 I50.22', 'I11.0', 'I10', 'likely'],
    ['I10 I51.7', 'I11.9', 'I10 I51.7', 'likely'],
    ['I10 N18.4', 'I12.9', 'I10', 'likely'],
    ['I10 N18.6', 'I12.0', 'I10', 'likely'],
    ['I10 I50.9 N18.31', 'I13.0', 'I10', 'likely'],
    ['I10 I50.9 N18.5', 'I13.2', 'I10', 'likely'],
    ['I11.9 N18.2', 'I13.10', 'I11.9', 'likely'],
    ['I12.0 I51.9 N18.6', 'I13.11', 'I12.0', 'likely'],
    ['I11.0 I12.9 I50.9 N18.4', 'I13.0', 'I11.0 I12.9', 'certain'],
    ['I12.9 N18.6', 'I12.0', 'I12.9', 'certain'],
    ['I10 I12.9 N18.4', '', 'I10', 'certain'],
    ['I10 N18.4 Q61.2', 'I12.9', 'I10', 'review'],
    ['E11.9 N18.30', 'E11.22', 'E11.9', 'likely'],
    ['E10.40 N18.30', 'E10.22', '', 'likely'],
    ['E11.21 N18.30', 'E11.22', '', 'review'],
    ['E11.9 E11.65', '', 'E11.9', 'likely'],
    ['N18.5 N18.6', '', 'N18.5', 'certain'],
  ])('%s', (codes, add, remove, certainty) => {
    expect(codingEdits(split(codes), FY2027)).toMatchObject([
      { rule: 'combination', add: split(add), remove: split(remove), certainty },
    ]);
  });

  test.each([
    ['I13.2 I50.32 N18.6 E11.22', FY2026],
    ['I15.0 N18.4', FY2026],
    ['I10 I15.0 N18.4', FY2026],
    ['O99.891 I10 N18.4', FY2026],
    ['I10 I97.131 I50.31', FY2026],
    ['E11.A N18.4', FY2026],
    ['I10 I50.9', '2016-09-30'],
    ['I11.9 I51.89', FY2027],
  ])('leaves %s alone on %s', (codes, date) => {
    expect(raised(codes, date)).toBe('');
  });

  test.each([
    ['I10', 'N18.4', 'I12.9'],
    ['N18.4', 'I10 E11.9', 'N18.4 I12.9 E11.22'],
    ['E11.9', 'N18.30', 'E11.22'],
    ['E11', 'N18.30', 'E11.22'],
    ['E11.65', 'N18.30', 'E11.65 E11.22'],
    ['I50.9', 'I12.0 N18.6', 'I50.9 I13.2'],
    ['I10', 'I12.9 N18.4', ''],
    ['E11.9', 'E11.22 N18.4', ''],
    ['N18.4', 'N18.6', ''],
    ['N18.9', 'N18.4', ''],
    ['J44.9', 'I10 N18.4', 'J44.9'],
    ['I10', 'I10', ''],
  ])('suggests for %s beside %s', (code, present, expected) => {
    expect(withCombinations(code, split(present), FY2027)).toEqual(split(expected));
  });
});

test('the caveat says how the date stands to the shipped release', () => {
  expect(releaseCaveat('2026-09-30')).toBeUndefined();
  expect(releaseCaveat('2026-10-01')).toMatch(/past the newest.*FY2026/);
  expect(releaseCaveat('2025-09-30')).toMatch(/notes are those of FY2026/);
  expect(releaseCaveat('2015-09-30')).toMatch(/no coding edit applies/);
  expect(() => releaseCaveat('yesterday')).toThrow(TypeError);
});
