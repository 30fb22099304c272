import { seededRandom } from '../../src/learners/random.js';
import { attention, causalMask, paddingMask } from '../../src/tensor/attention.js';
import { type Feeds, padRows } from '../../src/tensor/batches.js';
import { gradients } from '../../src/tensor/gradients.js';
import { constant, indices, input, type Value, variable } from '../../src/tensor/graph.js';
import { type Direction, gru } from '../../src/tensor/gru.js';
import {
  asRows,
  cast,
  concat,
  embed,
  expand,
  reshape,
  slice,
  split,
  sumIntoBins,
  sumTo,
  transpose,
} from '../../src/tensor/layout.js';
import { lstm } from '../../src/tensor/lstm.js';
import { createDropout, maxOverTime, paddingOf } from '../../src/tensor/masks.js';
import {
  add,
  clamp,
  elementwise,
  exp,
  log,
  logisticLoss,
  matmul,
  max,
  multiply,
  relu,
  subtract,
  tanh,
} from '../../src/tensor/math.js';
import { crossEntropy, layerNorm } from '../../src/tensor/normalize.js';
import { raggedFeeds, raggedLayout } from '../../src/tensor/sequences.js';
import { labelOf } from '../../src/tensor/shapes.js';
import { targetOf } from '../../src/tensor/steps.js';
import { largestGap } from '../learners/problems.js';
import { noise, runner } from './graphs.js';

const open = runner();
const STEP = 2 ** -8;

// Rows of 4, 1 and 3 tokens, with ids that repeat.
const TOKENS = padRows([Int32Array.of(1, 2, 1, 4), Int32Array.of(2), Int32Array.of(4, 4, 3)]);
const TARGETS = { data: Float32Array.of(0, 1, 1, 0), shape: [2, 2] };
const ids = transpose(input('tokens', 'int32', ['B', 'T']));
const padding = paddingOf(ids);
const DROPOUT_START = { data: BigInt64Array.of(65_510n), shape: [1] }; // The mask wraps round the ring's end.

/** The operands' shapes are written as in `T,B,2`, where a letter is a dynamic axis. */
type Case = [name: string, shapes: string[], operation: (...operands: Value[]) => Value];

const recurrent =
  (direction: Direction): Case[2] =>
  (x, W, R, bias) =>
    multiply(gru(x, padding, { input: W, recurrent: R, bias }, direction), subtract(1, padding));

const keyMask = paddingMask(transpose(reshape(padding, ids.shape)));

/** Rows of the same lengths as `TOKENS`, and a ninth for the padding, which the result ignores. */
const RAGGED = raggedFeeds(
  'ragged',
  [4, 1, 3].map((length) => Array(length).fill(1)),
  1,
  2,
);
function overRaggedRows(x: Value): Value {
  const { rows, layout } = raggedLayout('ragged', 1, 2);
  const heads = layout.toHeads(reshape(x, [rows.shape[0], 4]));
  const read = layout.fromHeads(attention(heads, { keys: heads, values: heads, mask: causalMask(layout.grid[1]) }));
  return reshape(multiply(read, cast(rows, 'float32')), x.shape);
}

