import { seededRandom } from '../../src/learners/random.js';
import { sampleRows } from '../../src/training/next-visit/sampling.js';

const positives = [3, 500, 999];
const hard = Array.from({ length: 200 }, (_, i) => 400 + i);
const sampleBy = (sampling: any) => sampleRows(sampling, 1000, { positives, hard }, seededRandom(1));

test('under-sampling keeps every positive and as many negatives', () => {
  const { rows, y, weights } = sampleBy({ method: 'under-sample' });
  expect(rows.filter((_, i) => y[i])).toEqual(positives);
  expect([...weights]).toEqual(Array(6).fill(1));
});

test('weighted rows stand for the whole cohort, and for the hard negatives apart', () => {
  const { rows, y, weights } = sampleBy({ method: 'weighted', negatives: 50 });
  const weightOf = (wanted: (row: number, i: number) => boolean) =>
    rows.reduce((sum, row, i) => sum + (wanted(row, i) ? weights[i] : 0), 0);
  expect(rows).toHaveLength(103);
  expect(weightOf(() => true)).toBeCloseTo(1000, 8);
  expect(weightOf((_, i) => y[i] === 1)).toBe(3);
  expect(weightOf((row) => hard.includes(row))).toBeCloseTo(200, 8);
});

test('no sampling keeps every row', () => {
  expect(sampleBy({ method: 'none' }).rows).toEqual([...Array(1000).keys()]);
});
