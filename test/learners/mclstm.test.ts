import { fitMclstm, planMclstm } from '../../src/learners/mclstm/fit.js';
import { groupNorms, keeping, type Mclstm, runMclstm } from '../../src/learners/mclstm/model.js';
import { startingWeights } from '../../src/learners/mclstm/network.js';
import { effectiveSpans, findExtremes } from '../../src/learners/mclstm/segments.js';
import { clusterSeries, warpedDistance } from '../../src/learners/medoids.js';
import { seededRandom } from '../../src/learners/random.js';
import { gradients } from '../../src/tensor/gradients.js';
import { input, variable } from '../../src/tensor/graph.js';
import { elementwise } from '../../src/tensor/math.js';
import { buildWith, learnedParameters } from '../../src/tensor/network.js';
import { runner } from '../tensor/graphs.js';
import { largestGap } from './problems.js';
import { SMALL_MCLSTM, trendRows } from './streams.js';

const open = runner();
const CPU = { device: 'cpu', threads: 1 } as const;
const fresh: Mclstm = { ...SMALL_MCLSTM, weights: startingWeights(SMALL_MCLSTM, 0, seededRandom(1)) };
const pruned = keeping(fresh, (_, component, attribute) => component + attribute !== 1);

describe('the loss', () => {
  const rows = trendRows(5, 1);
  const { network, train } = planMclstm(rows, rows, { ...SMALL_MCLSTM, penalty: 0.1 }, pruned.weights);
  const learned = learnedParameters(network);
  const variables = learned.map(([name, { shape }]) => variable(input(name, 'float32', shape)));
  const { loss } = buildWith(network, variables, (x) => x);
  const feeds = { ...train.feeds([0, 1, 2, 3, 4]), ...pruned.weights };

  test("adds the square of each component's sum of norms", async () => {
    const run = await open({ loss }, 1);
    const [penalised, plain] = [
      await run(feeds),
      await run({ ...feeds, penalty: { data: Float32Array.of(0), shape: [] } }),
    ];
    const sums = groupNorms(pruned).flatMap((stream) => stream.map((norms) => norms.reduce((a, b) => a + b)));
    expect(penalised.loss[0] - plain.loss[0]).toBeCloseTo(0.1 * sums.reduce((total, sum) => total + sum ** 2, 0), 3);
  });

  test('has the gradients of finite differences', async () => {
    const step = 2 ** -8;
    const copies = gradients(loss, variables, { serial: true }).map((own, i) => [i, elementwise('Identity', own)]);
    const found = await (await open(Object.fromEntries(copies), 1))(feeds);
    const run = await open({ loss }, 1);
    for (const [i, [name, { initial, shape }]] of learned.entries()) {
      const at = async (k: number, by: number) =>
        (await run({ ...feeds, [name]: { shape, data: initial.with(k, initial[k] + by) } })).loss[0];
      const expected: number[] = [];
      for (const k of initial.keys()) expected.push(((await at(k, step)) - (await at(k, -step))) / (2 * step));
      expect(largestGap(found[i], expected)).toBeLessThan(2e-4);
    }
  });
});

test('an attribute moves only the cells of the components that keep it', async () => {
  const [row] = trendRows(1, 1);
  const moved = { ...row, series: row.series.with(0, row.series[0].with(0, 5)) };
  const { cells } = await runMclstm(pruned, [row, moved], CPU);
  const changed = Array.from({ length: 8 }, (_, cell) => cells[cell] !== cells[8 + cell]);
  expect(changed).toEqual([true, true, false, false, false, false, false, false]);
});

test('it keeps the one attribute that tells, and its segments are the steps that do', async () => {
  const [train, tuning] = [trendRows(800, 1), trendRows(300, 2)];
  const { model } = await fitMclstm(train, tuning, { ...SMALL_MCLSTM, penalties: [0.003], maxAttributes: 2 }, CPU);
  const used = groupNorms(model).map((stream) => stream[0].map((_, a) => stream.some((norms) => norms[a] > 0)));
  expect(used).toEqual([
    [false, true, false],
    [false, false],
  ]);
  const extremes = await findExtremes(model, train, { count: 20, owners: [...train.keys()] }, CPU);
  const segments = extremes.flatMap((extreme) => extreme.segments);
  expect(extremes.every(({ stream }) => stream === 0)).toBe(true);
  const shareWith = (step: number) =>
    segments.filter(({ start, end }) => start <= step && step < end).length / segments.length;
  expect(shareWith(3)).toBeGreaterThan(0.8);
  expect(shareWith(0)).toBeLessThan(0.2);
});

test('effective steps are joined across a short gap, and not across a long one', () => {
  expect(effectiveSpans([0, 0, 0, 5, 0, 0, 5, 0, 0])).toEqual([{ start: 3, end: 7 }]);
  expect(effectiveSpans([0, 0, 5, 0, 0, 0, 0, 0, 5])).toEqual([
    { start: 0, end: 3 },
    { start: 6, end: 9 },
  ]);
  expect(effectiveSpans([0, 0, 0])).toEqual([]);
});

describe('clusters of series', () => {
  const series = (...values: number[]) => values.map((value) => [value]);

  test('warping forgives a change of pace', () => {
    expect(warpedDistance(series(0, 1, 2), series(0, 0, 1, 2, 2))).toBe(0);
    expect(warpedDistance([[0, 0]], [[3, 4]])).toBe(5);
  });

  test('rises and falls part, unless one group would be too small', () => {
    const all = [0, 0.1, 0.2].flatMap((by) => [series(by, 1, 2), series(2, 2, 1, by)]);
    expect(clusterSeries(all, { most: 3, minSize: 3 })).toEqual([
      [0, 2, 4],
      [1, 3, 5],
    ]);
    expect(clusterSeries(all, { most: 3, minSize: 4 })).toHaveLength(1);
    expect(clusterSeries([all[0], all[0], all[0], all[0]], { most: 2, minSize: 1 })).toHaveLength(1);
  });
});
