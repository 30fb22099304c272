import fc from 'fast-check';
import { codingEdits, withCombinations } from '../../src/findings/edits/index.js';
import { dotted, icd10cm } from '../../src/terminology/icd10cm.js';
import { readRows } from '../../src/terminology/tables.js';

const SETTINGS = { seed: 20_260_401, numRuns: 1500 };
const ALL = readRows('icd10cm.tsv.gz').map(([key]) => dotted(key));
const INTERACTING = (
  'I10 I11.0 I11.9 I12.0 I12.9 I13.0 I13.10 I13.11 I13.2 I15.0 I50.9 I50.22 I51.7 I51.89 N18.2 N18.3 N18.30 N18.5 ' +
  'N18.6 N18.9 E10.9 E11.9 E11.21 E11.22 E11.65 E13.9 R73.9 O10.211 Q61.2 F02.80 G30.9 R65.21 A41.9 D63.1 J12.82'
).split(' ');

const anyOf = (codes: string[]): fc.Arbitrary<string> => fc.nat(codes.length - 1).map((at) => codes[at]);
const code = fc.oneof({ arbitrary: anyOf(INTERACTING), weight: 8 }, anyOf(ALL), fc.string({ maxLength: 200 }));
const stay = fc.array(code, { maxLength: 14, size: 'max' });
const date = fc
  .date({ min: new Date('2015-01-01'), max: new Date('2029-01-01'), noInvalidDate: true })
  .map((day) => day.toISOString().slice(0, 10));

test('the order of unranked codes changes nothing', () => {
  const shuffled = stay.chain((codes) =>
    fc.tuple(fc.constant(codes), fc.shuffledSubarray(codes, { minLength: codes.length })),
  );
  fc.assert(
    fc.property(shuffled, date, ([codes, reordered], day) => {
      expect(codingEdits(reordered, day)).toEqual(codingEdits(codes, day));
    }),
    SETTINGS,
  );
});

test('every edit is about assigned codes, adds only billable ones, and is worded within bounds', () => {
  fc.assert(
    fc.property(stay, stay, date, (codes, others, day) => {
      const edits = codingEdits(codes, day, { ranked: true, others });
      expect(new Set(edits.map(({ key }) => key)).size).toBe(edits.length);
      for (const edit of edits) {
        expect(codes).toEqual(expect.arrayContaining([edit.codes[0], ...edit.codes, ...edit.remove]));
        expect(edit.add.filter((added) => codes.includes(added) || !icd10cm.isBillable(added, day))).toEqual([]);
        expect(edit.summary.length).toBeLessThanOrEqual(130);
        expect(edit.explanation).toMatch(/Official Guidelines I\./);
        expect(edit.explanation).not.toMatch(/payment|reimburs|DRG|severity weight|quality score|undefined/i);
      }
    }),
    SETTINGS,
  );
});

test('following a combination edit clears it', () => {
  let followed = 0;
  fc.assert(
    fc.property(stay, date, (codes, day) => {
      for (const { key, add, remove } of codingEdits(codes, day).filter(({ rule }) => rule === 'combination')) {
        const amended = [...codes.filter((each) => !remove.includes(each)), ...add];
        expect(codingEdits(amended, day).map((edit) => edit.key)).not.toContain(key);
        followed++;
      }
    }),
    SETTINGS,
  );
  expect(followed).toBeGreaterThan(500);
});

test('once its suggestions are taken, a condition is covered', () => {
  fc.assert(
    fc.property(anyOf(INTERACTING), stay, date, (condition, present, day) => {
      const suggested = withCombinations(condition, present, day);
      expect(suggested.filter((each) => present.includes(each))).toEqual([]);
      expect(withCombinations(condition, [...present, ...suggested], day)).toEqual([]);
    }),
    SETTINGS,
  );
});

test('thousands of codes give the same edits whatever is cached, and far fewer than their pairs', () => {
  const codes = ALL.filter((_, at) => at % 7 === 0);
  const edits = codingEdits(codes, '2026-06-01');
  expect(edits.filter(({ rule }) => rule === 'excludes1').length).toBeLessThan(codes.length / 4);
  expect(codingEdits(codes.toReversed(), '2026-06-01')).toEqual(edits);
});
