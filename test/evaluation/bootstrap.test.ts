import fc from 'fast-check';
import { pairedBootstrap, type PairedScores } from '../../src/evaluation/bootstrap.js';
import { auroc } from '../../src/evaluation/metrics.js';
import { seededRandom } from '../../src/learners/random.js';
import { outcomesOf } from '../learners/problems.js';

const SETTINGS = { draws: 1000, seed: 1 };

/** With uniform noise, a lead of s gives an AUROC of 1 − (1 − s)² / 2: here 0.82 for a and 0.68 for b. */
function task(seed: number, rows: number) {
  const random = seededRandom(seed);
  const truth = Array.from({ length: rows }, () => Number(random() < 0.3));
  const scores = (lead: number) => truth.map((y) => lead * y + random());
  return { people: truth.map((_, r) => `p${r}`), truth, a: scores(0.4), b: scores(0.2) };
}

test('the difference is the mean over the tasks with both classes, ties and all', () => {
  const rows = fc.array(fc.tuple(fc.nat(5), fc.nat(1), fc.nat(3), fc.nat(3)), { maxLength: 30 });
  const property = fc.property(fc.array(rows, { minLength: 1, maxLength: 3 }), (tables) => {
    const tasks = tables.map((table): PairedScores => {
      const [people, truth, a, b] = [0, 1, 2, 3].map((field) => table.map((row) => row[field]));
      return { people: people.map(String), truth, a, b };
    });
    const gaps = tasks
      .map(({ truth, a, b }) => auroc(outcomesOf(a, truth))! - auroc(outcomesOf(b, truth))!)
      .filter((gap) => !Number.isNaN(gap));
    fc.pre(gaps.length > 0);
    const { difference, low, high } = pairedBootstrap(tasks, { draws: 20, seed: 1 });
    expect(difference).toBeCloseTo(gaps.reduce((sum, gap) => sum + gap) / gaps.length, 12);
    expect(low).toBeLessThanOrEqual(high);
  });
  fc.assert(property, { seed: 1 });
});

test('the interval holds the true difference about 95 times in 100', () => {
  const intervals = Array.from({ length: 100 }, (_, seed) => pairedBootstrap([task(seed, 80)], { draws: 120, seed }));
  const held = intervals.filter(({ low, high }) => low <= 0.14 && 0.14 <= high).length;
  expect(held).toBeGreaterThan(88);
  expect(held).toBeLessThan(100);
});

test("repeating people's rows, or a task, does not narrow the interval", () => {
  const once = task(1, 200);
  const twice = <T>(values: T[]) => [...values, ...values];
  const repeated = { people: twice(once.people), truth: twice(once.truth), a: twice(once.a), b: twice(once.b) };
  expect(pairedBootstrap([repeated], SETTINGS)).toEqual(pairedBootstrap([once], SETTINGS));
  expect(pairedBootstrap([once, once], SETTINGS)).toEqual(pairedBootstrap([once], SETTINGS));
});

test('models that rank alike differ in no draw', () => {
  const scores = task(1, 200);
  const alike = { ...scores, b: scores.a.map(Math.exp) };
  expect(pairedBootstrap([alike], SETTINGS)).toEqual({ difference: 0, low: 0, high: 0 });
});

test('one class, a NaN and a missing score are refused', () => {
  const scores = task(1, 20);
  const compare = (change: Partial<PairedScores>) => () => pairedBootstrap([{ ...scores, ...change }], SETTINGS);
  expect(compare({ truth: Array(20).fill(0) })).toThrow(expect.objectContaining({ code: 'invalid-input' }));
  expect(compare({ a: scores.a.with(3, NaN) })).toThrow(/NaN/);
  expect(compare({ b: scores.b.slice(1) })).toThrow(/lengths/);
});
