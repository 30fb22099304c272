import fc from 'fast-check';
import { chooseCover } from '../../src/learners/rules/cover.js';
import { leastConfidence, mineRules } from '../../src/learners/rules/mine.js';
import { rowSet } from '../../src/learners/rules/rows.js';

const subsetsOf = (items: number[]) =>
  items.reduce<number[][]>((all, one) => [...all, ...all.map((some) => [...some, one])], [[]]).slice(1);

test('mining finds just the rules that trying every set of items does', () => {
  const rows = fc.array(fc.integer({ min: 0, max: 63 }), { minLength: 20, maxLength: 70 });
  let found = 0;
  fc.assert(
    fc.property(rows, rows, (positives, negatives) => {
      const limits = { maxItems: 3, minPositives: 4, minConfidence: 0.5, minGain: 1.05 };
      const all = [0, 1, 2, 3, 4, 5];
      const familyOf = (item: number) => Math.min(item, 4);
      const count = (of: number[], set: number[]) => of.filter((row) => set.every((item) => row & (1 << item))).length;
      const confidence = (set: number[]) => count(positives, set) / (count(positives, set) + count(negatives, set));
      const expected = subsetsOf(all).filter(
        (set) =>
          set.length <= 3 &&
          new Set(set.map(familyOf)).size === set.length &&
          count(positives, set) >= 4 &&
          confidence(set) >= 0.5 &&
          subsetsOf(set).every((part) => part.length === set.length || confidence(set) >= 1.05 * confidence(part)),
      );
      const among = (of: number[], item: number) => rowSet(of.length, (row) => (of[row] & (1 << item)) > 0);
      const items = all.map((item) => ({
        family: familyOf(item),
        positives: among(positives, item),
        negatives: among(negatives, item),
      }));
      const mined = mineRules(items, limits);
      expect(mined.map((rule) => rule.items.join()).sort()).toEqual(expected.map(String).sort());
      for (const rule of mined) expect(rule.negatives).toBe(count(negatives, rule.items));
      found += mined.filter((rule) => rule.items.length === 3).length;
    }),
    { seed: 1 },
  );
  expect(found).toBeGreaterThan(0);
});

test("a rule's least confidence is SciPy's Wilson bound", () => {
  expect(leastConfidence({ positives: 30, negatives: 20 })).toBeCloseTo(0.48375, 4);
});

test('the cover takes a rule for new rows before a larger one for rows that are explained', () => {
  const rules = [[0, 1, 2, 3], [0, 1, 2], [4, 5], [6]];
  const how = { rowsOf: (rule: number[]) => rowSet(40, (row) => rule.includes(row)), meritOf: () => 1 };
  expect(chooseCover(rules, how, [1, 1, 1, 1, 1, 1, 0.1], { maxRules: 9, minGain: 0.5 })).toEqual([
    rules[0],
    rules[2],
    rules[1],
  ]);
});
