// Times whole training steps beside PyTorch's, from the same weights and batch, in alternating rounds.

import { cpus } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { formatTable } from '../dist/evaluation/table.js';
import { seededRandom } from '../dist/learners/random.js';
import { freshState } from '../dist/tensor/adamw.js';
import { chooseDevice } from '../dist/tensor/devices.js';
import { initialWeights } from '../dist/tensor/network.js';
import { openStepper } from '../dist/tensor/steps.js';
import { startPeer } from './torch-peer.js';

export const TRAINING = { dropout: 0.1, learningRate: 1e-3, weightDecay: 0.01, maxEpochs: 1, patience: 1, seed: 1 };

/** Long enough for the idle side's threads to stop polling for work. */
const SETTLE_MS = 30;

/**
 * A shape has a `name`, a `batchSize`, a `length`, a `size`, and the `steps` of a round. `prepare` gives its `plan`, and the
 * `settings` that the peer needs. `threadsFor` may take fewer threads than there are cores.
 */
export async function benchmarkSteps({ script, shapes, prepare, minSpeedUp, threadsFor = (_, cores) => cores }) {
  const { values: options } = parseArgs({
    options: {
      threads: { type: 'string', multiple: true, default: ['1', '2'] },
      rounds: { type: 'string', default: '5' },
      shape: { type: 'string', multiple: true, default: shapes.map(({ name }) => name) },
      device: { type: 'string', default: 'cpu' },
      'no-peer': { type: 'boolean', default: false },
    },
  });
  const { device, description } = await chooseDevice(options.device);
  const peer = options['no-peer'] ? undefined : startPeer(script);
  const results = [];
  for (const cores of options.threads.map(Number)) {
    for (const shape of shapes.filter(({ name }) => options.shape.includes(name))) {
      const placement = { device, threads: threadsFor(shape.size, cores) };
      results.push({ shape, cores, ...(await compare(peer, shape, prepare(shape), placement, cores, options.rounds)) });
    }
  }
  const against = peer ? `, PyTorch ${(await peer.ask({})).version}` : '';
  await peer?.close();
  console.log(`${description} with ${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}${against}`);
  console.log(`Milliseconds a step, with dropout, clipping and AdamW: the best of ${options.rounds} rounds\n`);
  report(results, minSpeedUp);
}

async function compare(peer, { batchSize, steps }, { plan, settings }, placement, cores, rounds) {
  const random = seededRandom(2);
  const batch = plan.train.feeds([...Array(batchSize).keys()], random);
  const state = freshState(initialWeights(plan.network));
  const stepper = await openStepper(plan.network, state, { ...plan, totalSteps: 1000, random }, placement);
  await peer?.load(plan, { ...settings, threads: cores, device: placement.device === 'cpu' ? 'cpu' : 'cuda' }, [batch]);

  const [ours, theirs] = [[], []];
  let step = 0;
  for (let round = 0; round <= Number(rounds); round++) {
    ours.push(
      await timed(async () => {
        for (let i = 0; i < steps; i++) await stepper.step(step++, batch, random);
      }),
    );
    await setTimeout(SETTLE_MS);
    if (peer) theirs.push(await peer.ask({ rates: Array(steps).fill(TRAINING.learningRate) }));
    await setTimeout(SETTLE_MS);
  }
  await stepper.close();
  // The first round warms up. Of the rest, the quickest is the one that other programs disturbed least.
  const perStep = (times, clock) => Math.min(...times.slice(1).map((round) => round[clock])) / steps;
  const on = (clock) => ({ ours: perStep(ours, clock), theirs: peer ? perStep(theirs, clock) : NaN });
  return { wall: on('wallMs'), cpu: on('cpuMs') };
}

async function timed(work) {
  const [wall, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { wallMs: performance.now() - wall, cpuMs: (user + system) / 1e3 };
}

function report(results, minSpeedUp) {
  const speedUp = ({ ours, theirs }) => theirs / ours;
  const figure = (value, digits) => (Number.isNaN(value) ? '-' : value.toFixed(digits));
  console.log(
    formatTable(
      ['', 'batch × tokens', 'size', 'cores', 'ours', 'PyTorch', 'speed-up', 'in CPU time'],
      results.map(({ shape, cores, wall, cpu }) => [
        shape.name,
        `${shape.batchSize} × ${shape.length}`,
        ...[shape.size, cores].map(String),
        ...[wall.ours, wall.theirs].map((ms) => figure(ms, 1)),
        ...[wall, cpu].map((times) => figure(speedUp(times), 2)),
      ]),
    ),
  );
  const misses = results.filter(({ wall }) => speedUp(wall) < minSpeedUp);
  if (misses.length > 0) {
    const names = misses.map(({ shape, cores }) => `${shape.name} on ${cores}`);
    console.error(`Under ${minSpeedUp} times PyTorch's speed: ${names.join(', ')}`);
    process.exitCode = 1;
  }
}
