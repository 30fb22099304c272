import fc from 'fast-check';
import { decodeWeights, encodeWeights } from '../../src/bundle/onnx.js';
import { auroc } from '../../src/evaluation/metrics.js';
import { type BoostingData, type BoostingSettings, fitBoosted } from '../../src/learners/boosting.js';
import { logit, sigmoid } from '../../src/learners/logistic.js';
import { createPredictor } from '../../src/learners/predictor.js';
import { stackRows } from '../../src/learners/sparse.js';
import { childTaken, LEAF, type Tree } from '../../src/learners/tree.js';
import { BOOSTING, largestGap, marginsOf, outcomesOf, problem, sparse } from './problems.js';

const sum = (values: ArrayLike<number>) => Array.from(values).reduce((a, b) => a + b, 0);
const column = (values: number[], y: number[]): BoostingData => ({
  x: stackRows(values.length, 1, (r) => sparse([values[r]])),
  y: Uint8Array.from(y),
});

/** By node, the rows that pass through it. */
function rowsByNode(tree: Tree, dense: number[][]): number[][] {
  const rows = Array.from(tree.column, (): number[] => []);
  dense.forEach((x, r) => {
    for (let node = 0; ; node = childTaken(tree, node, Float32Array.from(x))) {
      rows[node].push(r);
      if (tree.column[node] === LEAF) break;
    }
  });
  return rows;
}

const anySettings = fc.record({
  leaves: fc.integer({ min: 1, max: 12 }),
  minLeafRows: fc.integer({ min: 0, max: 30 }),
  minLeafWeight: fc.constantFrom(0, 2),
  l2: fc.constantFrom(0, 3),
  columnShare: fc.constantFrom(0.1, 0.6, 1),
  seed: fc.nat(),
});

