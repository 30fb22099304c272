import fc from 'fast-check';
import { seededRandom } from '../../src/learners/random.js';
import { scheduledRate } from '../../src/tensor/adamw.js';
import { bucketByLength } from '../../src/tensor/batches.js';
import { constant, input } from '../../src/tensor/graph.js';
import { createDropout } from '../../src/tensor/masks.js';
import { logisticLoss } from '../../src/tensor/math.js';
import { runner } from './graphs.js';

const open = runner();

test('buckets hold each row once, keep to their limits, and are as many whatever the seed', () => {
  const lengthLists = fc.array(fc.integer({ min: 1, max: 60 }), { maxLength: 80, size: 'max' });
  const property = fc.property(lengthLists, fc.integer({ min: 1, max: 9 }), fc.integer(), (lengths, rows, seed) => {
    const limits = { rows, tokens: 50 };
    const batches = bucketByLength(lengths, limits, seededRandom(seed));
    const lengthsIn = (batch: number[]) => batch.map((row) => lengths[row]);
    expect(batches.flat().sort((a, b) => a - b)).toEqual([...lengths.keys()]);
    expect(batches.map(lengthsIn).sort()).toEqual(bucketByLength(lengths, limits).map(lengthsIn).sort());
    for (const batch of batches.filter(({ length }) => length > 1)) {
      expect(batch.length).toBeLessThanOrEqual(rows);
      expect(batch.length * Math.max(...lengthsIn(batch))).toBeLessThanOrEqual(limits.tokens);
    }
  });
  fc.assert(property, { seed: 1 });
});

test('rows of like length share a bucket, and the seed decides which', () => {
  const lengths = Array.from({ length: 40 }, (_, row) => (row % 2 ? 3 : 30));
  const [first, second] = [1, 2].map((seed) => bucketByLength(lengths, { rows: 5, tokens: 1000 }, seededRandom(seed)));
  expect(first.map((batch) => new Set(batch.map((row) => lengths[row])).size)).toEqual(Array(8).fill(1));
  expect(first.toSorted()).not.toEqual(second.toSorted());
});

test('the learning rate climbs to its peak, and falls to a tenth of it', () => {
  const rates = [0, 9, 19, 110, 200].map((step) => scheduledRate(2, step, 200));
  expect(rates).toEqual([0.1, 1, 2, 1.1, 0.2].map((rate) => expect.closeTo(rate, 9)));
  expect(scheduledRate(2, 99, 1e6)).toBe(2);
  expect(scheduledRate(2, 0, 1)).toBe(2);
});

test('dropout keeps the mean, and its masks are independent between rows, places and steps', async () => {
  const [rows, width] = [3000, 64];
  const { drop, draw } = createDropout(seededRandom(1));
  const x = input('x', 'float32', ['rows', width]);
  const run = await open({ here: drop(x, 0.2), there: drop(x, 0.2) });
  const ones = { data: new Float32Array(rows * width).fill(1), shape: [rows, width] };
  const masksOf = (seed: number) => run({ x: ones, ...draw(seededRandom(seed)) });
  const [first, again, next] = [await masksOf(1), await masksOf(1), await masksOf(2)];
  const meanProduct = (a: Float32Array, b: Float32Array) => a.reduce((sum, x, i) => sum + x * b[i], 0) / a.length;

  expect(new Set(first.here)).toEqual(new Set([0, 1.25]));
  expect(meanProduct(first.here, again.here)).toBeCloseTo(1.25, 1);
  for (const other of [ones.data, first.there, next.here]) expect(meanProduct(first.here, other)).toBeCloseTo(1, 1);
  const rowMasks = Array.from({ length: rows }, (_, row) => first.here.subarray(row * width, (row + 1) * width).join());
  expect(new Set(rowMasks).size).toBeGreaterThan(0.99 * rows);
});

test('the log loss is right at margins whose exponential overflows', async () => {
  const vector = (...values: number[]) => ({ data: Float32Array.from(values), shape: [values.length] });
  const run = await open({ loss: logisticLoss(input('margins', 'float32', [4]), constant(vector(0, 1, 1, 1))) });
  const { loss } = await run({ margins: vector(200, 200, -200, 0) });
  expect([...loss]).toEqual([200, 0, 200, expect.closeTo(Math.LN2, 6)]);
});
