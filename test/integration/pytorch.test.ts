import { execFileSync } from 'node:child_process';
import { type BiGruSettings, planBiGru } from '../../src/learners/bigru.js';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';
import { freshState, scheduledRate } from '../../src/tensor/adamw.js';
import { initialWeights } from '../../src/tensor/network.js';
import { openStepper } from '../../src/tensor/steps.js';
import { largestGap } from '../learners/problems.js';
import { orderedRows, SMALL_BIGRU } from '../learners/sequences.js';

type Step = { loss: number; gradientNorm: number };

const STEPS = 20;
const ROWS = orderedRows(160, 1);

// The two draw different dropout masks, so there is none. Decay and clipping are strong, so that an error would show.
const SETTINGS = {
  ...SMALL_BIGRU,
  embeddingSize: 48,
  hiddenSize: 32,
  dropout: 0,
  learningRate: 0.01,
  weightDecay: 0.5,
};
const MAX_GRADIENT_NORM = 0.07;
const VARIANTS: [string, Partial<BiGruSettings>][] = [
  ['the BiGRU', {}],
  ['frozen embeddings', { frozen: true }],
  ['pooled embeddings', { hiddenSize: 0 }],
];

const cases = VARIANTS.map(([name, changes], index) => {
  const plan = { ...planBiGru(ROWS, ROWS, { ...SETTINGS, ...changes }), maxGradientNorm: MAX_GRADIENT_NORM };
  // Not bucketed, so that every batch has much padding.
  const batches = [0, 40, 80, 120].map((start) => plan.train.feeds(Array.from({ length: 40 }, (_, i) => start + i)));
  return { name, index, plan, batches };
});

let references: Step[][];
beforeAll(() => {
  const rates = Array.from({ length: STEPS }, (_, step) => scheduledRate(SETTINGS.learningRate, step, STEPS));
  const requests = cases.map(({ plan: { network, maxGradientNorm }, batches }) =>
    JSON.stringify(
      { ...SETTINGS, maxGradientNorm, threads: 1, parameters: network.parameters, batches, rates },
      (_, value) => (ArrayBuffer.isView(value) ? Array.from(value as any) : value),
    ),
  );
  const python = process.env.TORCH_PYTHON ?? process.env.PYTHON ?? 'python3';
  const output = execFileSync(python, [shippedPath('bench/bigru.py')], {
    input: requests.join('\n'),
    encoding: 'utf8',
  });
  references = output.match(/.+/g)!.map((line) => JSON.parse(line).steps);
});

describe.each([1, 2])('on %i threads', (threads) => {
  test.each(cases)("the first losses and gradient norms of $name are PyTorch's", async ({ index, plan, batches }) => {
    const random = seededRandom(1);
    const state = freshState(initialWeights(plan.network));
    const settings = { ...plan, totalSteps: STEPS, random };
    const stepper = await openStepper(plan.network, state, settings, { device: 'cpu', threads });
    const steps: Step[] = [];
    for (let step = 0; step < STEPS; step++) steps.push(await stepper.step(step, batches[step % 4], random));
    await stepper.close();

    const gapIn = (figure: keyof Step) =>
      largestGap(...([steps, references[index]].map((run) => run.map((step) => step[figure])) as [number[], number[]]));
    expect(steps.at(-4)!.loss).toBeLessThan(steps[0].loss - 0.01);
    expect(steps.some(({ gradientNorm }) => gradientNorm > MAX_GRADIENT_NORM)).toBe(true);
    expect(gapIn('loss')).toBeLessThan(1e-5);
    expect(gapIn('gradientNorm')).toBeLessThan(1e-4);
  });
});