const CASES: Case[] = [
  ['add', ['T,B,2', 'B,1'], add],
  ['subtract', ['2', 'T,1'], subtract],
  ['multiply', ['T,1,2', 'B,2'], multiply],
  ['multiply by a scalar', ['B,2', ''], multiply],
  ['a value used three times', ['B,2'], (x) => add(multiply(x, x), x)],
  ['relu', ['B,4'], relu],
  ['tanh', ['B,4'], tanh],
  ['matmul', ['B,4', '4,2'], (a, b) => matmul(a, b)],
  ['matmul, A transposed', ['T,3', 'T,2'], (a, b) => matmul(a, b, { transposeA: true })],
  ['matmul, B transposed', ['B,4', '2,4', '2'], (a, b, plus) => matmul(a, b, { transposeB: true, plus })],
  ['matmul, both transposed', ['4,3', '2,4'], (a, b) => matmul(a, b, { transposeA: true, transposeB: true })],
  ['matmul of stacks', ['B,T,4', 'B,4,2', '2'], (a, b, plus) => matmul(a, b, { plus })],
  [
    'matmul of transposed stacks',
    ['B,2,4,3', 'B,2,2,4'],
    (a, b) => matmul(a, b, { transposeA: true, transposeB: true }),
  ],
  ['exp and log', ['B,2'], (x) => log(add(exp(x), 1))],
  ['clamp, within its bound', ['B,2'], (x) => clamp(x, 2)],
  ['layerNorm', ['B,6'], layerNorm],
  ['crossEntropy', ['3,4'], (x) => crossEntropy(multiply(x, 2), indices([3, 0, 3], [3, 1]))],
  ['sumIntoBins', ['T,B'], (x) => sumIntoBins(x, ids, 5)],
  ['attention', ['B,2,2,3', 'B,2,T,3', 'B,2,T,3'], (q, keys, values) => attention(q, { keys, values, mask: keyMask })],
  ['causal attention', ['B,1,T,2'], (x) => attention(x, { keys: x, values: x, mask: causalMask(x.shape[2]) })],
  ['attention over ragged rows', ['9,4'], overRaggedRows],
  ['reshape', ['T,B,4'], (x) => reshape(asRows(x), [x.shape[1], 2, x.shape[0], 2])],
  ['transpose', ['T,B,2'], (x) => transpose(x, [2, 0, 1])],
  ['expand', ['B,1'], (x) => expand(x, [ids.shape[0], x.shape[0], 2])],
  ['sumTo', ['T,B,2'], (x) => sumTo(x, [x.shape[1], 1])],
  ['slice', ['B,5'], (x) => slice(x, 1, 1, 3)],
  ['split and concat', ['B,5', 'B,1'], (x, y) => concat([y, ...split(x, 1, [2, 3]).reverse()], 1)],
  ['embed', ['6,3'], (table) => embed(table, ids)],
  ['max', ['B,5'], (x) => max(x, 1)],
  ['max of repeated tokens, which tie', ['6,3'], (table) => maxOverTime(embed(table, ids), padding)],
  ['maxOverTime', ['T,B,2'], (x) => maxOverTime(x, padding)],
  ['logisticLoss', ['2,2'], (x) => logisticLoss(multiply(x, 3), constant(TARGETS))],
  ['dropout', ['T,B,2'], (x) => createDropout(seededRandom(1)).drop(x, 0.5)],
  ['lstm', ['4,B,3', '8,3', '8,2', '8'], (x, W, R, bias) => lstm(x, { input: W, recurrent: R, bias }).state],
  // With no variables `gru` is ONNX's own operator, so these also compare its two forms.
  ['gru, forward', ['T,B,3', '6,3', '6,2', '8'], recurrent('forward')],
  ['gru, reverse', ['T,B,3', '6,3', '6,2', '8'], recurrent('reverse')],
];

/** The loss is the operation's result, summed with random weights. */
async function prepare([, shapes, operation]: Case, tokens: Feeds[string], threads: number, bound = 1) {
  const sizes: Record<string, number> = { B: tokens.shape[0], T: tokens.shape[1] };
  const sizeOf = (axis: string | number): number => sizes[axis] ?? Number(axis);
  const axes = shapes.map((shape) => shape.match(/\w+/g)?.map((axis) => (axis in sizes ? axis : Number(axis))) ?? []);
  const operands = axes.map((shape, i) => input(`x${i}`, 'float32', shape));
  const variables = operands.map(variable);
  const [plain, tracked] = [operation(...operands), operation(...variables)];
  const loss = sumTo(multiply(tracked, input('upstream', 'float32', tracked.shape)), []);
  const byOperand = gradients(loss, variables, targetOf({ device: 'cpu', threads }));

  const values = axes.map((shape, i) => noise(shape.map(sizeOf), i + 1, bound));
  const upstream = noise(plain.shape.map(labelOf).map(sizeOf), 99);
  const fixed = { ...RAGGED, tokens, upstream, dropout0: DROPOUT_START };
  const feeds = { ...fixed, ...Object.fromEntries(values.map((value, i) => [`x${i}`, value])) };
  const copies = byOperand.map((gradient, i) => [i, elementwise('Identity', gradient)]);
  const found = await (await open(Object.fromEntries(copies), threads))(feeds);
  const forward = await open({ result: plain }, threads);

  /** The central difference as operand `i` moves along `direction`. The sum is taken in double precision. */
  async function slope(i: number, direction: (k: number) => number): Promise<number> {
    const at = async (step: number): Promise<number> => {
      const data = values[i].data.map((x, k) => x + step * direction(k));
      const { result } = await forward({ ...feeds, [`x${i}`]: { ...values[i], data } });
      return result.reduce((sum, y, k) => sum + y * upstream.data[k], 0);
    };
    return ((await at(STEP)) - (await at(-STEP))) / (2 * STEP);
  }
  return { values, found, slope };
}

