import { readFileSync } from 'node:fs';
import { type BiGruSettings, planBiGru, type Sequences, trainBiGru } from '../../src/learners/bigru.js';
import { seededRandom } from '../../src/learners/random.js';
import { generatorModel, packVisits, PRESETS } from '../../src/learners/transformer/index.js';
import { planTransformer, trainTransformer } from '../../src/learners/transformer/train.js';
import { planVisitGru, trainVisitGru } from '../../src/learners/visit-gru.js';
import { shippedPath } from '../../src/platform/paths.js';
import { freshState } from '../../src/tensor/adamw.js';
import { thisMachine } from '../../src/tensor/devices-machine.js';
import { chooseDevice } from '../../src/tensor/devices.js';
import { type Row, startEngine } from '../../src/tensor/engine.js';
import { initialWeights } from '../../src/tensor/network.js';
import type { Device } from '../../src/tensor/runtime.js';
import { openStepper } from '../../src/tensor/steps.js';
import type { TrainingPlan } from '../../src/tensor/train.js';
import { CODES, plantedExamples, TINY, TINY_GRU } from '../learners/visits.js';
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

/** Compares the losses and the gradients' norms of an epoch. */
async function expectSameSteps(plan: TrainingPlan): Promise<void> {
  const batches = plan.train.batches();
  await expectSameOnBoth(async (device) => {
    const settings = { ...plan, totalSteps: batches.length, random: plan.random(-1) };
    const stepper = await openStepper(plan.network, freshState(initialWeights(plan.network)), settings, { device });
    const figures: number[] = [];
    for (const [step, rows] of batches.entries()) {
      const random = plan.random(step);
      const { loss, gradientNorm } = await stepper.step(step, plan.train.feeds(rows, random), random);
      figures.push(loss, gradientNorm);
    }
    await stepper.close();
    return figures;
  });
}

beforeAll(() => chooseDevice(GPU));

describe(`${GPU} agrees with the CPU`, () => {
  const [train, tuning] = [sequences(96, 40, 1), sequences(32, 40, 2)];

  test('on a linear model', async () => {
    const onnx = readFileSync(shippedPath('models', 'onset-1y', 'logistic.onnx'));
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
    await expectSameSteps(planBiGru(train, tuning, SETTINGS));
  });

  test('on the tuning losses of a whole training run', async () => {
    await expectSameOnBoth(async (device) => (await trainBiGru(train, tuning, SETTINGS, { device })).tuningLosses);
  });
});

describe(`over visits, ${GPU} agrees with the CPU`, () => {
  const [train, tuning] = [plantedExamples(96, 1), plantedExamples(32, 2)];
  const gentle = { learningRate: 0.003, visitDrop: 0.15 };
  // The last history is empty, and the one before it fills a row and spans a lifetime.
  const long = Array.from({ length: 40 }, (_, i) => ({ codes: [CODES[i % 12]], daysAgo: 900 * (40 - i) }));
  const histories = [...tuning.map(({ history }) => history), ...[long, []].map((visits) => ({ context: [], visits }))];
  const rows = histories.map((history) => packVisits(history, PRESETS.tiny));

  test.each([
    ['visit', 1],
    ['codes', 1],
    ['codes', 0],
    ['labels', 0],
  ] as const)('on the first steps of the objective %s, with %i decoder layers', async (objective, decoderLayers) => {
    const architecture = { ...PRESETS.tiny, decoderLayers };
    await expectSameSteps(planTransformer(train, tuning, { ...TINY, ...gentle, objective, architecture }));
  });

  test("on the transformer's tuning losses", async () => {
    const settings = { ...TINY, ...gentle };
    await expectSameOnBoth(
      async (device) => (await trainTransformer(train, tuning, settings, { device })).tuningLosses,
    );
  });

  test("on the transformer's margins and generated codes", async () => {
    const { onnx, weights } = await trainTransformer(train, tuning, { ...TINY, maxEpochs: 20 }, { device: 'cpu' });
    await expectSameOnBoth((device) => infer(device, onnx, rows));
    await expectSameOnBoth((device) => infer(device, generatorModel(PRESETS.tiny, weights, CODES), rows));
  });

  test("on the visit GRU's first steps and margins", async () => {
    await expectSameSteps(planVisitGru(train, tuning, { ...TINY_GRU, ...gentle }));
    const { onnx } = await trainVisitGru(train, tuning, TINY_GRU, { device: 'cpu' });
    await expectSameOnBoth((device) => infer(device, onnx, rows));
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
    const loading = engine.load(readFileSync(shippedPath('models', 'onset-1y', 'logistic.onnx')));
    await expect(loading).rejects.toMatchObject({ code: 'unavailable' });
    await engine.close();
  });
});
