import fc from 'fast-check';
import { seededRandom } from '../../src/learners/random.js';
import { sharedPredictor } from '../../src/learners/shared-network/predict.js';
import { type SharedRows, sharedFeeds, trainSharedNetwork } from '../../src/learners/shared-network/train.js';
import { rowOf, stackRows } from '../../src/learners/sparse.js';
import { openSession } from '../../src/tensor/runtime.js';
import { toTensors } from '../../src/tensor/steps.js';
import type { TrainedNetwork } from '../../src/tensor/train.js';

const SETTINGS = {
  ...{
    columns: 6,
    labels: 3,
    aspects: 2,
    hiddenSize: 15,
    headSize: 8,
    dropout: 0.1,
    inputDropout: [0, 0, 0, 0, 0, 0.2],
  },
  ...{ learningRate: 0.02, weightDecay: 0.01, batchSize: 32, maxEpochs: 12, patience: 12, seed: 1 },
};
const UNKNOWN = SETTINGS.labels;
const RUN = { device: 'cpu', threads: 1 } as const;

/** Label 0 comes with column 0. Label 1 or 2 may have been seen, and then comes again if its first aspect is positive. */
function planted(count: number, seed: number): SharedRows {
  const random = seededRandom(seed);
  const rows = Array.from({ length: count }, () => [0, 1, 2, 3, 4, 5].filter(() => random() < 0.4));
  const answers = rows.map((columns) => {
    const labels = [1, 2].filter(() => random() < 0.6);
    const aspects = new Float32Array(2 * labels.length).map(() => 2 * random() - 1);
    const repeated = labels.map((_, i) => Number(aspects[2 * i] > 0));
    const positives = [...(columns.includes(0) ? [0] : []), ...labels.filter((_, i) => repeated[i])];
    return { labels, aspects, repeated, positives, unknown: [] };
  });
  return { answers, x: stackRows(count, 6, (r) => ({ indices: rows[r], values: rows[r].map(() => 1) })) };
}

const [train, tuning] = [planted(1000, 1), planted(100, 2)];
const BACKGROUND = Array(6).fill(0.4);
let trained: TrainedNetwork;
beforeAll(async () => {
  trained = await trainSharedNetwork(train, tuning, SETTINGS, RUN);
});

test('it learns a label from a column, and the repeat of a label that it has never met', () => {
  const predict = sharedPredictor(trained.weights, BACKGROUND);
  const seen = { labels: [UNKNOWN, UNKNOWN], aspects: Float32Array.of(0.7, 0, -0.7, 0) };
  const [withIt, without] = [[0], [1]].map((indices) => predict({ indices, values: [1] }, seen));
  expect(withIt.margins[0]).toBeGreaterThan(2);
  expect(without.margins[0]).toBeLessThan(-2);
  expect(withIt.seenMargins[0]).toBeGreaterThan(2);
  expect(withIt.seenMargins[1]).toBeLessThan(-2);
});

test('in place it gives what ONNX Runtime gives for its file', async () => {
  const rows = [...tuning.answers.keys()];
  const session = await openSession(trained.onnx, RUN);
  const feeds = await toTensors(sharedFeeds(tuning, rows, SETTINGS, 1));
  const results = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, feeds[name]])));
  const predictions = rows.map((r) =>
    sharedPredictor(trained.weights, BACKGROUND)(rowOf(tuning.x, r), tuning.answers[r]),
  );
  const near = (values: ArrayLike<number>) => Array.from(values, (value) => expect.closeTo(value, 4));
  const margins = (results.margins.data as Float32Array).filter((_, cell) => cell % 4 !== UNKNOWN);
  expect(predictions.flatMap((p) => [...p.margins])).toEqual(near(margins));
  expect(predictions.flatMap((p) => [...p.seenMargins])).toEqual(
    near(results.seenMargins.data.slice(0, -1) as Float32Array),
  );
});

test("the credits add up to the margin less the background's", () => {
  const predict = sharedPredictor(trained.weights, BACKGROUND);
  const indices = [0, 1, 2, 3, 4, 5];
  const number = fc.integer({ min: -20, max: 20 }).map((n) => n / 10);
  const numbers = (length: number) => fc.array(number, { minLength: length, maxLength: length });
  fc.assert(
    fc.property(numbers(6), numbers(2), fc.nat(2), (values, aspects, label) => {
      const seen = { labels: [label], aspects: Float32Array.from(aspects) };
      const usual = predict({ indices, values: BACKGROUND }, seen).margins[label];
      const { margins, seenMargins, explainer } = predict({ indices, values }, seen);
      const credits = explainer([[0, 3], [1], [2, 4, 5]]);
      const total = ({ ofGroups, ofSeen }) => ofGroups.reduce((sum, credit) => sum + credit, ofSeen);
      expect(total(credits.unseen(label))).toBeCloseTo(margins[label] - usual, 8);
      expect(total(credits.seen(0))).toBeCloseTo(seenMargins[0] - usual, 8);
    }),
    { seed: 1 },
  );
});

test('started from another, it keeps the rows that are mapped, wherever they move', async () => {
  const start = { parameters: trained.weights, columns: [1, 0, 2, 3, 4, -1], labels: [2, 1, 0] };
  const { weights } = await trainSharedNetwork(
    train,
    tuning,
    { ...SETTINGS, maxEpochs: 1, learningRate: 1e-9, start },
    RUN,
  );
  const nothing = { labels: [], aspects: new Float32Array() };
  const before = sharedPredictor(trained.weights, BACKGROUND)({ indices: [0], values: [1] }, nothing).margins;
  const after = sharedPredictor(weights, BACKGROUND)({ indices: [1], values: [1] }, nothing).margins;
  expect([...after].reverse()).toEqual([...before].map((margin) => expect.closeTo(margin, 4)));
});