test('every leaf is the Newton step of the rows that reach it, within the limits, and its cover counts them', () => {
  const property = fc.property(anySettings, (drawn) => {
    const settings: BoostingSettings = { ...BOOSTING, ...drawn, trees: 4 };
    const { x, y, dense } = problem(drawn.seed, 200, 5);
    const offsets = Float64Array.from(dense, (row) => row[4] / 2);
    const margins = offsets.slice();
    for (const tree of fitBoosted({ x, y, offsets }, undefined, settings)) {
      expect(tree.column.length).toBeLessThan(2 * settings.leaves);
      rowsByNode(tree, dense).forEach((rows, node) => {
        expect(tree.cover[node]).toBe(rows.length);
        if (tree.column[node] !== LEAF) return;
        const gradient = sum(rows.map((r) => sigmoid(margins[r]) - y[r]));
        const hessian = sum(rows.map((r) => sigmoid(margins[r]) * sigmoid(-margins[r])));
        expect(rows.length).toBeGreaterThanOrEqual(Math.max(settings.minLeafRows, 1));
        expect(hessian).toBeGreaterThan(settings.minLeafWeight - 1e-9);
        expect(tree.value[node]).toBeCloseTo((-settings.learningRate * gradient) / (hessian + settings.l2), 5);
        for (const r of rows) margins[r] += tree.value[node];
      });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a stump takes the best of all the splits', () => {
  const property = fc.property(fc.nat(), (seed) => {
    const { x, y, dense } = problem(seed, 60, 4);
    const share = sum(y) / y.length;
    function scoreOf(j: number, threshold: number): number {
      const sides = [true, false].map((isLeft) => y.filter((_, r) => dense[r][j] <= threshold === isLeft));
      return sum(sides.map((side) => (side.length * share - sum(side)) ** 2 / (side.length * share * (1 - share) + 1)));
    }
    const [stump] = fitBoosted({ x, y }, undefined, { ...BOOSTING, trees: 1, leaves: 2, minLeafRows: 1, l2: 1 });
    const best = Math.max(...dense.flatMap((row) => row.map((value, j) => scoreOf(j, value))));
    expect(scoreOf(stump.column[0], stump.threshold[0])).toBeCloseTo(best, 9);
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test('it ranks unseen rows from samples of rows and columns, and the seed decides the trees', () => {
  const [train, unseen] = [problem(1, 1500, 8), problem(2, 1500, 8)];
  const settings = { ...BOOSTING, columnShare: 0.5, rowShare: 0.5 };
  const trees = fitBoosted(train, undefined, settings);
  const trueOdds = unseen.dense.map(([a, b, c, d]) => 2 * a - 1.5 * b + c * d);
  const [ours, ideal] = [marginsOf(trees, unseen.dense), trueOdds].map((scores) =>
    auroc(outcomesOf(scores, unseen.y))!,
  );
  expect(ours).toBeGreaterThan(ideal - 0.03);
  expect(Math.abs(trees[0].cover[0] - 750)).toBeLessThan(75);
  expect(trees.every((tree) => new Set(tree.column.filter((j) => j !== LEAF)).size <= 4)).toBe(true);
  expect(fitBoosted(train, undefined, settings)).toEqual(trees);
  expect(fitBoosted(train, undefined, { ...settings, seed: 2 })).not.toEqual(trees);
});

test.each([1, 0.7])('it finds the true odds below, at and above zero, with a row share of %d', (rowShare) => {
  const values = Array.from({ length: 1200 }, (_, r) => (r % 3) - 1);
  const y = values.map((value, r) => Number(Math.floor(r / 3) % 10 < [2, 7, 1][value + 1]));
  const trees = fitBoosted(column(values, y), undefined, { ...BOOSTING, trees: 150, rowShare });
  const found = marginsOf(trees, [[-1], [0], [1]]).map(sigmoid);
  expect(largestGap(found, [0.2, 0.7, 0.1])).toBeLessThan(rowShare === 1 ? 1e-4 : 0.02);
});

test('it keeps the trees up to the least tuning loss', () => {
  const [train, tuning] = [problem(1, 300, 8), problem(2, 300, 8)];
  const settings = { ...BOOSTING, trees: 80, learningRate: 0.3 };
  const all = fitBoosted(train, undefined, settings);
  const losses = all.map((_, t) =>
    sum(marginsOf(all.slice(0, t + 1), tuning.dense).map((m, r) => -Math.log(sigmoid(tuning.y[r] ? m : -m)))),
  );
  const best = losses.indexOf(Math.min(...losses)) + 1;
  expect(best).toBeLessThan(all.length - settings.patience);
  expect(fitBoosted(train, tuning, settings)).toEqual(all.slice(0, best));
});

test('when no tree helps, it gives the base rate, or adds nothing to the offsets', () => {
  const train = column(Array(60).fill(0).fill(1, 40), Array(60).fill(0).fill(1, 40));
  const contrary = { ...train, y: train.y.map((y) => 1 - y) };
  expect(marginsOf(fitBoosted(train, contrary, BOOSTING), [[1]])[0]).toBeCloseTo(logit(1 / 3), 6);
  const offsets = new Float64Array(60).fill(-1);
  expect(marginsOf(fitBoosted({ ...train, offsets }, { ...contrary, offsets }, BOOSTING), [[1]])).toEqual([0]);
});

test('classes that separate leave it finite, with no penalty', () => {
  const settings = { ...BOOSTING, trees: 200, learningRate: 1, minLeafRows: 1, l2: 0 };
  const [low, high] = marginsOf(fitBoosted(column([0, 0, 1, 1], [0, 0, 1, 1]), undefined, settings), [[0], [1]]);
  expect([low < -10, high > 10, Number.isFinite(high - low)]).toEqual([true, true, true]);
});

test('its trees survive ONNX, and their SHAP values add up to the margin less the training mean', () => {
  const data = problem(1, 400, 6);
  const trees = fitBoosted(data, undefined, BOOSTING);
  const weights = decodeWeights(encodeWeights({ kind: 'trees', columns: 6, forests: [trees] }), 1, 6);
  expect(weights).toEqual({ kind: 'trees', columns: 6, forests: [trees] });
  const margins = marginsOf(trees, data.dense);
  const phi = createPredictor(weights, new Float64Array()).shap(sparse(data.dense[0]), 0);
  expect(sum(phi)).toBeCloseTo(margins[0] - sum(margins) / margins.length, 6);
});

test.each([
  ['no rows', column([], []), /both classes/],
  ['one class', column([1, 2], [1, 1]), /both classes/],
  ['a NaN', column([1, NaN], [0, 1]), /NaN/],
])('it names the cause when it has %s', (_, data, cause) => {
  const refusal = expect.objectContaining({ code: 'cannot-train', message: expect.stringMatching(cause) });
  expect(() => fitBoosted(data, undefined, BOOSTING)).toThrow(refusal);
});

test('offsets for training need offsets for tuning', () => {
  const data = column([1, 2], [0, 1]);
  expect(() => fitBoosted({ ...data, offsets: new Float64Array(2) }, data, BOOSTING)).toThrow(TypeError);
});