describe.each([1, 2])('on %i threads', (threads) => {
  test.each(CASES)('the gradient of %s matches finite differences', async (...testCase) => {
    const { values, found, slope } = await prepare(testCase, TOKENS, threads);
    for (const [i, { data }] of values.entries()) {
      const expected: number[] = [];
      for (const element of data.keys()) expected.push(await slope(i, (k) => Number(k === element)));
      expect(Math.max(...expected.map(Math.abs))).toBeGreaterThan(0.01);
      expect(largestGap(found[i], expected)).toBeLessThan(5e-4);
    }
  });

  // ONNX Runtime leaves small tensors to one thread, so only the tests from here on really share the work.
  const random = seededRandom(3);
  const rows = Array.from({ length: 128 }, (_, row) => new Int32Array(1 + (row % 40)).map(() => 1 + random() * 4));
  const tokens = padRows(rows);

  test('so does that of a large batch through a whole recurrent layer', async () => {
    const layer: Case[2] = (table, ...weights) => recurrent('reverse')(embed(table, ids), ...weights);
    const { values, found, slope } = await prepare(
      ['', ['5,64', '192,64', '192,64', '256'], layer],
      tokens,
      threads,
      0.2,
    );
    for (const i of values.keys()) {
      const norm = Math.hypot(...found[i]);
      const across = noise([found[i].length], 7, 0.1).data;
      const alongAcross = found[i].reduce((sum, x, k) => sum + x * across[k], 0);
      expect((await slope(i, (k) => found[i][k] / norm)) / norm).toBeCloseTo(1, 3);
      expect((await slope(i, (k) => across[k])) / norm).toBeCloseTo(alongAcross / norm, 3);
    }
  });

  test('the gradient of an embedding loses no update to an id that repeats', async () => {
    const table = variable(input('table', 'float32', [5, 128]));
    const [gradient] = gradients(sumTo(embed(table, ids), []), [table], targetOf({ device: 'cpu', threads }));
    const run = await open({ gradient }, threads);
    const counts = [0, 1, 2, 3, 4].map((id) => (tokens.data as Int32Array).filter((token) => token === id).length);
    const expected = counts.flatMap((count) => Array(128).fill(count));
    for (let i = 0; i < 30; i++) expect(largestGap((await run({ tokens })).gradient, expected)).toBe(0);
  });
});

test('a variable that the loss ignores has a gradient of zero', async () => {
  const [used, unused] = ['used', 'unused'].map((name) => variable(input(name, 'float32', [2])));
  const [gradient] = gradients(sumTo(used, []), [unused], { serial: true });
  expect([...(await (await open({ gradient }))({})).gradient]).toEqual([0, 0]);
});

test('mistakes are reported while the graph is written', () => {
  const x = variable(input('x', 'float32', ['B', 2]));
  expect(() => gradients(sumTo(elementwise('Sin', x), []), [x], { serial: true })).toThrow(/Sin has no gradient/);
  expect(() => gradients(x, [x], { serial: true })).toThrow(/must be a scalar/);
  expect(() => add(x, input('y', 'float32', ['T', 2]))).toThrow('[B, 2] and [T, 2] do not broadcast');
  expect(() => matmul(x, x)).toThrow('[B, 2] and [B, 2] do not multiply');
});
