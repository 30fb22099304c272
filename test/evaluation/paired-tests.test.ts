import { aurocTest, countsTest, mcNemar } from '../../src/evaluation/paired-tests.js';

const rows = Array.from({ length: 60 }, (_, row) => row);
const truth = rows.map((row) => Number((row * 7) % 5 < 2));
const scores = {
  truth,
  a: rows.map((row) => ((row * 37) % 23) + 6 * truth[row]),
  b: rows.map((row) => ((row * 11) % 17) + 2 * truth[row]),
};

// The references are NumPy's, from the matrix of all pairs and the papers' covariance formulas.
test.each([
  ["DeLong's, with a row each", 1, 0.202117, 0.094462],
  ["Obuchowski's, with three", 3, 0.244003, 0.165978],
])('the Z test of AUROCs is %s', (_, rowsEach, reach, p) => {
  const result = aurocTest({ ...scores, people: rows.map((row) => String(Math.floor(row / rowsEach))) })!;
  expect([result.difference, result.high - result.difference, result.p]).toEqual(
    [-0.172454, reach, p].map((value) => expect.closeTo(value, 5)),
  );
});

test("the F test is that of scikit-learn's Poisson regressions, and its interval SciPy's", () => {
  expect(countsTest([120, 0, 300, 45, 200, 10, 0, 90], [60, 0, 310, 0, 100, 30, 20, 15])).toEqual({
    difference: 28.75,
    low: expect.closeTo(-10.6375, 3),
    high: expect.closeTo(68.1375, 3),
    p: expect.closeTo(0.242326, 5),
  });
});

test("McNemar's test is SciPy's binomial test", () => {
  expect([mcNemar(16, 12), mcNemar(0, 9), mcNemar(300, 250)]).toEqual(
    [0.571588, 0.003906, 0.036579].map((p) => expect.closeTo(p, 5)),
  );
});

test('a model does not differ from itself, and too few cases give no test', () => {
  const people = rows.map(String);
  expect([aurocTest({ ...scores, b: scores.a, people })!.p, countsTest([3, 9], [3, 9])!.p, mcNemar(0, 0)]).toEqual([
    1, 1, 1,
  ]);
  expect([aurocTest({ ...scores, truth: rows.map(() => 0), people }), countsTest([0, 4], [0, 0])]).toEqual([
    undefined,
    undefined,
  ]);
});
