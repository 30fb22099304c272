import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { jest } from '@jest/globals';
import fc from 'fast-check';
import proto from 'onnx-proto';
import { shippedPath } from '../../src/platform/paths.js';
import { type Engine, startEngine } from '../../src/tensor/engine.js';
import { launch } from '../demo/programs.js';
import { linearGraph, tokenGraph } from './engine-graphs.js';

let engine: Engine;
let posted: jest.SpiedFunction<Worker['postMessage']>;

const ones = (length: number) => new Int32Array(length).fill(1);
const sparse = (indices: number[], values: number[]) => ({ indices, values });
/** The lengths of the rows in each batch that went to the worker. */
const batches = (): number[][] => posted.mock.calls.flatMap(([{ rows }]) => (rows ? [[...rows.lengths]] : []));

beforeEach(() => {
  engine = startEngine({ device: 'cpu', threads: 2 });
  posted = jest.spyOn(Worker.prototype, 'postMessage');
});

afterEach(async () => {
  posted.mockRestore();
  await engine.close();
});

test('runs sparse rows, an empty row, and no rows', async () => {
  const graph = await engine.load(linearGraph());
  expect(graph.outputs).toBe(2);
  const rows = [sparse([0, 2], [3, 4]), sparse([], []), sparse([1, 1], [1, 2])];
  expect([...(await graph.run(rows))]).toEqual([4, 402, 1, 2, 31, 2]);
  expect(await graph.run([])).toHaveLength(0);
});

test('gives each of many concurrent calls its own rows, in order', async () => {
  const [tokens, linear] = await Promise.all([engine.load(tokenGraph()), engine.load(linearGraph())]);
  const row = fc.int32Array({ min: 1, max: 9, minLength: 1, maxLength: 300, size: 'max' });
  const property = fc.asyncProperty(fc.array(fc.array(row)), async (calls) => {
    const checks = calls.map(async (rows, c) => {
      const [sums, margins] = await Promise.all([tokens.run(rows), linear.run([sparse([0], [c])])]);
      expect([...sums]).toEqual(rows.flatMap((ids) => [ids.reduce((sum, id) => sum + id), ids.length]));
      expect([...margins]).toEqual([1 + c, 2]);
    });
    await Promise.all(checks);
  });
  await fc.assert(property, { numRuns: 25 });
});

test('batches concurrent calls, and keeps short rows apart from long ones', async () => {
  const graph = await engine.load(tokenGraph());
  await Promise.all([3, 3000, 5, 2900].map((length) => graph.run([ones(length)])));
  expect(batches()).toEqual([
    [3, 5],
    [3000, 2900],
  ]);
});

test('splits 100,000 rows into bounded batches, and lets a later call through after one of them', async () => {
  const graph = await engine.load(tokenGraph());
  const large = graph.run(Array.from({ length: 100_000 }, (_, r) => ones(2 + (r % 10))));
  await graph.run([ones(1)]);
  const result = await large;
  expect(batches()[1]).toEqual([1]);
  expect(Math.max(...batches().map((lengths) => lengths.length * Math.max(...lengths)))).toBeLessThanOrEqual(8192);
  expect(result.every((value, k) => value === 2 + ((k >> 1) % 10))).toBe(true);
});

test.each([
  ['token', tokenGraph, Int32Array.of(10), ones(2), [2, 2]],
  ['column', linearGraph, sparse([3], [7]), sparse([], []), [1, 2]],
])('a %s out of range fails only its own call', async (_, onnx, bad, good, expected) => {
  const graph = await engine.load(onnx());
  const [failing, passing] = [graph.run([bad]), graph.run([good])];
  await expect(failing).rejects.toThrow('The model did not run on cpu');
  expect([...(await passing)]).toEqual(expected);
});

test('refuses rows of the wrong kind', async () => {
  const [tokens, linear] = [await engine.load(tokenGraph()), await engine.load(linearGraph())];
  await expect(tokens.run([sparse([0], [1])])).rejects.toThrow(TypeError);
  await expect(tokens.run([ones(0)])).rejects.toThrow(TypeError);
  await expect(linear.run([ones(1)])).rejects.toThrow(TypeError);
  await expect(linear.run([sparse([0], [1, 2])])).rejects.toThrow(TypeError);
});

test.each([
  ['empty', new Uint8Array()],
  ['cut short', linearGraph().subarray(0, 60)],
  ['of another input type', tokenGraph(proto.onnx.TensorProto.DataType.INT64)],
])('a graph that is %s is an invalid bundle, and the engine goes on', async (_, onnx) => {
  await expect(engine.load(onnx)).rejects.toMatchObject({ code: 'invalid-bundle' });
  expect((await engine.load(tokenGraph())).outputs).toBe(2);
});

test('a worker that dies fails its calls, and the next call gets a new one', async () => {
  const graph = await engine.load(tokenGraph());
  // A request of no kind is an uncaught error in the worker.
  posted.mockImplementationOnce(function (this: Worker) {
    this.postMessage(null);
  });
  const lost = await Promise.allSettled([graph.run([ones(1)]), graph.run([ones(2)])]);
  const failure = { status: 'rejected', reason: { code: 'unavailable' } };
  expect(lost).toMatchObject([failure, failure]);
  expect([...(await graph.run([ones(3)]))]).toEqual([3, 3]);
});

test('closing finishes the calls already made, and refuses later ones', async () => {
  const graph = await engine.load(tokenGraph());
  const running = graph.run(Array(20).fill(ones(3000)));
  await engine.close();
  expect([...(await running)]).toEqual(Array(40).fill(3000));
  await expect(graph.run([ones(1)])).rejects.toMatchObject({ code: 'unavailable' });
  await expect(engine.load(tokenGraph())).rejects.toMatchObject({ code: 'unavailable' });
});

test.each([
  ['ends by itself when the engine is idle', '', 0],
  ['exits cleanly in the middle of a call', 'graph.run(Array(1e5).fill(row)); setTimeout(process.exit, 50, 3);', 3],
])('a process that never closes the engine %s', async (_, ending, code) => {
  const script = `
    import { readFileSync } from 'node:fs';
    import { startEngine } from '${pathToFileURL(shippedPath('dist/tensor/engine.js'))}';
    const graph = await startEngine({ device: 'cpu' }).load(readFileSync('models/code-audit/weights.onnx'));
    const row = { indices: [0], values: [1] };
    console.log((await graph.run([row])).every(Number.isFinite));
    ${ending}`;
  const program = launch(process.execPath, ['--input-type=module', '-e', script], { cwd: shippedPath() });
  expect(await program.ended).toBe(code);
  expect(program.output()).toBe('true\n');
});
