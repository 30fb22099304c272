// node bench/engine.js [cpu|webgpu|cuda], after `npm run build`: what the inference thread adds to a call, and how it shares.

import { readFileSync } from 'node:fs';
import { biGruNetwork } from '../dist/learners/bigru-network.js';
import { seededRandom } from '../dist/learners/random.js';
import { shippedPath } from '../dist/platform/paths.js';
import { startEngine } from '../dist/tensor/engine.js';
import { inferenceModel, initialWeights } from '../dist/tensor/network.js';
import { loadRuntime, openSession } from '../dist/tensor/runtime.js';

const device = process.argv[2] ?? 'cpu';
const ROUNDS = 300;
const { Tensor } = await loadRuntime();

const architecture = { vocabularySize: 2000, outputs: 4, embeddingSize: 64, hiddenSize: 64, dropout: 0 };
const network = biGruNetwork(architecture, new Float32Array(4), seededRandom(1));
const tokens = Int32Array.from({ length: 100 }, (_, t) => t + 1);
const CASES = {
  'onset-1y, linear': {
    onnx: readFileSync(shippedPath('models', 'onset-1y', 'logistic.onnx')),
    row: { indices: tokens, values: new Float32Array(100).fill(1) },
    input: (columns) => new Tensor(new Float32Array(columns).fill(1, 1, 101), [1, columns]),
  },
  'BiGRU, 100 tokens': {
    onnx: inferenceModel(network, initialWeights(network)),
    row: tokens,
    input: () => new Tensor(tokens, [1, tokens.length]),
  },
};

async function timeMs(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const median = (times) => Number(times.sort((a, b) => a - b)[times.length >> 1].toFixed(2));

const results = {};
for (const [name, { onnx, row, input }] of Object.entries(CASES)) {
  const engine = startEngine({ device, threads: 1 });
  const graph = await engine.load(onnx);
  const session = await openSession(onnx, { device, threads: 1 });
  const feeds = { [session.inputNames[0]]: input(session.inputMetadata[0].shape[1]) };
  const [direct, lone, beside] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    direct.push(await timeMs(() => session.run(feeds)));
    lone.push(await timeMs(() => graph.run([row])));
  }
  const together = await timeMs(() => Promise.all(Array.from({ length: 1000 }, () => graph.run([row]))));
  let running = true;
  const large = graph.run(Array(10_000).fill(row)).then(() => (running = false));
  while (running) beside.push(await timeMs(() => graph.run([row])));
  await Promise.all([large, engine.close(), session.release()]);
  results[name] = {
    'no thread': median(direct),
    'lone call': median(lone),
    'each of 1,000 at once': median([together / 1000]),
    'beside 10,000 rows': median(beside),
  };
}
console.log(`Median milliseconds for a call of one row, on ${device} with one thread`);
console.table(results);
