import { startPeer } from '../../bench/torch-peer.js';
import { type BiGruSettings, planBiGru } from '../../src/learners/bigru.js';
import { planMclstm } from '../../src/learners/mclstm/fit.js';
import { keeping } from '../../src/learners/mclstm/model.js';
import { startingWeights } from '../../src/learners/mclstm/network.js';
import { seededRandom } from '../../src/learners/random.js';
import { PRESETS } from '../../src/learners/transformer/index.js';
import { planTransformer, type TransformerSettings } from '../../src/learners/transformer/train.js';
import { freshState, scheduledRate } from '../../src/tensor/adamw.js';
import { initialWeights } from '../../src/tensor/network.js';
import { openStepper } from '../../src/tensor/steps.js';
import type { TrainingPlan } from '../../src/tensor/train.js';
import { SMALL_MCLSTM, trendRows } from '../learners/streams.js';
import { largestGap } from '../learners/problems.js';
import { orderedRows, SMALL_BIGRU } from '../learners/sequences.js';
import { plantedExamples, TINY } from '../learners/visits.js';

type Step = { loss: number; gradientNorm: number };
type Case = { name: string; script: string; settings: object; plan: TrainingPlan; tolerance: number };

const STEPS = 20;
const [ROWS, EXAMPLES] = [orderedRows(160, 1), plantedExamples(160, 1)];

// The two draw different dropout masks, so there is none. Decay and clipping are strong, so that an error would show.
const STRICT = { dropout: 0, learningRate: 0.01, weightDecay: 0.5 };
const MAX_GRADIENT_NORM = 0.07;

function biGru(name: string, changes: Partial<BiGruSettings>): Case {
  const settings = { ...SMALL_BIGRU, ...STRICT, embeddingSize: 48, hiddenSize: 32, ...changes };
  return { name, script: 'bigru.py', settings, plan: planBiGru(ROWS, ROWS, settings), tolerance: 1e-5 };
}

function transformer(
  name: string,
  objective: TransformerSettings['objective'],
  decoderLayers: number,
  time = true,
): Case {
  const architecture = { ...PRESETS.tiny, encoderLayers: 2, decoderLayers, time };
  const settings = { ...TINY, ...STRICT, learningRate: 0.003, architecture, objective, visitDrop: 0.15 };
  // Its loss is a sum over an example's outputs, and so about twenty times the BiGRU's mean.
  return {
    name,
    script: 'transformer.py',
    settings,
    plan: planTransformer(EXAMPLES, EXAMPLES, settings),
    tolerance: 2e-4,
  };
}

function mclstm(name: string, penalty: number): Case {
  const settings = { ...SMALL_MCLSTM, ...STRICT, penalty };
  const weights = startingWeights(settings, 0, seededRandom(1));
  const pruned = keeping({ ...settings, weights }, (_, component, attribute) => component + attribute !== 2);
  const rows = trendRows(160, 1);
  return {
    name,
    script: 'mclstm.py',
    settings,
    plan: planMclstm(rows, rows, settings, pruned.weights),
    tolerance: 1e-5,
  };
}

const CASES = [
  biGru('the BiGRU', {}),
  biGru('frozen embeddings', { frozen: true }),
  biGru('pooled embeddings', { hiddenSize: 0 }),
  biGru('weights that are updated in several groups', { vocabularySize: 1300 }),
  transformer('visit masking', 'visit', 2),
  transformer('code masking', 'codes', 1),
  transformer("an encoder's code masking", 'codes', 0),
  transformer('fine-tuning', 'labels', 1),
  transformer("an encoder's fine-tuning, without time", 'labels', 0, false),
  mclstm('the MCLSTM', 0),
  mclstm('its exclusive group lasso', 0.01),
];

const peers = Object.fromEntries(
  [...new Set(CASES.map(({ script }) => script))].map((script) => [script, startPeer(script)]),
);
afterAll(() => Promise.all(Object.values(peers).map((peer) => peer.close())));

describe.each(CASES)('$name', ({ script, settings, tolerance, ...given }) => {
  const plan = { ...given.plan, maxGradientNorm: MAX_GRADIENT_NORM };
  // Not bucketed, so that every batch has much padding.
  const batches = [0, 40, 80, 120].map((start) =>
    plan.train.feeds(
      Array.from({ length: 40 }, (_, i) => start + i),
      seededRandom(start),
    ),
  );

  let reference: Step[];
  beforeAll(async () => {
    await peers[script].load(plan, { ...settings, threads: 1 }, batches);
    const rates = Array.from({ length: STEPS }, (_, step) => scheduledRate(plan.learningRate, step, STEPS));
    reference = (await peers[script].ask({ rates })).steps;
  });

  test.each([1, 2])("has PyTorch's first losses and gradient norms, on %i threads", async (threads) => {
    const random = seededRandom(1);
    const state = freshState(initialWeights(plan.network));
    const stepper = await openStepper(
      plan.network,
      state,
      { ...plan, totalSteps: STEPS, random },
      { device: 'cpu', threads },
    );
    const steps: Step[] = [];
    for (let step = 0; step < STEPS; step++) steps.push(await stepper.step(step, batches[step % 4], random));
    await stepper.close();

    const gapIn = (figure: keyof Step) =>
      largestGap(...([steps, reference].map((run) => run.map((step) => step[figure])) as [number[], number[]]));
    expect(steps.at(-4)!.loss).toBeLessThan(steps[0].loss - 0.01);
    expect(steps.some(({ gradientNorm }) => gradientNorm > MAX_GRADIENT_NORM)).toBe(true);
    expect(gapIn('loss')).toBeLessThan(tolerance);
    expect(gapIn('gradientNorm')).toBeLessThan(10 * tolerance);
  });
});
