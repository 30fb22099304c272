import type { Stratum } from '../../src/evaluation/review-design.js';
import { shareOf } from '../../src/evaluation/review-intervals.js';
import { type JudgedCase, reviewStatistics } from '../../src/evaluation/review-report.js';

const near = (rate: number, low: number, high: number) => ({
  rate: expect.closeTo(rate, 6),
  low: expect.closeTo(low, 6),
  high: expect.closeTo(high, 6),
});

// From scipy.stats.beta.ppf([0.025, 0.975], hits + 0.5, cases - hits + 0.5). The first three are the paper's counts.
test.each([
  [19, 20, 0.78918136, 0.99455097],
  [16, 20, 0.59177424, 0.92847995],
  [40, 40, 0.93950202, 1],
  [0, 20, 0, 0.11663898],
  [1, 2, 0.06083028, 0.93916972],
  [0, 1, 0, 0.85325368],
  [3, 5000, 0.00016901, 0.00160039],
  [2500, 5000, 0.48614432, 0.51385568],
])('%i of %i has the Jeffreys interval %f to %f', (hits, cases, low, high) => {
  expect(shareOf(hits, cases)).toEqual({ hits, cases, ...near(hits / cases, low, high) });
});

const encounters = {
  missing: 50,
  unsupported: 30,
  agreedPresent: 250,
  agreedAbsent: 670,
  unsureCoded: 0,
  unsureUncoded: 0,
};
const diabetes = { code: 'E11', name: 'Diabetes', encounters };
const twenty = (stratum: Stratum, present: number): JudgedCase[] =>
  Array.from({ length: 20 }, (_, index) => ({
    code: 'E11',
    stratum,
    verdicts: [{ present: index < present, confidence: 'high' }],
  }));
const cases = [
  ...twenty('missing', 19),
  ...twenty('unsupported', 4),
  ...twenty('agreedPresent', 20),
  ...twenty('agreedAbsent', 1),
];

test('the miscoding rate weighs each stratum by its size', () => {
  const { overall } = reviewStatistics([diabetes], cases).allVerdicts;
  expect(overall.modelRight).toMatchObject({
    missing: { hits: 19 },
    unsupported: { hits: 16 },
    agreed: { hits: 39, cases: 40 },
  });
  // MOVER, computed in Python from scipy's limits.
  expect(overall.miscoded).toEqual(near(0.105, 0.07346192, 0.21671323));
  expect(overall.miscodedAndFlagged).toEqual(near(0.0715, 0.06131772, 0.07595178));
});

test('a stratum that nobody judged leaves no rate, and bounds that allow it anything', () => {
  const population = { ...diabetes, encounters: { ...encounters, unsureCoded: 1000 } };
  const { miscoded } = reviewStatistics([population], cases).allVerdicts.overall;
  expect(miscoded).toEqual({ ...near(0, 0.07346192 / 2, 0.21671323 / 2 + 0.5), rate: null });
});

test('a case counts once, by its majority, and a tie not at all', () => {
  const [yes, no] = [
    { present: true, confidence: 'low' },
    { present: false, confidence: 'high' },
  ] as const;
  const panel = [[yes, yes, no], [yes, no], []].map((verdicts) => ({
    code: 'E11',
    stratum: 'missing' as const,
    verdicts,
  }));
  const { allVerdicts, highConfidence } = reviewStatistics([diabetes], panel);
  expect(allVerdicts.overall).toMatchObject({ undecided: 2, modelRight: { missing: { hits: 1, cases: 1 } } });
  expect(highConfidence.overall).toMatchObject({ undecided: 1, modelRight: { missing: { hits: 0, cases: 2 } } });
});
