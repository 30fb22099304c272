// Times a whole training step of the BiGRU beside PyTorch's, from the same weights and batch, in alternating rounds.
// usage: npm run bench:bigru [-- --threads 1 --rounds 5], with TORCH_PYTHON naming an interpreter that has torch.

import { spawn } from 'node:child_process';
import { cpus } from 'node:os';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { formatTable } from '../dist/evaluation/table.js';
import { planBiGru, threadsFor } from '../dist/learners/bigru.js';
import { seededRandom } from '../dist/learners/random.js';
import { shippedPath } from '../dist/platform/paths.js';
import { freshState } from '../dist/tensor/adamw.js';
import { initialWeights } from '../dist/tensor/network.js';
import { openStepper } from '../dist/tensor/steps.js';

const MIN_SPEED_UP = 1.5;
const OUTPUTS = 4;
const TRAINING = { dropout: 0.1, learningRate: 1e-3, weightDecay: 0.01, maxEpochs: 1, patience: 1, seed: 1 };

/** Long enough for the idle side's threads to stop polling for work. */
const SETTLE_MS = 30;

// The paper embeds in 128 dimensions, and its rows have 511 tokens on average and 3,000 at most.
// Its text gives no state size or batch size. `steps` is the length of a round.
const SHAPES = [
  { name: 'short', batchSize: 128, length: 20, size: 64, vocabularySize: 1000, steps: 10 },
  { name: 'medium', batchSize: 128, length: 60, size: 128, vocabularySize: 1000, steps: 1 },
  { name: 'long', batchSize: 16, length: 512, size: 64, vocabularySize: 1000, steps: 2 },
  { name: "paper's mean", batchSize: 32, length: 511, size: 128, vocabularySize: 10_000, steps: 1 },
  { name: "paper's longest", batchSize: 8, length: 3000, size: 128, vocabularySize: 10_000, steps: 1 },
];

const { values: options } = parseArgs({
  options: {
    threads: { type: 'string', multiple: true, default: ['1', '2'] },
    rounds: { type: 'string', default: '5' },
    shape: { type: 'string', multiple: true, default: SHAPES.map(({ name }) => name) },
  },
});

function startPeer() {
  const python = process.env.TORCH_PYTHON ?? process.env.PYTHON ?? 'python3';
  const child = spawn(python, [shippedPath('bench', 'bigru.py')], { stdio: ['pipe', 'pipe', 'inherit'] });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  // A peer that has died is reported where its answer is missed.
  child.stdin.on('error', () => {});
  return {
    async ask(request) {
      child.stdin.write(`${JSON.stringify(request, (_, value) => (ArrayBuffer.isView(value) ? [...value] : value))}\n`);
      const { value, done } = await answers.next();
      if (done) throw new Error('The peer stopped. Set TORCH_PYTHON to an interpreter that has torch.');
      return JSON.parse(value);
    },
    close: () => child.stdin.end(),
  };
}

/** Full rows, which is PyTorch's best case: it skips packing and masking, while our graph masks as always. */
function planFor({ batchSize, length, size, vocabularySize }) {
  const random = seededRandom(1);
  const zipfId = () => Math.floor(vocabularySize ** random());
  const rows = {
    tokens: Array.from({ length: batchSize }, () => Int32Array.from({ length }, zipfId)),
    labels: Int8Array.from({ length: batchSize * OUTPUTS }, () => Number(random() < 0.1)),
  };
  const sizes = { batchSize, vocabularySize, outputs: OUTPUTS, embeddingSize: size, hiddenSize: size };
  return planBiGru(rows, rows, { ...TRAINING, ...sizes });
}

async function timed(work) {
  const [wall, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { wallMs: performance.now() - wall, cpuMs: (user + system) / 1e3 };
}

async function compare(peer, shape, threads) {
  const plan = planFor(shape);
  const batch = plan.train.feeds([...Array(shape.batchSize).keys()]);
  const random = seededRandom(2);
  const state = freshState(initialWeights(plan.network));
  const stepper = await openStepper(
    plan.network,
    state,
    { ...plan, totalSteps: 1000, random },
    { device: 'cpu', threads: threadsFor(shape.size, threads) },
  );
  const { maxGradientNorm, network } = plan;
  await peer.ask({ ...TRAINING, maxGradientNorm, threads, parameters: network.parameters, batches: [batch] });

  const rates = Array(shape.steps).fill(TRAINING.learningRate);
  const [ours, theirs] = [[], []];
  let step = 0;
  for (let round = 0; round <= Number(options.rounds); round++) {
    ours.push(
      await timed(async () => {
        for (let i = 0; i < shape.steps; i++) await stepper.step(step++, batch, random);
      }),
    );
    await setTimeout(SETTLE_MS);
    theirs.push(await peer.ask({ rates }));
    await setTimeout(SETTLE_MS);
  }
  await stepper.close();
  // The first round warms up. Of the rest, the quickest is the one that other programs disturbed least.
  const perStep = (rounds, clock) => Math.min(...rounds.slice(1).map((round) => round[clock])) / shape.steps;
  const on = (clock) => ({ ours: perStep(ours, clock), theirs: perStep(theirs, clock) });
  return { shape, threads, wall: on('wallMs'), cpu: on('cpuMs') };
}

const peer = startPeer();
const { version } = await peer.ask({});
const results = [];
for (const threads of options.threads.map(Number)) {
  for (const shape of SHAPES.filter(({ name }) => options.shape.includes(name))) {
    results.push(await compare(peer, shape, threads));
  }
}
peer.close();

const speedUp = ({ ours, theirs }) => theirs / ours;
console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, PyTorch ${version}`);
console.log(`Milliseconds a step, with dropout, clipping and AdamW: the best of ${options.rounds} rounds\n`);
console.log(
  formatTable(
    ['', 'batch × tokens', 'size', 'cores', 'ours', 'PyTorch', 'speed-up', 'in CPU time'],
    results.map(({ shape, threads, wall, cpu }) => [
      shape.name,
      `${shape.batchSize} × ${shape.length}`,
      ...[shape.size, threads].map(String),
      ...[wall.ours, wall.theirs].map((ms) => ms.toFixed(1)),
      ...[wall, cpu].map((times) => speedUp(times).toFixed(2)),
    ]),
  ),
);
const misses = results.filter(({ wall }) => speedUp(wall) < MIN_SPEED_UP);
if (misses.length > 0) {
  const names = misses.map(({ shape, threads }) => `${shape.name} on ${threads}`);
  console.error(`Under ${MIN_SPEED_UP} times PyTorch's speed: ${names.join(', ')}`);
  process.exitCode = 1;
}
