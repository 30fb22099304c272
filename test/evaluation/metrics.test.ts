import { areasOf, auroc, calibrationBands, median, recallAt } from '../../src/evaluation/metrics.js';

test('AUROC counts a tie as half, and is undefined with one class', () => {
  expect(auroc({ positives: [3, 2], negatives: [2, 1] })).toBe(3.5 / 4);
  expect(auroc({ positives: [], negatives: [1] })).toBeUndefined();
});

test('average precision is the mean of the precision at each positive', () => {
  expect(areasOf({ positives: [4, 2], negatives: [3, 1] }).auprc).toBeCloseTo((1 + 2 / 3) / 2, 12);
  expect(areasOf({ positives: [], negatives: [1] }).auprc).toBeUndefined();
});

test('recall gives a tie to the earlier label, and skips labels that are not eligible', () => {
  const scores = [0.9, 0.5, 0.5, 0.1];
  expect(recallAt(2, scores, [1])).toBe(1);
  expect(recallAt(2, scores, [0, 2])).toBe(0.5);
  expect(recallAt(2, scores, [2], (label) => label !== 0)).toBe(1);
});

test('the median of an even count is midway', () => {
  expect([median([3, 1, 2]), median([4, 1, 2, 3]), median([])]).toEqual([2, 2.5, undefined]);
});

test('calibration bands compare the mean prediction with what occurred, and skip empty bands', () => {
  expect(calibrationBands([{ positives: [0.75], negatives: [0.25, 0.5] }], [0, 0.1, 0.5, 1])).toEqual([
    { from: 0.1, to: 0.5, cases: 1, predicted: 0.25, observed: 0 },
    { from: 0.5, to: 1, cases: 2, predicted: 0.625, observed: 0.5 },
  ]);
});
