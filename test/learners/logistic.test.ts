import fc from 'fast-check';
import { fitLogistic, logit, sigmoid } from '../../src/learners/logistic.js';
import { stackRows } from '../../src/learners/sparse.js';
import { largestGap, problem, sparse } from './problems.js';

test('the gradient of the penalised loss vanishes at the fit, however many columns are coupled', () => {
  fc.assert(
    fc.property(fc.integer(), fc.nat(6), fc.double({ min: 0.1, max: 20, noNaN: true }), (seed, coupled, penalty) => {
      const data = problem(seed, 200, 6);
      const priorMeans = [1, 0, -1, 0, 2, 0];
      const options = { penalties: Array(6).fill(penalty), priorMeans, coupledColumns: coupled, tolerance: 1e-10 };
      const { intercept, weights } = fitLogistic(data, options);
      const gradient = [...priorMeans.map((mean, j) => penalty * (weights[j] - mean)), 0];
      data.dense.forEach((x, r) => {
        const probability = sigmoid(x.reduce((sum, value, j) => sum + value * weights[j], intercept));
        [...x, 1].forEach((value, j) => (gradient[j] += data.weights[r] * (probability - data.y[r]) * value));
      });
      expect(largestGap(gradient, Array(7).fill(0))).toBeLessThan(1e-3);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('a two-by-two table gives its odds ratio, and a column that no row has keeps its prior mean', () => {
  const x = stackRows(4, 2, (r) => sparse([Number(r < 2), 0]));
  const data = { x, y: Uint8Array.of(1, 0, 1, 0), weights: Float64Array.of(30, 10, 10, 50) };
  const { intercept, weights } = fitLogistic(data, { penalties: [1e-9, 1], priorMeans: [0, 0.7] });
  expect(intercept).toBeCloseTo(logit(1 / 6), 3);
  expect(weights[0]).toBeCloseTo(Math.log(15), 3);
  expect(weights[1]).toBe(0.7);
});

test('one class gives a finite model that is sure of it', () => {
  const data = { ...problem(1, 100, 4), y: new Uint8Array(100) };
  const { intercept, weights } = fitLogistic(data, { penalties: [1, 1, 1, 1], coupledColumns: 2 });
  expect([intercept, ...weights].every(Number.isFinite)).toBe(true);
  expect(sigmoid(intercept)).toBeLessThan(0.001);
});
