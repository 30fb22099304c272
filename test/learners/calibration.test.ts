import fc from 'fast-check';
import { calibrate, fitIsotonic, fitPlatt, isotonicBlocks } from '../../src/learners/calibration.js';
import { sigmoid } from '../../src/learners/logistic.js';
import { seededRandom } from '../../src/learners/random.js';
import { outcomesOf } from './problems.js';

const PROBES = [-1e6, ...Array.from({ length: 121 }, (_, i) => (i - 60) / 4), 1e6];

test('neighbours that go the wrong way are pooled, and so are ties', () => {
  expect(isotonicBlocks(outcomesOf([1, 2, 3, 4, 4, 5], [0, 1, 0, 1, 0, 1]))).toEqual([
    { cases: 1, positives: 0, scoreSum: 1 },
    { cases: 4, positives: 2, scoreSum: 13 },
    { cases: 1, positives: 1, scoreSum: 5 },
  ]);
});

test.each([
  ['isotonic', fitIsotonic],
  ['Platt', fitPlatt],
])('a %s curve rises strictly and stays between 0 and 1, whatever it was fitted on', (_, fit) => {
  const cases = fc.array(fc.tuple(fc.integer({ min: -10, max: 10 }), fc.boolean()), { maxLength: 200, size: 'max' });
  fc.assert(
    fc.property(cases, (pairs) => {
      const curve = fit(outcomesOf([0, 0, ...pairs.map(([score]) => score)], [0, 1, ...pairs.map(([, y]) => y)]));
      const probabilities = PROBES.map((margin) => calibrate(curve, margin));
      expect([0, ...probabilities].every((below, i) => below < (probabilities[i] ?? 1))).toBe(true);
    }),
    { seed: 1 },
  );
});

test('scores that all but separate the classes stay confident', () => {
  const scores = Array.from({ length: 300 }, (_, i) => i);
  const curve = fitIsotonic(
    outcomesOf(
      scores,
      scores.map((i) => (i >= 250 && i !== 298) || i === 2),
    ),
  );
  expect(calibrate(curve, 100)).toBeLessThan(0.02);
  expect(calibrate(curve, 280)).toBeGreaterThan(0.9);
});

test('a label that never occurred gets a small probability, and not zero', () => {
  expect(calibrate(fitIsotonic(outcomesOf(Array(99).fill(-2), [])), -2)).toBeCloseTo(0.005, 6);
});

test.each([
  ['isotonic', fitIsotonic],
  ['Platt', fitPlatt],
])('a %s curve restores the prevalence that under-sampling hid', (_, fit) => {
  const random = seededRandom(1);
  const margins = Array.from({ length: 40_000 }, () => 8 * random() - 3);
  const occurred = margins.map((margin) => random() < sigmoid(margin - 3));
  const curve = fit(outcomesOf(margins, occurred));
  for (const margin of [0, 2, 4]) expect(calibrate(curve, margin) / sigmoid(margin - 3)).toBeCloseTo(1, 0.6);
});

test('where the scores run the wrong way, Platt scaling still expects as many as there are', () => {
  const outcomes = { positives: Array(300).fill(-6), negatives: [...Array(900).fill(-6), ...Array(3000).fill(-2)] };
  const curve = fitPlatt(outcomes);
  const expected = [...outcomes.positives, ...outcomes.negatives].reduce(
    (sum, score) => sum + calibrate(curve, score),
    0,
  );
  expect(expected).toBeCloseTo(300, 0);
  expect(curve.logOdds[1]).toBeGreaterThan(curve.logOdds[0]);
});
