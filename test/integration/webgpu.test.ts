import { readFileSync } from 'node:fs';
import { type BiGruSettings, planBiGru, type Sequences, trainBiGru } from '../../src/learners/bigru.js';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';
import { thisMachine } from '../../src/tensor/devices-machine.js';
import { chooseDevice } from '../../src/tensor/devices.js';
import { type Row, startEngine } from '../../src/tensor/engine.js';
import { initialWeights } from '../../src/tensor/network.js';
import type { Device } from '../../src/tensor/runtime.js';
import { openStepper } from '../../src/tensor/steps.js';
import { expectSameOnBoth, GPU, onLavapipe } from './webgpu-checks.js';

const SETTINGS: BiGruSettings = {
  vocabularySize: 50,
  outputs: 2,
  embeddingSize: 16,
  hiddenSize: 8,
  dropout: 0.1,
  learningRate: 0.02,
  weightDecay: 0.01,
  batchSize: 16,
  maxEpochs: 3,
  patience: 3,
  seed: 1,
};

/** Each label says whether a row holds one particular token. */
function sequences(count: number, longest: number, seed: number): Sequences {
  const random = seededRandom(seed);
  const from1To = (most: number) => 1 + Math.floor(random() * most);
  const tokens = Array.from({ length: count }, () => new Int32Array(from1To(longest)).map(() => from1To(49)));
  return {
    tokens,
    labels: Int8Array.from(tokens.flatMap((row) => [Number(row.includes(1)), Number(row.includes(2))])),
  };
}

async function infer(device: Device, onnx: Uint8Array, rows: readonly Row[]): Promise<Float32Array> {
  const engine = startEngine({ device });
  return (await engine.load(onnx)).run(rows).finally(() => engine.close());
}

beforeAll(() => chooseDevice(GPU));

describe(`${GPU} agrees with the CPU`, () => {
  const [train, tuning] = [sequences(96, 40, 1), sequences(32, 40, 2)];

  test('on a linear model', async () => {
    const onnx = readFileSync(shippedPath('models', 'next-visit', 'weights.onnx'));
    const random = seededRandom(3);
    const rows = Array.from({ length: 50 }, (_, count) => ({
      indices: Array.from({ length: count }, () => Math.floor(random() * 1000)),
      values: Array.from({ length: count }, random),
    }));
    await expectSameOnBoth((device) => infer(device, onnx, rows));
  });

  test("on the BiGRU's margins, for rows of 1 to 3,000 tokens", async () => {
    const { onnx } = await trainBiGru(train, tuning, SETTINGS, { device: 'cpu' });
    const rows = [Int32Array.of(1), ...tuning.tokens, ...sequences(4, 3000, 4).tokens, new Int32Array(3000).fill(7)];
    await expectSameOnBoth((device) => infer(device, onnx, rows));
  });

  test("on the BiGRU's first training losses and gradient norms", async () => {
    const plan = planBiGru(train, tuning, SETTINGS);
    const batches = plan.train.batches();
    await expectSameOnBoth(async (device) => {
      const weights = initialWeights(plan.network);
      const start = { weights, means: weights.map(() => 0), squares: weights.map(() => 0) };
      const settings = { ...plan, totalSteps: batches.length, random: plan.random(-1) };
      const stepper = await openStepper(plan.network, start, settings, { device });
      const figures: number[] = [];
      for (const [step, rows] of batches.entries()) {
        const { loss, gradientNorm } = await stepper.step(step, plan.train.feeds(rows), plan.random(step));
        figures.push(loss, gradientNorm);
      }
      await stepper.close();
      return figures;
    });
  });

  test('on the tuning losses of a whole training run', async () => {
    await expectSameOnBoth(async (device) => (await trainBiGru(train, tuning, SETTINGS, { device })).tuningLosses);
  });
});

onLavapipe('on lavapipe', () => {
  test('auto stays on the CPU, even where a GPU seems to be present', async () => {
    const { device, description } = await chooseDevice('auto', { ...thisMachine, candidates: () => ['webgpu'] });
    expect(device).toBe('cpu');
    expect(description).toMatch(/llvmpipe.*a software adapter/);
  });

  test('webgpu, when named, says that it is software', async () => {
    expect((await chooseDevice('webgpu')).description).toMatch(/^webgpu \(llvmpipe.*a software adapter/);
  });

  test('cuda is unavailable, and the graph is not blamed', async () => {
    const advice = { code: 'unavailable', message: expect.stringContaining('CUDA provider') };
    await expect(chooseDevice('cuda')).rejects.toMatchObject(advice);
    const engine = startEngine({ device: 'cuda' });
    const loading = engine.load(readFileSync(shippedPath('models', 'next-visit', 'weights.onnx')));
    await expect(loading).rejects.toMatchObject({ code: 'unavailable' });
    await engine.close();
  });
});
